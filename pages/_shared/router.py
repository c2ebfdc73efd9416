"""The script that runs before every page, deep links too: navigation, sign-in and errors."""

from pathlib import Path

import streamlit as st

from pages._shared import forms, links, projects, sign_in, text

ICON = str(Path(__file__).with_name("icon.svg"))

# A local icon keeps the browser from fetching one from a font host.
st.set_page_config(page_icon=ICON, layout="wide")
st.logo(ICON)
menus = {
    menu: [st.Page(links.path(name), title=title) for name, title in titles.items()]
    for menu, titles in links.MENUS.items()
}
for name, title in links.HIDDEN.items():
    menus[""].append(st.Page(links.path(name), title=title, visibility="hidden"))
page = st.navigation(menus, position="top")  # The first is the default.
st.set_page_config(page_title=f"{page.title} · ragjudge")
st.html(Path(__file__).with_name("style.css"))
text.run_script(Path(__file__).with_name("events.js").read_text())
sign_in.require()
forms.begin_page()
with text.errors_shown():
    projects.enter(page.url_path)
    page.run()
