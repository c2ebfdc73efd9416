import io

import openpyxl
import pytest

from ragjudge_core.errors import Conflict, Forbidden, NotFound, UserError
from ragjudge_core.features.review.label_sheets import LabelSheets
from ragjudge_core.features.review.reviews import Reviews
from tests.support.product import evaluate, numbered_samples
from tests.support.reviews import BAD
from tests.support.team import as_


class Sheet:
    def __init__(self, workspace, runs, reviewer="Ann", metric=None, rows=5):
        self.sheets, self.runs = LabelSheets(workspace), runs
        self.metric = metric or runs[0].checks[0].metric
        data = self.sheets.write(runs, self.metric, reviewer, rows)
        self.page = openpyxl.load_workbook(io.BytesIO(data)).active

    def column(self, name):
        return next(cells[1:] for cells in self.page.columns if cells[0].value == name)

    def ids(self):
        return {cell.value for cell in self.column("id")}

    def read(self, *labels, by="Ann", runs=None, metric=None):
        for cell, label in zip(self.column("label"), labels, strict=False):
            cell.value = label
        self.page.parent.save(file := io.BytesIO())
        return self.sheets.read(runs or self.runs, metric or self.metric, by, file, "a.xlsx")

    def upload(self, *labels, **options):
        self.sheets.store(self.read(*labels, **options))


def stored(workspace, *runs):
    found = Reviews(workspace).labels(runs, runs[0].checks[0].metric)
    return sorted((label.reviewer, label.level) for label in found)


def levels(filled):
    return [labels[0].level for labels in filled.values()]


def test_numbers_mean_what_the_pages_keys_do(workspace, run):
    sheet = Sheet(
        workspace, [run], metric=run.checks[0].metric.replace(levels=[], method="groundedness")
    )
    assert levels(sheet.read(1, "5", " most ", "A little (2)")) == [
        "None",
        "All",
        "Most",
        "A little",
    ]
    with pytest.raises(UserError, match="In row 3, the label is not one of None \\(1\\)"):
        sheet.read(1, 0)


def test_ids_and_labels_are_enough_and_fit_no_other_metric(workspace, run, llm):
    metric = run.checks[0].metric
    two = evaluate(workspace, numbered_samples(20), [metric, metric.replace(name="other")], llm)
    sheet = Sheet(workspace, [two], rows=12)
    for cell in reversed(sheet.page[1]):
        if cell.value not in ("id", "label"):
            sheet.page.delete_cols(cell.column)
    assert levels(sheet.read("Bad", 2)) == ["Bad", "Good"]
    with pytest.raises(UserError, match=r"11 and 2 more, the id is not one of Fair in [a-z ]+\.$"):
        sheet.read(*["Bad"] * 12, metric=two.metrics[1])
    sheet.column("id")[0].value = None
    with pytest.raises(UserError, match="In row 2, the id is missing"):
        sheet.read()


def test_a_sheet_of_an_earlier_release_is_read(workspace, run):
    item = Reviews(workspace).next_item([run], run.metrics[0], "Ann")
    sheet = Sheet(workspace, [run])
    sheet.column("id")[0].value = item.code
    assert [x.position for x in sheet.read("Bad")[2]] == [item.position]


def test_a_row_that_is_rated_twice_counts_once_or_is_refused(workspace, run):
    sheet = Sheet(workspace, [run])
    sheet.column("id")[2].value = sheet.column("id")[0].value
    assert levels(sheet.read("Bad", "Good", "bad")) == ["Bad", "Good"]
    with pytest.raises(UserError, match="In rows 2 and 4, one id has different labels"):
        sheet.read("Bad", "Good", "Good")


def test_a_sheet_is_not_stored_once_its_run_is_gone(workspace, run):
    filled = Sheet(workspace, [run]).read("Bad")
    workspace.runs.delete(run.id)
    workspace.trash.empty()
    with pytest.raises(NotFound):
        LabelSheets(workspace).store(filled)


def test_a_sheet_is_refused_under_another_metric_version_or_run(workspace, run, llm):
    sheet, metric = Sheet(workspace, [run]), run.checks[0].metric
    for other in (metric.replace(name="other"), metric.replace(version=2)):
        with pytest.raises(UserError, match="is for Fair, version 1, of “Run”, and this is"):
            sheet.read("Good", metric=other)
    with pytest.raises(UserError, match=r"in the chosen runs\. The sheet is for Fair"):
        sheet.read("Good", runs=[evaluate(workspace, numbered_samples(2), [metric], llm)])


@pytest.mark.usefixtures("either_database")
def test_a_sheet_overwrites_nothing_and_can_be_removed(workspace, run):
    reviews, metric = Reviews(workspace), run.checks[0].metric
    first = reviews.next_item([run], metric, "Ann")
    sheet = Sheet(workspace, [run])
    reviews.label(first, metric, "ann", BAD, "Typed on the page")
    with pytest.raises(Conflict, match=r"another label to its row 2\."):
        sheet.upload("Good", "Good")
    assert stored(workspace, run) == [("ann", "Bad")]
    sheet.upload("Bad", "Good")
    sheet.upload("Good", "Bad", by="Bob")
    assert stored(workspace, run) == [
        ("Ann", "Good"),
        ("Bob", "Bad"),
        ("Bob", "Good"),
        ("ann", "Bad"),
    ]
    _, uploaded, bobs = reviews.removable([run], metric, "Ann").values()
    with pytest.raises(Forbidden):
        Reviews(as_("editor")).remove(bobs, "Bob")
    reviews.remove(uploaded + bobs, "Ann")
    assert [label.note for label in reviews.labels([run], metric)] == ["Typed on the page"]


@pytest.mark.usefixtures("either_database")
def test_sheets_keep_the_queues_rules(workspace, run, llm):
    metric = run.checks[0].metric
    ann, bob = (Sheet(workspace, [run], name, rows=10) for name in ("Ann", "Bob"))
    assert (len(ann.ids()), len(bob.ids()), len(ann.ids() & bob.ids())) == (10, 10, 2)
    item = Reviews(workspace).next_item([run], metric, "Ann")
    assert Reviews(workspace).sample(item).query not in {x.value for x in ann.column("query")}
    twins = [evaluate(workspace, numbered_samples(2), [metric], llm) for _ in range(2)]
    sheet = Sheet(workspace, twins)
    assert len(sheet.ids()) == 2
    sheet.upload("Good", "Good")
    assert stored(workspace, *twins) == [("Ann", "Good")] * 4


def test_a_note_that_is_too_long_is_refused_and_never_cut(workspace, run):
    sheet = Sheet(workspace, [run])
    sheet.column("note")[0].value = "x" * 2001
    with pytest.raises(UserError, match=r"In row \d, shorten the note to 2,000 characters"):
        sheet.upload(1)
    assert stored(workspace, run) == []
