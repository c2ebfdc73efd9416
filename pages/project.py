from functools import partial

import streamlit as st

from pages._parts import sources
from pages._shared import choices, forms, layout, links, sign_in, text
from ragjudge_core.features import demo
from ragjudge_core.features.projects.alerts import Alerts
from ragjudge_core.features.projects.projects import Projects
from ragjudge_core.features.projects.records import Project
from ragjudge_core.records import FIRST_PROJECT, Metric

FORMATS = {"slack": "Slack", "teams": "Microsoft Teams", "json": "Plain JSON"}
DATE_ORDERS = {"day first": "Day first", "month first": "Month first"}
workspace = sign_in.workspace()
projects = Projects(workspace)
project = projects.current()


@forms.dialog("New project")
def create() -> None:
    st.markdown(
        "A project is one product, with its own traffic, datasets and runs. Everyone who can open "
        "this dashboard can open it."
    )
    form = forms.Form("new-project")
    name = form.text("Name")
    form.submit(
        "Create",
        partial(projects.create, name),
        lambda new: links.go("project", project=new.id),
        type="primary",
    )


def scoring(form: forms.Form, draft: Project) -> Project:
    own = draft.settings
    metrics: dict[str, str | Metric] = {each.name: each.name for each in workspace.metrics.all()}
    titles = {each.name: each.title for each in workspace.metrics.all()}
    for each in (x for x in own.metrics or () if isinstance(x, Metric)):
        metrics[each.name], titles[each.name] = each, each.title
    names = [x if isinstance(x, str) else x.name for x in own.metrics or ()]
    usual = "The usual: groundedness, context relevancy and objections"
    names = choices.several("Metrics", titles, form.key("metrics"), names, placeholder=usual)
    first = own.judge if isinstance(own.judge, str) else own.judge.name
    judges = {each.name: each.name for each in workspace.connections.judges()} | {first: own.judge}
    titles = {name: name for name in judges} | {"embedded": "Embedded judge (no key needed)"}
    judge = judges[choices.one("Judge", titles, form.key("judge"), first) or first]
    left, right = st.columns(2)
    with left:
        hint = "They are drawn at random, and the text of the others is dropped."
        daily = form.whole_number(
            "Conversations to score a day", draft.daily, most=100_000, help=hint
        )
    with right:
        label = "Budget a day, in dollars"
        budget = (
            form.number(label, own.budget, placeholder="No limit") if judge != "embedded" else None
        )
    changes = {"metrics": [metrics[x] for x in names] or None, "judge": judge, "budget": budget}
    return draft.replace(settings=own.replace(**changes), daily=daily or draft.daily)


def reading(form: forms.Form, draft: Project) -> Project:
    own = draft.reading
    columns = form.text(
        "Mask these columns' values too",
        ", ".join(own.mask_if_there),
        placeholder="Such as customer_name, separated by commas",
    )
    patterns = form.area(
        "Mask what these regular expressions match",
        "\n".join(own.mask_patterns),
        placeholder=r"One a line, such as CUST-\d+",
        height=68,
    )
    order = choices.one(
        "Dates such as 03/04/2026",
        DATE_ORDERS,
        form.key("order"),
        own.date_order,
        placeholder="Refused, unless the file shows which",
    )
    keep = not workspace.settings.always_mask and form.tick(
        "Keep personal data", own.personal_data == "kept"
    )
    own = own.replace(
        mask_if_there=[name.strip() for name in columns.split(",") if name.strip()],
        mask_patterns=[line.strip() for line in patterns.splitlines() if line.strip()],
        date_order=order,
        personal_data="kept" if keep else None,
    )
    return draft.replace(reading=own)


def settings() -> None:
    form = forms.Form(f"project-{project.id}-{project.version}")
    left, right = st.columns(2, gap="large")
    with left:
        draft = scoring(form, project.replace(name=form.text("Name", project.name)))
    with right:
        draft = sources.keeping(form, draft, draft.keep_days, draft.reading.time_zone)
        draft = reading(form, draft)
    with layout.row():
        form.submit("Save", partial(projects.save, draft), "The project is saved.", type="primary")
        if project.id != FIRST_PROJECT and forms.button("Delete", "admin"):
            effect = (
                "Its chart and the rows that wait are gone for good, and its tokens end. Its "
                "datasets and runs go to the trash, and are restored into the first project."
            )
            gone = partial(forms.finish, "The project is deleted.", "home")
            forms.confirm(
                "Delete this project?",
                effect,
                "Delete project",
                projects.delete,
                lambda _: gone(project=FIRST_PROJECT),
            )


def alerts() -> None:
    st.markdown(
        "A message is sent once when more answers have a problem, when a source falls silent, or "
        "when scoring stops. It has figures, topics' names and a link, and no row's text."
    )
    if error := Alerts(workspace).error():
        st.warning(
            text.plain(f"The last message could not be sent, and will be tried again. {error}")
        )
    form = forms.Form(f"alerts-{project.id}-{project.version}")
    with st.container(width=640):
        format = choices.one("Send to", FORMATS, form.key("format"), project.webhook or "slack")
        hint = "Leave it blank to keep the saved one" if project.webhook else "Stored encrypted"
        url = st.text_input("Webhook URL", type="password", placeholder=hint, key=form.key("url"))
        hours = form.whole_number(
            "Hours with no rows that count as silence", project.silent_hours, most=8760
        )
    draft = project.replace(
        webhook=format, silent_hours=hours or project.silent_hours, link=sources.site(workspace)
    )
    with layout.row():
        form.submit(
            "Save", partial(projects.tell_to, draft, url), "The webhook is saved.", type="primary"
        )
        if project.webhook:
            forms.once("Send a test", Alerts(workspace).test, "It was sent. Check that it arrived.")
            forms.once(
                "Turn off",
                partial(projects.tell_to, project.replace(webhook=None)),
                "No more will be sent.",
            )


with layout.heading(text.plain(project.name) if len(projects.all()) > 1 else "Project"):
    if forms.button("New project", icon=":material/add:"):
        create()
sections = {
    "Sources": project.id != demo.PROJECT.id and partial(sources.show, workspace, project),
    "Settings": workspace.person.may("editor") and settings,
    "Alerts": workspace.person.may("admin") and project.id != demo.PROJECT.id and alerts,
}
if offered := {title: draw for title, draw in sections.items() if draw}:
    layout.tabs(offered)
else:
    links.dead_end("The sample has no sources.", "home", "Go to Home")
