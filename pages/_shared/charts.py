"""Plotly charts of summaries."""

import html
from collections.abc import Iterable
from typing import Any

import streamlit as st

from ragjudge_core.reports.comparison import Change
from ragjudge_core.reports.summary import Summary

BLUE, ORANGE = "#3d8fe0", "#e08a1e"
LONGEST_LABEL = 28


def distribution(summary: Summary) -> None:
    """How many rows got each label, or each tenth of the range."""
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
        axes = {
            "xaxis": _counts(summary.labels.values()),
            "yaxis": _named_rows(list(summary.labels)),
        }
        _draw(f"labels-{metric.name}", bars, max(170, 50 + 24 * len(summary.labels)), **axes)
        return
    width = 1 / len(summary.histogram)
    middles = [(n + 0.5) * width for n in range(len(summary.histogram))]
    bars = {
        "x": middles,
        "y": summary.histogram,
        "width": width * 0.92,
        "marker": {"color": [BLUE if metric.passes(middle) else ORANGE for middle in middles]},
        "hovertemplate": "%{y} rows<extra></extra>",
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
    """Each group's mean, with its likely range."""
    points = _ranges([(s.mean or 0, s.low or 0, s.high or 0) for s in groups.values()], BLUE)
    xaxis = {"title": "Mean score, with its likely range", "range": [-0.03, 1.03], "showgrid": True}
    _draw(key, points, 70 + 35 * len(groups), xaxis=xaxis, yaxis=_named_rows(list(groups)))


def differences(key: str, changes: dict[str, Change]) -> None:
    """Each difference with its likely range, beside a line at no change."""
    tests = [change.test for change in changes.values() if change.test]
    colours = {"better": BLUE, "no_worse": BLUE, "worse": ORANGE}
    shapes = {"better": "triangle-up", "worse": "triangle-down"}
    verdicts = [change.verdict or "" for change in changes.values()]
    points = _ranges([(test.difference, test.low, test.high) for test in tests], "gray")
    points["marker"] = {
        "color": [colours.get(verdict, "gray") for verdict in verdicts],
        "symbol": [shapes.get(verdict, "circle") for verdict in verdicts],
        "size": 14,
    }
    reach = 1.1 * max(0.05, *(max(-test.low, test.high) for test in tests))
    xaxis: dict[str, Any] = {
        "title": "Change in score, and likely range",
        "range": [-reach, reach],
    }
    xaxis |= {"zeroline": True, "zerolinecolor": "gray", "showgrid": True}
    _draw(key, points, 95 + 35 * len(tests), xaxis=xaxis, yaxis=_named_rows(list(changes)))


def trend(title: str, runs: list[tuple[str, Summary]]) -> None:
    """Means with their likely ranges, or pass rates for categories, in the order of the runs."""
    values = [each.pass_rate if each.mean is None else each.mean for _, each in runs]
    figures = [(v or 0, s.low or 0, s.high or 0) for v, (_, s) in zip(values, runs, strict=True)]
    points = _ranges(figures, BLUE)
    points |= {"mode": "lines+markers", "x": points["y"], "y": points["x"]}
    points["hovertemplate"], ranges = "%{y:.2f}<extra></extra>", points.pop("error_x")
    if numeric := runs[0][1].mean is not None:
        points["error_y"] = ranges
    xaxis = _named_rows([name for name, _ in runs])
    xaxis |= {"title": "Runs, oldest first", "range": [-0.5, len(runs) - 0.5]}
    what = "mean and likely range" if numeric else "pass rate"
    yaxis = {"title": f"{html.escape(title, quote=False)}: {what}", "range": [-0.03, 1.03]}
    _draw("trend-chart", points, 340, xaxis=xaxis, yaxis=yaxis)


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


def _counts(heights: Iterable[int]) -> dict[str, Any]:
    return {"title": "Rows", "dtick": 1 if max(heights) < 5 else None}


def _named_rows(names: list[str]) -> dict[str, Any]:
    short = [
        name[: LONGEST_LABEL - 1] + "…" if len(name) > LONGEST_LABEL else name for name in names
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
