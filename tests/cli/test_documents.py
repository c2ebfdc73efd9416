import json

from tests.support.product import ragjudge


def test_questions_are_answered_from_a_folder_of_documents(home, tmp_path):
    (folder := tmp_path / "help").mkdir()
    (folder / "ferry.md").write_text("The last ferry leaves at 22:40.")
    (folder / "bus.txt").write_text("Buses run all night.")
    (folder / "broken.pdf").write_bytes(b"%PDF-1.7 and no more")
    (file := tmp_path / "asks.csv").write_text(
        "query,reference_contexts\nWhen is the last ferry?,The last ferry leaves at 22:40."
    )
    out = tmp_path / "out.jsonl"
    options = ["--documents", folder, "--search", "keyword", "--top", 1, "--out", out, "--json"]
    done = ragjudge("run", file, "-m", "hit_rate", *options)
    assert (done.returncode, "broken.pdf" in done.stderr) == (0, True)
    assert json.loads(done.stdout)["metrics"]["hit_rate"]["mean"] == 1
    assert [passage["name"] for passage in json.loads(out.read_text())["contexts"]] == ["ferry.md"]
    assert "go with --documents" in ragjudge("run", file, "--top", 1).stderr
