import pytest

from ragjudge_core.metrics import catalogue, scoring
from ragjudge_core.metrics.verdicts import passages_of
from ragjudge_core.providers.embedded import Models
from ragjudge_core.records import EMBEDDED, Check, Passage, Sample

PASSAGES = [
    Passage(text="Staff keep bees on the roof.", name="office.md"),
    Passage(text="Items can be returned within 30 days.", name="docs/returns.pdf"),
    Passage(text="Shipping is free."),
]


def row(answer):
    return Sample(row=1, query="What are your terms?", answer=answer, contexts=PASSAGES)


def score(name, answer):
    (metric,) = (metric for metric in catalogue.built_in() if metric.name == name)
    return scoring.score(Check(metric=metric, judge=EMBEDDED), row(answer), Models())


@pytest.mark.parametrize(
    ("answer", "places"),
    [
        *((f"It is so{x}.", [1]) for x in (" [2]", "[^2]", " [doc2]", "【2】", " (Source 2)")),
        *((f"It is so {x}.", [1, 2]) for x in ("[2,3]", "[2][3]", "[2-3]", "[Sources 2 and 3]")),
        ("It is so [returns.pdf#page=3].", [1]),
        *((f"It is so {x}.", [1]) for x in ("##1$$", "[ID:1]", "[ID: 1]", "(ID:1)", "【ID:1】")),
        ("It is so [ID:1, ID:2].", [1, 2]),
        *((f"無料です。{x}", [1]) for x in ("［２］", "【資料2】", "※2", "（出典：資料2）")),
        ("無料です（出典：returns.pdf）。", [1]),
        ("無料です[1]。\n\n【参考資料】\n１．returns.pdf", [1]),
        ("It is so. \ue200cite\ue202turn0search1\ue201", []),
        ("According to Document 3, it is so.", [2]),
        ("It is so [0]. And so [2].", [0, 2]),
        ("It is so [1].\n\nSources:\n[1] returns.pdf", [1]),
        ('{"answer": "It is so.", "sources": [3]}', [2]),
        ("<think>Passage 1 is off topic.</think>It is so [2].", [1]),
        ("Use `a[1]` or:\n```\nb[2]\n```", []),
        ("It is so [9].", []),
    ],
)
def test_marks_cite_passages_by_place_or_name(answer, places):
    assert passages_of(row(answer), "citations") == [PASSAGES[at] for at in places]


@pytest.mark.parametrize("name", ["citation_precision", "citation_coverage"])
def test_a_mark_must_name_the_passage_behind_its_own_sentence(name):
    answer = "Items can be returned within 30 days [{}]. Shipping is free [{}]."
    assert score(name, answer.format(2, 3)).value > 0.9
    assert score(name, answer.format(3, 2)).value < 0.2
    assert score(name, answer.format(8, 9)).value == 0
    assert score(name, "Shipping is free.").status == "not_applicable"
