from collections.abc import Iterable
from itertools import count

from ragjudge_core.datasets.limits import storable_text
from ragjudge_core.errors import UserError
from ragjudge_core.features.documents import index
from ragjudge_core.features.documents.reading import Unreadable, read
from ragjudge_core.features.documents.store import Library, LibraryStore
from ragjudge_core.records import RowNotice, RunFilter, Search, System
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.use_cases import checked_name, needs

MAX_CHARACTERS = 20_000_000
SHOWN_PROBLEMS = 10


class Libraries(Feature):
    def all(self) -> list[Library]:
        return LibraryStore(self._store.engine).all()

    def get(self, library_id: str) -> Library:
        return LibraryStore(self._store.engine).get(library_id)

    @needs("editor")
    def add(self, name: str, files: Iterable[tuple[str, bytes]]) -> tuple[Library, list[RowNotice]]:
        """Store documents as a library, or return the stored one with that name and content."""
        name = checked_name(name, "library")
        texts, problems = _read_all(files)
        if not texts:
            reasons = [problem.message for problem in problems[:SHOWN_PROBLEMS]]
            reasons = reasons or ["Add txt, Markdown, HTML, PDF or Word files."]
            raise UserError(" ".join([f"{name} has no document that can be read.", *reasons]))
        stored = LibraryStore(self._store.engine)
        for library in stored.all():
            if library.name == name and stored.documents(library.id) == texts:
                return library, problems
        return stored.add(name, self._person.name, texts), problems

    def caveat(self, search: Search) -> str:
        """Return a warning about searching documents that are not in English, or "" if none."""
        english = index.mostly_english(
            LibraryStore(self._store.engine).documents(search.library_id)
        )
        return "" if english else index.caveat(search, "The documents are")

    @needs("editor")
    def delete(self, library_id: str) -> None:
        def searches(system: System | None) -> bool:
            return bool(system and system.search and system.search.library_id == library_id)

        name = self.get(library_id).name
        for system in filter(searches, self._store.systems.all()):
            raise UserError(f"The system {system.name} uses {name}. Change or delete it first.")
        for system in filter(searches, self._store.systems.all(trashed=True)):
            raise UserError(
                f"The system {system.name} uses {name}, and can still be restored from the trash. "
                "Have an admin empty the trash first."
            )
        for run in self._store.runs.newest(wanted=RunFilter(every_project=True)):
            if run.status != "completed" and searches(run.system):
                raise UserError(f"The run {run.name} still needs {name}. Finish or delete it.")
        self._store.trash.put("library", library_id, name, self._person.name)


def _read_all(files: Iterable[tuple[str, bytes]]) -> tuple[list[tuple[str, str]], list[RowNotice]]:
    texts: dict[str, str] = {}
    problems = []
    characters = 0
    for given, data in files:
        name = storable_text(given)
        try:
            content = read(name, data)
        except Unreadable as error:
            problems.append(RowNotice(message=f"{name} was skipped: it {error}", blocking=True))
            continue
        if (characters := characters + len(content.text)) > MAX_CHARACTERS:
            raise UserError(
                f"With {name}, the documents pass the limit of {MAX_CHARACTERS:,} characters. "
                "Leave some out."
            )
        if content.scanned_pages:
            message = f"{name} has scanned pages, which were left out: {content.scanned_pages:,}."
            problems.append(RowNotice(message=f"{message} Put it through OCR to include them."))
        if texts.get(name) != content.text:
            names = (f"{name} ({n})" if n > 1 else name for n in count(1))
            texts[next(free for free in names if free not in texts)] = content.text
    return sorted(texts.items()), problems
