"""The forms in the fixtures are model-written, and so are their verdicts."""

import json
from pathlib import Path

import pytest

from ragjudge_core.metrics.embedded import SCORERS
from ragjudge_core.providers.embedded import Models
from ragjudge_core.records import Passage, Sample

FIXTURES = Path(__file__).parents[2] / "fixtures"


def is_right(form):
    fields = {
        name: form[name] for name in ("query", "answer", "reference", "history") if name in form
    }
    contexts = [
        Passage(**passage) if isinstance(passage, dict) else Passage(text=passage)
        for passage in form.get("contexts", [])
    ]
    score = SCORERS[form["metric"]](Sample(row=1, contexts=contexts, **fields), Models())
    return score.value is not None and (score.value >= 0.5) == (form["expect"] == "high")


@pytest.mark.parametrize("name", ["answers.jsonl", "product_answers.jsonl"])
def test_the_forms_get_the_right_verdict(name):
    forms = [json.loads(line) for line in (FIXTURES / name).read_bytes().splitlines()]
    wrong = [form for form in forms if not is_right(form)]
    # Another processor rounds differently, which can move a claim that is close to the line.
    assert len(wrong) <= 2, [form["id"] for form in wrong]
    assert [form["id"] for form in wrong if form["metric"] in ("correctness", "refusal")] == []
