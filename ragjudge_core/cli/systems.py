"""The system that a command's options describe."""

from collections.abc import Mapping
from pathlib import Path

from ragjudge_core.cli import console, files
from ragjudge_core.errors import UserError
from ragjudge_core.records import Generator, Search, System
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.systems import require_sound


def chosen(
    workspace: Workspace,
    saved: str | None,
    documents: Path | None,
    search: Mapping[str, object],
    generator: tuple[str | None, str | None],
) -> System | None:
    """`generator` is a model's name and its base URL."""
    search = {option: value for option, value in search.items() if value is not None}
    if search and not documents:
        raise UserError("The search options go with --documents.")
    if saved:
        if documents or generator[0]:
            raise UserError("--system goes with neither --documents nor --generator.")
        return workspace.systems.get(saved)
    system = None
    if name := generator[0]:
        if not (connection := workspace.connections.judge(name, generator[1]).connection):
            raise UserError("--generator needs an LLM: a saved connection, or PROVIDER:MODEL.")
        system = System(name=name, kind="model", generator=Generator(connection=connection))
    if documents:
        if isinstance(size := search.get("chunk_size"), int):
            search.setdefault("overlap", size // 8)
        settings = Search.model_validate(search | {"library_id": ""})
        system = System(
            name=f"Search of {documents.resolve().name}",
            kind="documents",
            search=settings,
            generator=system and system.generator,
        )
        require_sound(system)
        library = files.library(workspace, documents)
        settings = settings.replace(library_id=library.id)
        if caveat := workspace.libraries.caveat(settings):
            console.tell(caveat)
        return system.replace(search=settings)
    return system
