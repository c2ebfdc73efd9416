import pytest

from ragjudge_core.errors import JudgeFailed
from ragjudge_core.metrics import rules


def test_pattern_that_keeps_being_stopped_gets_less_time_until_it_finishes(monkeypatch):
    monkeypatch.setattr(rules, "SECONDS", 0.05)
    monkeypatch.setattr(rules, "_stops", {})
    slow = r"^(a|aa)+$"

    def allowed():
        with pytest.raises(JudgeFailed) as stopped:
            rules.search(slow, "a" * 80 + "!", match_case=True)
        return str(stopped.value).split("at most ")[1][:4]

    assert [allowed() for _ in range(5)] == ["0.05"] * 3 + ["0.02"] * 2
    assert rules.search(slow, "aa", match_case=True) == "aa"
    assert allowed() == "0.05"
