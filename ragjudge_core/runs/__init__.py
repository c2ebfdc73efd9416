"""The work through a run, in the foreground or in the server's background threads."""
