from streamlit.testing.v1 import AppTest

from pages._shared import links, sign_in
from ragjudge_core.records import Generator, Person, System
from ragjudge_core.workspace import Workspace


def test_editor_is_offered_only_what_an_editor_may_do(workspace, rag, llm, monkeypatch):
    service = workspace.systems.save(rag.system(secret_headers=[]))
    generator = Generator(connection=llm.connection)
    model = workspace.systems.save(System(name="Bot", kind="model", generator=generator))
    editor = Workspace(Person(name="editor", role="editor"))
    monkeypatch.setattr(sign_in, "workspace", lambda: editor)

    listed, form = (AppTest.from_file(links.path(x)).run(timeout=60) for x in ("systems", "system"))
    assert {f"evaluate-{model.id}", f"evaluate-{service.id}"} <= {x.key for x in listed.button}
    assert [menu.key for menu in listed.get("menu_button")] == [f"more-{model.id}"]
    assert form.selectbox[0].options == ["A search over your documents", "A model"]
