"""The passages that a trace's model was given."""

import json
import re
from typing import Any

from ragjudge_core.datasets import passages, paths
from ragjudge_core.datasets.column_names import field_of
from ragjudge_core.datasets.records import BadRow
from ragjudge_core.features.logs.spans import Span, is_printed_object, objects, topmost

_WRAPPERS = ("output", "outputs", "result", "results", "docs", "nodes", "data")
_SOURCES = ("sources", "source_nodes", "citations", "docs")
_PRINTED = re.compile(r"page_content=(['\"])(.*?)(?:\1 metadata=\{.*|\1)", re.DOTALL)
_NAMED_AS_RETRIEVER = re.compile(r"retriev(?!al.?(?:qa|chain))|(?:vector|similarity).?search", re.I)
_TITLES = "name title metadata.title metadata.file_name metadata.source"
# A document with only these keys was logged without its text.
_POINTERS = {
    "id",
    "index",
    "score",
    "relevance_score",
    "metadata",
    "name",
    "title",
    "source",
    "url",
}

Documents = list[dict[str, Any]]  # One that has no "text" only points to a document.


def retrieved(tops: list[Span], own: list[Span]) -> dict[str, Any]:
    """Give what retrievers found, or else the passages that `own` spans name, or tools' results."""
    steps = topmost(tops, lambda x: (x.kind == "retriever" and _recorded(x)) or _reranks(x))
    searched = any(span.kind == "retriever" for span in steps)
    if not searched:
        steps = topmost(tops, lambda x: _acts_as_retriever(x) or _reranks(x))
    found = _joined(steps)
    values = (x for span in own for side in ("output", "input") for x in span.find_all(side))
    named = (_texts(_documents(_named(paths.decoded(value)))) for value in values)
    # Applications name what they gave the model, but some name all that they found.
    first = _texts(found) if searched or any(map(_reranks, steps)) else []
    if texts := first or next((x for x in named if x), []) or _texts(found):
        return {"contexts": texts}
    if searched:
        ids = [str(x["id"]) for x in found if x.get("id") is not None]
        return {"retrieved_context_ids": ids or None} if found else {"contexts": []}
    return {"contexts": _texts(_joined(topmost(tops, lambda x: x.kind == "tool"))) or None}


def _texts(documents: Documents) -> Documents:
    return [x for x in documents if "text" in x]


def _recorded(span: Span) -> bool:
    """Tell whether the export holds the span's contents at all."""
    return any(span.find(side) is not None for side in ("documents", "output", "input"))


def _acts_as_retriever(span: Span) -> bool:
    named = span.kind == "step" and span.above and _NAMED_AS_RETRIEVER.search(span.name)
    return bool(named) and isinstance(_output(span), list)


def _reranks(span: Span) -> bool:
    named = span.kind == "step" and span.above and "rerank" in span.name.lower()
    if not (named or span.kind == "reranker") or span.error:
        return False
    if (kept := _output(span)) is None:  # Flat attributes have no way to write an empty list.
        return bool(_offered(span))
    return isinstance(kept, list) and not any(isinstance(x, int | float) for x in kept)


def _offered(reranker: Span) -> Documents:
    return _documents(
        paths.decoded(paths.get(reranker.record, "attributes.reranker.input_documents"))
    )


def _output(span: Span) -> Any:
    given = span.find("documents")
    return _unwrapped(span.find("output") if given is None else given)


def _joined(spans: list[Span]) -> Documents:
    """Give each span's passages once, with what a reranker kept in place of what it was offered."""
    batches: list[Documents] = []
    settled, reranked = 0, False  # A reranker is not offered what was kept for an earlier search.
    for span in sorted(spans, key=lambda x: (x.start, _reranks(x))):
        found = _documents(_output(span))
        if span.kind == "tool" and span.tool_name:
            found = [{"name": span.tool_name} | x for x in found]
        settled = len(batches) if reranked and not _reranks(span) else settled
        if reranked := _reranks(span):
            recent = [x for batch in batches[settled:] for x in batch]
            offered = _offered(span) or recent
            judged = set(map(_key, offered))
            batches[settled:] = [[x for x in recent if _key(x) not in judged]]
            found = [_pointed_to(x, offered) for x in found]
        batches.append(found)
    joined: Documents = []
    seen: set[str] = set()
    for batch in batches:
        joined += [x for x in batch if _key(x) not in seen]
        seen.update(map(_key, batch))
    return joined


def _key(document: dict[str, Any]) -> str:
    return str(document.get("text") or document.get("id"))


def _pointed_to(kept: dict[str, Any], offered: Documents) -> dict[str, Any]:
    """Give the whole document, where a reranker records only its id or its place."""
    for place, whole in () if "text" in kept else enumerate(offered):
        ids = (whole.get("name"), paths.get(whole, "metadata.id"))
        if kept.get("index") == place or ("id" in kept and kept["id"] in ids):
            return whole
    return kept


def _named(value: Any) -> Any:
    """Give the passages that an object holds under a name for them."""
    for key, x in value.items() if isinstance(value, dict) else ():
        # A "context" may also be an application's settings, and "sources" may be only titles.
        if field_of(key) == "contexts":
            if isinstance(x, list | str) and not is_printed_object(x):
                return x
        elif key in _SOURCES and any(map(_readable, objects(x))):
            return x
    return None


def _unwrapped(value: Any) -> Any:
    if not isinstance(value := paths.decoded(value), dict):
        return value
    if (named := _named(value)) is not None:
        return paths.decoded(named)
    if key := next((x for x in _WRAPPERS if value.get(x) is not None), None):
        return _unwrapped(value[key])
    lists = [x for x in value.values() if any(map(_readable, objects(x)))]
    return lists[0] if len(lists) == 1 and "content" not in value else value


def _documents(value: Any) -> Documents:
    if isinstance(value, list):
        # A search may pair each document with its score.
        return [x for item in value if not isinstance(item, float) for x in _documents(item)]
    if value in (None, {}):
        return []
    found = _readable(value)
    return [{"text": json.dumps(value, ensure_ascii=False)}] if found is None else found


def _readable(item: Any) -> Documents | None:
    """Read one document, or give None if the item is something else."""
    if isinstance(item, str) and (printed := _PRINTED.fullmatch(item)):
        item = printed[2]
    if isinstance(item, dict):
        keys = ("document", "node", "kwargs", "payload")
        item = next((item[x] for x in keys if isinstance(item.get(x), dict)), item)
        item = {key.removeprefix("document."): x for key, x in item.items() if x not in (None, "")}
        if item.keys() <= _POINTERS:
            return [item]
        if "metadata" in item:
            item["metadata"] = paths.decoded(item["metadata"])
        if isinstance(title := paths.first(item, _TITLES), str):
            item["name"] = title
    try:
        found = passages.from_json([item])
    except BadRow:
        return None
    return [x.model_dump(exclude_defaults=True) for x in found if x.text.strip()]
