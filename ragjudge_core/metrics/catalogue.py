"""The built-in metrics and the starter templates, each a file in templates/."""

import tomllib
from functools import cache
from pathlib import Path

from ragjudge_core.records import Metric

TEMPLATES = Path(__file__).parent / "templates"


@cache
def built_in() -> list[Metric]:
    return [metric.replace(built_in=True) for metric in _load("built_in")]


@cache
def starters() -> list[Metric]:
    return _load("starters")


def _load(folder: str) -> list[Metric]:
    files = [
        {"name": path.stem} | tomllib.loads(path.read_text(encoding="utf-8"))
        for path in TEMPLATES.glob(f"{folder}/*.toml")
    ]
    places = {fields["name"]: fields.pop("place") for fields in files}
    return sorted(map(Metric.model_validate, files), key=lambda metric: places[metric.name])
