"""The share of rows with a problem over time: a sentence, and a chart whose points open rows."""

from collections.abc import Callable
from typing import Any, get_args

import streamlit as st

from pages._shared import forms, layout, links, text
from pages._shared.charts import BLUE, ORANGE
from ragjudge_core.features.projects.drops import By
from ragjudge_core.features.projects.trend import Point, Trend
from ragjudge_core.results.wording import share

MAX_POINTS = 60


def show(find: Callable[[By | None], Trend]) -> Trend:
    """Draw the trend by the period that the address names, if it has any points."""
    linked = st.query_params.get("by")
    trend = find(next((by for by in get_args(By) if by == linked), None))
    if not trend.points:
        return trend
    with st.container(key="sentence"):
        colour = {"worse": "orange", "better": "blue"}.get(trend.change.verdict)
        badge = f":{colour}-badge[{trend.change.verdict.capitalize()}] " if colour else ""
        st.markdown(badge + text.plain(trend.sentence))
    points, clicks = trend.points[-MAX_POINTS:], st.session_state.get("trend-clicks", 0)
    clicked = st.plotly_chart(
        _figure(trend, points),
        height=250,
        key=f"trend-{clicks}",
        on_select="rerun",
        selection_mode="points",
        config={"displayModeBar": False},
    )
    with layout.row():
        st.session_state["by"] = trend.by
        st.segmented_control(
            "Period",
            get_args(By),
            format_func=lambda by: f"By {by}",
            required=True,
            key="by",
            on_change=lambda: links.keep(by=st.session_state["by"]),
            label_visibility="collapsed",
        )
        st.caption(
            "Rows with a problem, by the judge, with the likely range shaded. Click a point to "
            "read its rows.",
            width="content",
        )
    for each in clicked.selection.points[:1]:
        st.session_state["trend-clicks"] = clicks + 1  # A new chart forgets the click.
        _open(trend, next(point for point in points if str(point.start) == each["x"]))
    return trend


def _open(trend: Trend, point: Point) -> None:
    days = {day.run_id: day for day in point.days if day.run_id}
    bad = {"problem": "any"} if point.tally.problems else {}
    if len(days) == 1:
        links.go("rows", **trend.rows_of(point, *days), **bad)

    @forms.dialog(trend.label(point))
    def choose() -> None:
        if not days:
            st.text("The text of these rows has expired. Only their figures are kept.")
        for run_id, day in days.items():
            label = (
                f"{day.day:%a %d %b}: {day.tally.problems:,} of {day.tally.rows:,} with a problem"
            )
            links.to("rows", label, **trend.rows_of(point, run_id), **bad)

    choose()


def _figure(trend: Trend, points: list[Point]) -> dict[str, Any]:
    starts, tallies = [str(x.start) for x in points], [x.tally for x in points]
    lows, highs = zip(*(each.likely_range for each in tallies), strict=True)
    risen = trend.change.periods if trend.change.verdict == "worse" else 0
    band = {
        "x": starts + starts[::-1],
        "y": [*highs, *lows[::-1]],
        "mode": "lines",
        "fill": "toself",
        "fillcolor": "rgba(61,143,224,0.16)",
        "line": {"width": 0 if points[1:] else 8, "color": "rgba(61,143,224,0.16)"},
        "hoverinfo": "skip",
    }
    line = {
        "x": starts,
        "y": [each.share for each in tallies],
        "mode": "lines+markers",
        "line": {"color": BLUE, "width": 3},
        "marker": {"size": 12, "color": [BLUE] * (len(points) - risen) + [ORANGE] * risen},
        "hovertext": [
            f"{trend.label(point)}: {share(x.share)} ({x.problems:,} of {x.rows:,})"
            for point, x in zip(points, tallies, strict=True)
        ],
        "hoverinfo": "text",
    }
    rule = {
        "type": "line",
        "y0": 0,
        "y1": 1,
        "yref": "paper",
        "line": {"dash": "dot", "color": "gray"},
    }
    said = {
        "text": "New judge",
        "textposition": "end",
        "textangle": 0,
        "yanchor": "top",
        "xanchor": "right",
    }
    ticks = starts[:: -(len(starts) // 10 + 1)]
    return {
        "data": [{"type": "scatter"} | trace for trace in (band, line)],
        "layout": {
            "xaxis": {
                "type": "date",
                "tickvals": ticks,
                "tickformat": "%-d %b",
                "fixedrange": True,
            },
            "yaxis": {"tickformat": ".0%", "rangemode": "tozero", "fixedrange": True},
            "shapes": [
                rule | {"x0": str(x.start), "x1": str(x.start), "label": said}
                for x in points
                if x.has_new_judge
            ],
            "showlegend": False,
            "font": {"size": 15},
            "margin": {"l": 0, "r": 8, "t": 4, "b": 0},
        },
    }
