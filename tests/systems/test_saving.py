import pytest

from ragjudge_core.errors import Conflict
from ragjudge_core.features.remote_systems.service import exposed_headers
from ragjudge_core.records import Generator, Service, System


@pytest.mark.usefixtures("either_database")
def test_edit_of_an_older_version_is_refused(workspace, rag):
    opened = workspace.systems.save(rag.system(secret_headers=[]))
    theirs = workspace.systems.save(opened.replace(name="Theirs"))
    with pytest.raises(Conflict, match="nothing was saved"):
        workspace.systems.save(opened.replace(name="Mine"))
    assert workspace.systems.all() == [theirs]
    workspace.systems.delete(theirs.id)
    with pytest.raises(Conflict, match="deleted meanwhile"):
        workspace.systems.save(theirs)


def test_system_follows_its_connections_model(workspace, llm, stand_in):
    generator = Generator(connection=llm.connection)
    workspace.systems.save(System(name="Bot", kind="model", generator=generator))
    workspace.store.connections.save(llm.connection.replace(model="newer"), None)
    system = workspace.systems.get("Bot")
    workspace.systems.test(system, "Hello?", print)
    assert (system.title, stand_in.requests[-1].body["model"]) == ("Bot (newer)", "newer")


def test_plain_header_that_looks_secret_is_pointed_out():
    service = Service(url="", headers={"X-Team": "a", "X-Api-Key": "b"})
    assert exposed_headers(service) == ["X-Api-Key"]
