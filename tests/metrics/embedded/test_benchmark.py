import json
import sys

import numpy as np
import pytest

from benchmarks import judge_quality

RULE = "Items can be returned within 30 days."


@pytest.fixture
def run(home, tmp_path, monkeypatch, capsys):
    def run(name, rows, *options):
        (tmp_path / name).write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
        monkeypatch.setattr(sys, "argv", ["judge_quality", str(tmp_path), *options])
        judge_quality.main()
        return capsys.readouterr().out.splitlines()[-1]

    return run


def row(answer, label):
    texts = {"query": "How long?", "contexts": [RULE], "reference": RULE}
    return {**texts, "answer": answer, "label": label}


def test_a_tie_counts_half():
    good = np.array([True, True, False, False])
    assert judge_quality.auroc(np.array([0.9, 0.5, 0.5, 0.1]), good) == 0.875


def test_rows_that_get_no_score_are_counted_and_left_out(run):
    rows = [row(RULE, 1), row("Bees make honey.", 0), row("I don't know.", 1)]
    assert run("ground_shop.jsonl", rows, "--gain") == (
        "| ground_shop | 2 of 3 | 1.000 (1.000 to 1.000) | 1.000 | 0.000 (0.000 to 0.000) |"
    )


def test_an_llm_that_gives_one_verdict_to_all_is_at_chance(run, stand_in):
    rows = [row("30 days", 1), row("60 days", 0)]
    line = run("correct_shop.jsonl", rows, "--judge", "vllm:m", "--base-url", stand_in.url)
    assert line == "| correct_shop | 2 of 2 | 0.500 (0.500 to 0.500) | 0.500 |"
    assert len(stand_in.requests) == 2


def test_a_bad_line_is_named(run, capsys):
    with pytest.raises(SystemExit):
        run("rel_shop.jsonl", [row(RULE, 1), row(RULE, "good")])
    assert "Line 2 of rel_shop.jsonl" in capsys.readouterr().err
