"""The built-in metrics and the starter templates, each a file in templates/."""

import tomllib
from functools import cache
from pathlib import Path

from ragjudge_core.errors import UserError
from ragjudge_core.metrics import overlap
from ragjudge_core.records import Metric

TEMPLATES = Path(__file__).parent / "templates"
ROLE_FIELDS = {"role", "rank", "expects_answer"}


@cache
def built_in() -> list[Metric]:
    metrics = _load("built_in")
    if silent := [metric.name for metric in metrics if "role" not in metric.model_fields_set]:
        raise ValueError(f"{silent[0]}.toml declares no role.")
    return [metric.replace(built_in=True) for metric in metrics]


def with_role(metric: Metric) -> Metric:
    """Give a metric from a file, or from an old run, the role of the built-in one of its name."""
    own = next((each for each in built_in() if each.name == metric.name.partition("@")[0]), None)
    return metric.replace(**own.model_dump(include=ROLE_FIELDS)) if own else metric


@cache
def starters() -> list[Metric]:
    return _load("starters")


def takes_k(metric: Metric) -> bool:
    return metric.method in overlap.FORMULAS


def at_k(metric: Metric, k: int) -> Metric:
    """Make a copy of a ranking metric that counts only the top k passages."""
    if not takes_k(metric):
        ranked = ", ".join(overlap.FORMULAS)
        raise UserError(f"{metric.name} has no cut-off. These metrics have one: {ranked}.")
    if k < 1:
        raise UserError(f"The cut-off for {metric.name} must be 1 or more, not {k}.")
    name = metric.name.removesuffix(f"@{metric.k}")
    title = metric.title.removesuffix(f" at {metric.k}")
    return metric.replace(name=f"{name}@{k}", title=f"{title} at {k}", aliases=[], k=k)


def _load(folder: str) -> list[Metric]:
    files = [
        {"name": path.stem} | tomllib.loads(path.read_text(encoding="utf-8"))
        for path in TEMPLATES.glob(f"{folder}/*.toml")
    ]
    places = {fields["name"]: fields.pop("place") for fields in files}
    return sorted(map(Metric.model_validate, files), key=lambda metric: places[metric.name])
