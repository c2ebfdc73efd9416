from urllib.parse import urlsplit

from ragjudge_core.errors import Invalid, JudgeFailed, NotFound
from ragjudge_core.metrics import catalogue, scoring
from ragjudge_core.providers.presets import PRESETS
from ragjudge_core.records import EMBEDDED, Check, Connection, Judge, Sample, Score
from ragjudge_core.runs.judges import chat_model
from ragjudge_core.store import Store
from ragjudge_core.workspace.names import checked_name

PROBE = Sample(row=1, query="How many days are in a week?", answer="Seven.", reference="7 days")


class Connections:
    def __init__(self, store: Store) -> None:
        self._store = store

    def all(self) -> list[Connection]:
        return self._store.connections.all()

    def judges(self) -> list[Judge]:
        return [EMBEDDED, *(Judge(kind="llm", connection=saved) for saved in self.all())]

    def judge(self, name: str, base_url: str | None = None) -> Judge:
        """`embedded`, a saved connection's name, or PROVIDER:MODEL."""
        provider, _, model = name.partition(":")
        if known := [judge for judge in self.judges() if judge.name == name]:
            if base_url:
                raise Invalid({"base_url": "A base URL goes with a judge given as PROVIDER:MODEL."})
            return known[0]
        if provider not in PRESETS or not model:
            raise NotFound(
                f"There is no judge {name}. Use {', '.join(j.name for j in self.judges())}, "
                f"or PROVIDER:MODEL, where PROVIDER is one of {', '.join(PRESETS)}."
            )
        url = _checked_url(base_url or PRESETS[provider].base_url)
        connection = Connection(name=name, provider=provider, base_url=url, model=model)
        return Judge(kind="llm", connection=connection)

    def save(self, connection: Connection, key: str = "") -> Connection:
        """A blank key keeps the stored one, unless the address changes."""
        name = checked_name(connection.name, "connection")
        if name.casefold() in ("embedded", "code"):
            raise Invalid({"name": f"The name {name} is reserved. Choose another."})
        url = _checked_url(connection.base_url)
        if not (model := connection.model.strip()):
            raise Invalid({"model": "Name the model that should judge."})
        key = key.strip()
        if not (key.isascii() and key.isprintable()):
            raise Invalid({"key": "The key holds characters that no key has. Paste it again."})
        before = self._store.connections.get(connection.id)
        keep = not key and before is not None and before.base_url == url
        checked = connection.replace(name=name, base_url=url, model=model)
        return self._store.connections.save(checked, None if keep else key)

    def test(self, connection: Connection) -> Score:
        """Have the model judge one easy answer. It passes only if its verdict can be read."""
        metric = next(metric for metric in catalogue.built_in() if metric.name == "correctness")
        check = Check(metric=metric, judge=Judge(kind="llm", connection=connection))
        score = scoring.score(check, PROBE, chat_model(self._store, connection))
        if score.status == "failed":
            raise JudgeFailed(f"{score.rationale} It replied: {(score.reply or '')[:300]}")
        return score

    def delete(self, connection_id: str) -> None:
        self._store.connections.delete(connection_id)


def _checked_url(url: str) -> str:
    url = url.strip().rstrip("/").removesuffix("/chat/completions")
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not url.isprintable():
        raise Invalid({"base_url": "The base URL should look like http://localhost:8000/v1."})
    if parts.username or parts.password or parts.query:
        message = "The base URL is shown to others, so it cannot hold a password or a ?query."
        raise Invalid({"base_url": message})
    return url
