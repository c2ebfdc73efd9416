import pytest

from ragjudge_core.metrics.embedded.words import question_in_context
from ragjudge_core.records import Sample, Turn

OPENING = "When does the science museum open on weekdays?"


def asked(query, *earlier):
    return question_in_context(Sample(row=1, query=query, history=[Turn(query=x) for x in earlier]))


@pytest.mark.parametrize(
    "query", ["And on Sundays?", "Does it have a free car park?", "日曜日は？"]
)
def test_a_follow_up_is_read_after_the_question_it_leans_on(query):
    assert asked(query, "Where can I hire a bike in Leeds?", OPENING) == f"{OPENING} {query}"


def test_a_chain_of_follow_ups_leads_back_to_its_subject():
    assert asked("And in May?", OPENING, "And on Sundays?").startswith(OPENING)


def test_a_question_that_stands_alone_is_left_alone():
    assert (
        asked("Where can I hire a bike in Leeds?", OPENING) == "Where can I hire a bike in Leeds?"
    )
    assert asked("And on Sundays?") == "And on Sundays?"
