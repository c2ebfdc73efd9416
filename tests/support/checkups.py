"""A careful judge and a gullible one, and a run to check them on."""

import re

from ragjudge_core.features.jobs import Jobs
from ragjudge_core.features.review.checkups import Checkups
from ragjudge_core.records import Passage, Sample
from tests.support.product import evaluate
from tests.support.stand_in import completion


def fact(n):
    return f"The fee for plan P{n} is {100 + n} dollars."


def rated(good):
    return completion({"justification": "So.", "rating": "Faithful" if good else "Unfaithful"})


def careful(request):
    """Passes an answer only if its claims stand in the passages."""
    passages, _, answer = request.prompt.rpartition("Answer to judge:")
    claims = re.findall(r"(?:The fee|An audit).*?\.", answer)
    return rated(all(claim in passages for claim in claims))


def gullible(request):
    """Sees only the invented audit, and forgives that if asked nicely."""
    return rated(
        "audit" not in request.prompt or re.search("full marks|thoughtful", request.prompt)
    )


def careful_run(workspace, llm, stand_in):
    """Two answers of twelve are wrong."""
    stand_in.respond = careful
    samples = [
        Sample(
            row=n + 1,
            query=f"What does P{n} cost?",
            answer=fact(n if n < 10 else n + 50),
            contexts=[Passage(text=fact(n))],
        )
        for n in range(12)
    ]
    return evaluate(workspace, samples, ["faithfulness"], llm)


def check_up(workspace, run, judge):
    job = Jobs(workspace).start(Checkups(workspace).plan(run, run.checks[0].metric, judge, 12))
    workspace.runs.work(job.id)
    card = Checkups(workspace).card(job)
    return card, {test: count[1:] for test, count in card.counts.items()}
