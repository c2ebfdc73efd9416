"""All the charts, with the colours, axes and frame that they share."""

import html
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import streamlit as st

from pages._shared import links, text
from ragjudge_core.features.compare.changes import Change
from ragjudge_core.records import Summary
from ragjudge_core.results.summary import passing_by_bin

BLUE, ORANGE = "#3d8fe0", "#e08a1e"
MAX_LABEL_LENGTH = 28
MAX_BARS = 5


class Bar(NamedTuple):
    title: str
    figure: str
    hint: str
    problems: int
    gaps: int
    query: dict[str, str]  # The reader's address for its rows.


def rows_by(name: str, bars: Sequence[Bar]) -> None:
    """Draw each bar as a link to its rows, so that it works by keyboard and by touch too."""
    longest = max(1, *(bar.problems + bar.gaps for bar in bars))
    box, rules = st.container(), []
    for n, bar in enumerate(bars):
        if n == MAX_BARS:
            box = box.expander(f"{len(bars) - n} more", type="compact")
        box.container(key=f"bar-{name}-{n}").page_link(
            links.path("rows"),
            label=f"{text.plain(bar.title)} **{bar.figure}**",
            help=text.plain(bar.hint) or None,
            query_params=bar.query,
            width="stretch",
        )
        problems, both = bar.problems / longest, (bar.problems + bar.gaps) / longest
        rules.append(f".st-key-bar-{name}-{n} {{--problems: {problems:.1%}; --both: {both:.1%}}}")
    st.html(f"<style>{' '.join(rules)}</style>")


def distribution(summary: Summary) -> None:
    """Draw how many rows got each label, or fell in each tenth of the range."""
    metric = summary.metric
    if summary.labels:
        passing = set(metric.passing_labels) if metric.can_pass else set(summary.labels)
        bars: dict[str, Any] = {
            "x": list(summary.labels.values()),
            "y": list(range(len(summary.labels))),
            "orientation": "h",
            "marker": {"color": [BLUE if label in passing else ORANGE for label in summary.labels]},
            "text": list(summary.labels.values()),
            "textangle": 0,
            "hoverinfo": "skip",
        }
        xaxis, yaxis = _counts(summary.labels.values()), _named_rows(list(summary.labels))
        height = max(170, 50 + 24 * len(summary.labels))
        _draw(f"labels-{metric.name}", bars, height, xaxis=xaxis, yaxis=yaxis)
        return
    width = 1 / len(summary.histogram)
    middles = [(n + 0.5) * width for n in range(len(summary.histogram))]
    passed = passing_by_bin(summary)
    failed = [rows - good for rows, good in zip(summary.histogram, passed, strict=True)]
    # The pass mark may lie inside a bin, so each has a part for either verdict.
    bars = {
        "x": middles * 2,
        "y": failed + passed,
        "base": [0] * len(failed) + failed,
        "width": width * 0.92,
        "marker": {"color": [ORANGE] * len(failed) + [BLUE] * len(passed)},
        "hovertext": [f"{n:,} failing" for n in failed] + [f"{n:,} passing" for n in passed],
        "hoverinfo": "text",
    }
    mark = {"type": "line", "x0": metric.threshold, "x1": metric.threshold, "y0": 0, "y1": 1}
    _draw(
        f"histogram-{metric.name}",
        bars,
        170,
        xaxis={"title": "Score (dotted: pass mark)", "range": [0, 1]},
        yaxis=_counts(summary.histogram),
        shapes=[mark | {"yref": "paper", "line": {"dash": "dot", "color": "gray", "width": 2}}],
    )


def means(key: str, groups: dict[str, Summary]) -> None:
    """Draw each group's mean with its likely range."""
    points = _ranges(
        [(each.mean or 0, each.low or 0, each.high or 0) for each in groups.values()], BLUE
    )
    xaxis = {"title": "Mean score, with its likely range", "range": [-0.03, 1.03], "showgrid": True}
    _draw(key, points, 70 + 35 * len(groups), xaxis=xaxis, yaxis=_named_rows(list(groups)))


def _counts(heights: Iterable[int]) -> dict[str, Any]:
    return {"title": "Rows", "dtick": 1 if max(heights) < 5 else None}


def confusion(levels: list[str], counts: list[list[int]]) -> None:
    cells = {
        "type": "heatmap",
        "z": counts,
        "texttemplate": "%{z}",
        "colorscale": [[0, "rgba(61,143,224,0.05)"], [1, BLUE]],
        "textfont": {"color": "white" if st.context.theme.type == "dark" else "black"},
        "showscale": False,
        "hoverinfo": "skip",
    }
    across = _named_rows(levels) | {"title": "The judge", "range": [-0.5, len(levels) - 0.5]}
    down = _named_rows(levels) | {"title": "People", "showgrid": False}
    _draw("confusion", cells, 110 + 42 * len(levels), xaxis=across, yaxis=down)


def differences(key: str, changes: dict[str, Change]) -> None:
    """Draw each difference with its likely range, beside a line at no change."""
    tests = [change.test for change in changes.values() if change.test]
    points = _ranges([(test.difference, test.low, test.high) for test in tests], "gray")
    points["marker"] = _markers(list(changes.values()))
    reach = 1.1 * max(0.05, *(max(-test.low, test.high) for test in tests))
    xaxis = {"title": "Change in score, and likely range", "range": [-reach, reach]}
    lines = {"zeroline": True, "zerolinecolor": "gray", "showgrid": True}
    _draw(key, points, 95 + 35 * len(tests), xaxis=xaxis | lines, yaxis=_named_rows(list(changes)))


def _markers(changes: list[Change]) -> dict[str, object]:
    """Give each verdict a colour, and point a real change the way that it went."""
    colours: dict[str | None, str] = {"better": BLUE, "no_worse": BLUE, "worse": ORANGE}

    def symbol(change: Change) -> str:
        if not (change.is_real and change.test):
            return "circle"
        return "triangle-up" if change.test.difference > 0 else "triangle-down"

    return {
        "color": [colours.get(change.verdict, "gray") for change in changes],
        "symbol": list(map(symbol, changes)),
        "size": 14,
    }


def _ranges(figures: list[tuple[float, float, float]], colour: str) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "markers",
        "x": [middle for middle, _, _ in figures],
        "y": list(range(len(figures))),
        "marker": {"color": colour, "size": 11},
        "error_x": {
            "array": [high - middle for middle, _, high in figures],
            "arrayminus": [middle - low for middle, low, _ in figures],
            "color": colour,
        },
        "hovertemplate": "%{x:.2f}<extra></extra>",
    }


def _named_rows(names: list[str]) -> dict[str, Any]:
    short = [
        name[: MAX_LABEL_LENGTH - 1] + "…" if len(name) > MAX_LABEL_LENGTH else name
        for name in names
    ]
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [html.escape(name, quote=False) for name in short],
        "range": [len(names) - 0.5, -0.5],
        "zeroline": False,
    }


def _draw(key: str, trace: dict[str, Any], height: int, **layout: Any) -> None:
    layout |= {"margin": {"l": 0, "r": 8, "t": 4, "b": 0}, "dragmode": False}
    figure = {"data": [{"type": "bar"} | trace], "layout": layout}
    st.plotly_chart(figure, key=key, height=height, config={"displayModeBar": False})
