from ragjudge_core.cli import main

main()
