import csv
import io
import json
import random

import pytest

from ragjudge_core.errors import Conflict, Forbidden, Invalid, JudgeFailed, UserError
from ragjudge_core.features.backups import Backups
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.reader import Reader, Selection
from ragjudge_core.features.topics import grouping
from ragjudge_core.features.topics.store import TopicStore
from ragjudge_core.features.topics.topics import Topics
from ragjudge_core.records import CODE, Person, Sample, Turn
from ragjudge_core.settings import Settings
from ragjudge_core.workspace import Workspace
from tests.support.product import evaluate, in_process, queue_run, wait_until
from tests.support.stand_in import completion
from tests.support.topics import FORMS, SHOP, ZOO, asking

NEXT_WEEK = [f"Hello. {form}" for form in FORMS]


def subjects(samples, topics):
    return {x.name: sorted({samples[at].category for at in x.positions}) for x in topics}


def test_each_subject_is_a_topic_named_by_its_words_in_any_order(grouped, tmp_path):
    samples = asking(*SHOP)
    _, topics = grouped(samples)
    assert subjects(samples, topics) == {
        "Delivery, parcel": ["parcel delivery"],
        "Gift, vouchers": ["gift vouchers"],
        "Password, resets": ["password resets"],
    }
    assert sorted(at for x in topics for at in x.positions) == list(range(24))
    assert not any(x.is_new for x in topics)
    shuffled = random.Random(0).sample(samples, 24)
    elsewhere = Workspace("other", Settings(home=tmp_path / "elsewhere"))
    again = Topics(elsewhere).group(queue_run(elsewhere, shuffled, ["exact_match"], CODE))
    assert subjects(shuffled, again) == subjects(samples, topics)


def test_a_follow_up_goes_with_its_conversation(grouped):
    samples = asking(*SHOP)
    samples += [
        x.replace(query="Why is that?", history=[Turn(query=x.query)]) for x in samples[::4]
    ]
    assert sorted(subjects(samples, grouped(samples)[1]).values()) == [[x] for x in sorted(SHOP)]


def test_next_week_joins_old_topics_and_marks_a_new_one(either_database, workspace, grouped):
    first = queue_run(workspace, asking(*SHOP), ["exact_match"], CODE, origin="command")
    samples = asking(*SHOP, ZOO[0], forms=NEXT_WEEK)
    _, topics = grouped(samples)
    assert {x.id for x in topics if not x.is_new} == {x.id for x in Topics(workspace).of(first)}
    assert list(subjects(samples, [x for x in topics if x.is_new]).values()) == [[ZOO[0]]]
    _, repeated = grouped(samples)
    assert repeated == [x.replace(is_new=False) for x in topics]


def test_another_product_gets_topics_of_its_own(grouped):
    (_, shop), (_, zoo) = grouped(asking(*SHOP)), grouped(asking(*ZOO))
    assert len(zoo) == 3 and not {x.id for x in zoo} & {x.id for x in shop}
    assert not any(x.is_new for x in zoo)


@pytest.mark.parametrize("queries", [["Hello"], ["?", "!"], ["1", "2", "3", "4", "5", "6", "7"]])
def test_questions_without_a_subject_are_still_each_in_one_topic(grouped, queries):
    _, topics = grouped([Sample(row=n, query=x) for n, x in enumerate(queries * 20, 1)])
    assert sorted(at for x in topics for at in x.positions) == list(range(20 * len(queries)))
    assert all(x.name for x in topics)


def test_renames_and_merges_last_and_stale_ones_are_refused(either_database, workspace, grouped):
    topics = Topics(workspace)
    run, (parcels, gifts, passwords) = grouped(asking(*SHOP))
    topics.rename(run, parcels, " Orders ")
    with pytest.raises(Invalid, match="Merge the two"):
        topics.rename(run, gifts, "orders")
    for stale in (
        lambda: topics.rename(run, parcels, "Mine"),
        lambda: topics.merge(gifts, parcels),
    ):
        with pytest.raises(Conflict):
            stale()
    orders = parcels.replace(name="Orders")
    topics.merge(gifts, orders)
    with pytest.raises(Conflict):
        topics.merge(orders, gifts)
    for found in (topics.of(run), grouped(asking(*SHOP, forms=NEXT_WEEK))[1]):
        assert [(x.name, len(x.positions)) for x in found] == [("Orders", 16), (passwords.name, 8)]


def test_topics_go_with_their_run(either_database, workspace, grouped, tmp_path):
    run, topics = grouped(asking(*SHOP))
    Backups(workspace).write(tmp_path / "backup")
    workspace.runs.delete(run.id)
    later, found = grouped(asking(*SHOP))
    assert not {x.id for x in found} & {x.id for x in topics}
    workspace.runs.delete(later.id)
    workspace.trash.empty()
    grouped(asking(*ZOO))
    assert len(TopicStore(workspace.store.engine).all()) == 4
    assert in_process("restore", tmp_path / "backup", "--replace").returncode == 0
    assert Topics(workspace).of(run) == topics


def test_the_server_groups_for_an_editor_and_says_why_it_failed(workspace, monkeypatch):
    run, topics = evaluate(workspace, asking(*SHOP), ["exact_match"], CODE), Topics(workspace)
    viewer = Topics(Workspace(Person(name="guest", role="viewer")))
    viewer.start_unasked(run)
    with pytest.raises(Forbidden):
        viewer.group(run)
    assert topics.progress(run) is None

    def offline(*_):
        raise UserError("The model cannot be downloaded.")

    with workspace.working_in_background():
        with monkeypatch.context() as patch:
            patch.setattr(grouping, "embed", offline)
            topics.start_unasked(run)
            wait_until(lambda: topics.progress(run).state == "failed")
        topics.start_unasked(run)
        assert topics.progress(run).message == "The model cannot be downloaded."
        topics.start(run)
        assert len(wait_until(lambda: viewer.of(run))) == 3


def test_an_llm_names_every_topic_or_none(workspace, grouped, llm, stand_in):
    run, before = grouped(asking(*SHOP))
    assert not stand_in.requests
    stand_in.script = [completion({"name": "Post"})]
    stand_in.respond = lambda _: completion({"name": ""})
    with pytest.raises(JudgeFailed, match="No topic was renamed"):
        Topics(workspace).name_with(run, llm.connection)
    assert Topics(workspace).of(run) == before
    stand_in.respond = lambda _: completion({"name": "Help"})
    naming = ("topics", run.id, "--name-with", "stand-in")
    refused = in_process(*naming, "--out", workspace.store.home / "no folder" / "a.xlsx")
    assert "cannot be written" in refused.stderr and Topics(workspace).of(run) == before
    assert in_process(*naming).returncode == 0
    assert [x.name for x in Topics(workspace).of(run)] == ["Help", "Help (2)", "Help (3)"]
    fenced = stand_in.requests[0].prompt.partition("<questions-")[2].partition("</questions-")[0]
    assert "Who deals with parcel delivery?" in fenced


def test_too_few_rows_are_one_group_and_the_command_says_so(workspace):
    samples = [x.replace(answer="Yes", reference="No") for x in asking(SHOP[0])]
    done = in_process("topics", evaluate(workspace, samples, ["exact_match"], CODE).id, "--json")
    [only] = json.loads(done.stdout)
    assert (only["name"], only["problems"]) == ("All questions", 8)
    assert only["ids"] == [x.id for x in samples]
    assert "too few rows" in done.stderr and done.returncode == 0


def test_the_reader_and_exports_know_the_topic(workspace):
    samples = [x.replace(extra={"topic": "mine"}) for x in asking(*SHOP)]
    run, files = evaluate(workspace, samples, ["exact_match"], CODE), ResultFiles(workspace)
    gifts = Topics(workspace).group(run)[1]
    assert Reader(workspace).positions(run, Selection(topic=gifts.id)) == gifts.positions
    *_, last = csv.DictReader(io.StringIO(files.export(run, "csv").decode("utf-8-sig")))
    assert (last["topic"], last["found_topic"]) == ("mine", gifts.name)
    lines = files.export(run, "jsonl")
    assert json.loads(lines.splitlines()[-1])["topic"] == gifts.name
    imported = files.import_results("Again", io.BytesIO(lines), "results.jsonl")
    assert workspace.results.at(imported, [0])[0].sample == samples[0]
