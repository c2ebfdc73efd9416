"""Two versions of something, side by side, with every field in which they differ."""

import streamlit as st

from pages._shared import text
from ragjudge_core.metrics import rules
from ragjudge_core.records import Level, Metric, title_of
from ragjudge_core.results import wording

Fields = dict[str, str]


def differences(titles: tuple[str, str], left: Fields, right: Fields) -> None:
    names = [name for name in left | right if left.get(name) != right.get(name)]
    if not names:
        st.caption("Nothing differs that can be shown. Keys and secret headers never are.")
    for name in names:
        for column, title, fields in zip(st.columns(2), titles, (left, right), strict=True):
            with column.container(gap="xxsmall"):
                st.caption(text.plain(f"{name}, {title}"))
                text.verbatim(fields.get(name) or "(blank)")


def metric_fields(metric: Metric) -> Fields:
    rule = metric.rule
    return {
        "What it tells": metric.description,
        "Instructions": metric.instructions,
        "Scale": "\n".join(map(_level, metric.levels)),
        "Pass mark": wording.pass_mark(metric) if metric.scale == "numeric" else "",
        "Also judges rows that lack": ", ".join(map(title_of, metric.optional)),
        "Rule": rules.describe(rule) if rule else "",
        "Letter case": "It matters" if rule and rule.match_case else "It does not matter",
    }


def _level(level: Level) -> str:
    number = "" if level.value is None else f"{level.value:g} "
    marks = " (passes)" * level.passing + " (N/A)" * level.not_applicable
    return f"{number}{level.label}{marks}: {level.definition}".removesuffix(": ")
