"""Stored documents, and the vectors of their passages."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa

from ragjudge_core.errors import NotFound
from ragjudge_core.records import Record
from ragjudge_core.store.database import read_records, write
from ragjudge_core.store.tables import new_id, now, owner_key, schema
from ragjudge_core.store.trash import kept

KEYS_AT_ONCE = 500


libraries = sa.Table(
    "libraries",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("created", sa.Text, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
)

documents = sa.Table(
    "documents",
    schema,
    owner_key("library_id", "libraries"),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
)

embeddings = sa.Table(
    "embeddings",
    schema,
    sa.Column("key", sa.Text, primary_key=True),  # A hash of the model and the text.
    sa.Column("vector", sa.LargeBinary, nullable=False),
)


class Library(Record):
    """A set of documents that were uploaded together. They never change."""

    id: str
    name: str
    documents: list[str]
    characters: int
    creator: str
    created: datetime


class LibraryStore:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def add(self, name: str, creator: str, texts: Sequence[tuple[str, str]]) -> Library:
        library = Library(
            id=new_id(),
            name=name,
            documents=[title for title, _ in texts],
            characters=sum(len(text) for _, text in texts),
            creator=creator,
            created=now(),
        )
        row = {"created": library.created.isoformat(), "body": library.model_dump_json()}
        rows = [{"position": n, "name": x, "text": text} for n, (x, text) in enumerate(texts)]
        with self._engine.begin() as db:
            db.execute(libraries.insert().values(id=library.id), row)
            db.execute(documents.insert().values(library_id=library.id), rows)
        return library

    def all(self) -> list[Library]:
        query = sa.select(libraries.c.body).where(kept("library", libraries.c.id))
        return read_records(self._engine, query.order_by(libraries.c.created.desc()), Library)

    def get(self, library_id: str) -> Library:
        query = sa.select(libraries.c.body).where(libraries.c.id == library_id)
        if not (found := read_records(self._engine, query, Library)):
            raise NotFound(f"The documents {library_id} are not there. They may have been deleted.")
        return found[0]

    def documents(self, library_id: str) -> list[tuple[str, str]]:
        """Give the name and the text of each document in a library."""
        self.get(library_id)
        query = sa.select(documents).where(documents.c.library_id == library_id)
        with self._engine.connect() as db:
            return [(row.name, row.text) for row in db.execute(query.order_by("position"))]

    def vectors(self, keys: Sequence[str]) -> dict[str, bytes]:
        """Give the vectors that are stored under these keys. Libraries share them."""
        found: dict[str, bytes] = {}
        with self._engine.connect() as db:
            for n in range(0, len(keys), KEYS_AT_ONCE):
                wanted = embeddings.c.key.in_(keys[n : n + KEYS_AT_ONCE])
                found |= {x.key: x.vector for x in db.execute(embeddings.select().where(wanted))}
        return found

    def add_vectors(self, vectors: dict[str, bytes]) -> None:
        # Another process may be embedding the same text.
        add = sa.text(
            "INSERT INTO embeddings (key, vector) VALUES (:key, :vector) ON CONFLICT DO NOTHING"
        )
        with self._engine.begin() as db:
            db.execute(add, [{"key": key, "vector": vector} for key, vector in vectors.items()])


def delete_library(engine: sa.Engine, library_id: str) -> None:
    write(engine, libraries.delete().where(libraries.c.id == library_id))
