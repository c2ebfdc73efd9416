import pytest

from ragjudge_core.errors import NotFound
from ragjudge_core.features.reader import Reader, Selection
from ragjudge_core.features.review.notes import Notes
from ragjudge_core.records import CODE, Passage, Sample, Turn
from tests.support.comparisons import rows
from tests.support.product import evaluate


@pytest.mark.parametrize(
    ("address", "positions"),
    [
        ({}, [1, 4, 0, 2, 3]),
        ({"order": "file"}, [0, 1, 2, 3, 4]),
        ({"order": "sideways", "problem": "any"}, [1, 4, 0]),
        ({"problem": "none"}, [2]),
        ({"problem": "unjudged"}, [3]),
        ({"metric": "exact_match", "order": "best"}, [0, 2, 1, 4, 3]),
        ({"metric": "exact_match", "show": "passing"}, [0, 2]),
        ({"column": "category", "group": "odd"}, [1, 3]),
        ({"people": "unread", "order": "file"}, [1, 3]),
        ({"people": "bad"}, [4, 0]),
        ({"people": "noted"}, [2]),
        ({"search": "TYPO"}, [2]),
        ({"search": "question 1"}, [1]),
        ({"mode": "stale", "problem": "any"}, [4]),
    ],
)
def test_filters_and_order_cover_the_whole_run(workspace, address, positions):
    samples = rows("101-0", category=lambda n: "odd" if n % 2 else "even")
    run, notes = evaluate(workspace, samples, ["exact_match"], CODE), Notes(workspace)
    notes.mark(run, 0, "one", "bad")
    notes.write(run, 2, "one", "A typo.")
    notes.set_modes(run, 4, "one", [], ["stale"])
    wanted = Selection.of(address | ({"mode": notes.modes()[0].id} if "mode" in address else {}))
    assert Reader(workspace).positions(run, wanted) == positions


def test_a_link_names_the_row_of_the_file(either_database, workspace):
    first, second, third = rows("111", row=lambda n: (3, 30, 30)[n])
    samples = [first, second, third.replace(history=[Turn(query=second.query)])]
    run, reader = evaluate(workspace, samples, ["exact_match"], CODE), Reader(workspace)
    links = [("3",), ("30",), ("30", "3"), ("3", "3")]
    assert [reader.linked(run, *link).position for link in links] == [0, 1, 2, 0]
    for number in ("2", "%", "9" * 30):
        with pytest.raises(NotFound):
            reader.linked(run, number)


@pytest.mark.usefixtures("either_database")
def test_search_finds_a_rows_own_texts_and_nothing_else(workspace):
    plain = Sample(row=1, query="Q", answer="A", reference="A")
    changes = [
        {"contexts": [Passage(text='The "Ferry" sails')]},
        {"contexts": [Passage(text="x", name="ferry.md")]},
        {"category": "FÉRRY, ferry"},
        {"extra": {"status": "ferry"}},
        {"history": [Turn(query="Ferry?")]},
    ]
    run = evaluate(workspace, [plain.replace(**x) for x in changes], ["exact_match"], CODE)
    for words, found in (
        ("ferry", [0, 1, 2, 3]),
        ('"ferry"', [0]),
        ("answer", []),
        ("%", []),
        ("fér", [2]),
    ):
        assert Reader(workspace).positions(run, Selection(search=words, order="file")) == found
