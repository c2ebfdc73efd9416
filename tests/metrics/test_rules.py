import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragjudge_core.metrics import rules
from ragjudge_core.records import CODE, Check, Metric, Rule, Sample


def scores(workspace, answers, **rule):
    check = Check(metric=Metric(name="m", title="m", rule=Rule(**rule)), judge=CODE)
    return workspace.metrics.try_out(check, [Sample(row=1, query="?", answer=x) for x in answers])


@pytest.mark.parametrize(
    ("rule", "passing", "failing"),
    [
        ({"kind": "contains", "phrases": ["we're sorry", "x"]}, "We’re\n sorry.", "Sorry."),
        ({"kind": "contains", "phrases": ["a", "b"], "require_all": True}, "b a", "a"),
        ({"kind": "contains", "phrases": ["Acme"], "match_case": True}, "Acme", "ACME"),
        ({"kind": "contains", "phrases": ["30日"]}, "３０日以内", "3日"),
        ({"kind": "does_not_contain", "phrases": ["cheap", " "]}, "Low cost", "CHEAP"),
        ({"kind": "regex", "pattern": r"order #\d{4}"}, "Your Order #1234", "order #12"),
        ({"kind": "regex", "pattern": r"\w@\w", "must_match": False}, "Call.", "a@b.example"),
        ({"kind": "length", "least": 2, "most": 3}, "a b c", "a b c d"),
        ({"kind": "length", "least": 1}, "a", ""),
        ({"kind": "length", "most": 2, "unit": "characters"}, "はい", "いいえ"),
        ({"kind": "length", "most": 1, "unit": "sentences"}, "Ask Dr. Li.", "好。谢谢！"),
        ({"kind": "json"}, ' {"a": [1]}\n', '```json\n{"a": 1}\n```'),
        ({"kind": "json"}, "1e5", "NaN"),
    ],
)
def test_rule_scores_one_or_zero(workspace, rule, passing, failing):
    assert [score.value for score in scores(workspace, [passing, failing], **rule)] == [1, 0]


def test_a_runaway_pattern_fails_its_row_and_no_other(workspace):
    stuck, fine = scores(workspace, ["a" * 80 + "!", "aa"], kind="regex", pattern="^(a|aa)+$")
    assert (stuck.status, stuck.value, fine.value) == ("failed", None, 1)
    assert "stopped" in stuck.rationale


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"kind": "contains", "phrases": [" "]}, "at least one phrase"),
        ({"kind": "length"}, "least length"),
        ({"kind": "length", "least": 5, "most": 2}, "above the most"),
        ({"kind": "length", "most": -1}, "negative"),
        ({"kind": "regex"}, "Give a pattern"),
        ({"kind": "regex", "pattern": "(a"}, "not a valid"),
        ({"kind": "regex", "pattern": "a" * 2001}, "2,000"),
        ({"kind": "regex", "pattern": "((a{999}){999}){999}"}, "repeats too much"),
        ({"kind": "regex", "pattern": "a(?R)"}, "not supported"),
        ({"kind": "regex", "pattern": "(" * 900 + ")" * 900}, "nested too deeply"),
    ],
)
def test_a_rule_that_cannot_run_says_why(rule, words):
    assert words in rules.problem(Rule(**rule))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text(r"ab()[]{}?*+|\^$<>=!:,1Pi-", max_size=12))
def test_any_pattern_is_refused_or_can_be_searched_for(pattern):
    if not rules.pattern_problem(pattern):
        assert (rules.search(pattern, "ab1", match_case=False) or "") in "ab1"
