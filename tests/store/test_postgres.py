import pytest

from ragjudge_core.errors import UserError
from ragjudge_core.records import EMBEDDED, Level, Metric, Score
from ragjudge_core.store import Store, search
from tests.support.postgres import PASSWORD
from tests.support.product import evaluate, free_port, numbered_samples, queue_run
from tests.support.stand_in import completion


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("postgresql://", "mysql://", "should look like"),
        ("postgresql://", "", "should look like"),
        ("@", "@more@", "write @ as %40"),
        ("127.0.0.1:", "127.0.0.1:port", "should look like"),
        (PASSWORD, f"{PASSWORD}x", "password authentication failed"),
        ("/test_", "/absent_", "does not exist"),
        ("/test_", "/test?colour=", "invalid connection option"),
    ],
)
def test_wrong_url_is_explained_without_its_password(home, postgres_url, right, wrong, cause):
    with pytest.raises(UserError, match=cause) as refusal:
        Store(home, postgres_url.replace(right, wrong))
    assert PASSWORD not in str(refusal.value)
    assert not home.exists()


def test_server_that_is_not_running_is_named(home):
    port = free_port()
    with pytest.raises(UserError, match=f"{port}.*PostgreSQL is running"):
        Store(home, f"postgresql://ragjudge:{PASSWORD}@127.0.0.1:{port}/ragjudge")


def test_a_score_stored_twice_counts_once(either_database, home, workspace):
    run = queue_run(workspace, numbered_samples(3), ["exact_match"], EMBEDDED)
    scores = Store(home, either_database).scores
    for value, positions in ((1, [0, 1]), (0, [1, 2]), (0, [0])):
        score = Score(status="scored", value=value)
        scores.save(run.id, [(at, "exact_match", score) for at in positions])
    run = workspace.runs.get(run.id)
    assert (run.done, workspace.results.summaries(run)[0].mean) == (3, pytest.approx(2 / 3))


def test_nul_characters_are_stored(either_database, home, workspace, llm, stand_in):
    odd = "a\x00b"
    stand_in.respond = lambda _: completion(odd)
    sample = numbered_samples(1)[0].replace(id=odd, answer=odd, category=odd, conversation=odd)
    levels = [Level(label="No", value=0), Level(label="Yes", value=1)]
    metric = Metric(
        name="fits", title="Fits", needs=["answer"], instructions="{{prediction}}", levels=levels
    )
    run = evaluate(workspace, [sample], [metric], llm)
    results = Store(home, either_database).results
    (row,) = results.rows(run, [0])
    assert (row.sample.answer, row.scores["fits"].reply) == (odd, odd)
    (group,) = results.groups(run, "category")
    assert group.startswith("a")
    assert search.in_run(workspace.store.engine, run, odd) == {0}
