"""A team's own RAG service: the request that it is sent, and the reading of its reply."""

import json
import re
from collections.abc import Mapping
from typing import Any, NoReturn
from urllib.parse import parse_qsl

import jmespath
from jmespath.exceptions import JMESPathError
from pydantic import JsonValue

from ragjudge_core.datasets.passages import content_text, from_json
from ragjudge_core.datasets.records import BadRow
from ragjudge_core.errors import Invalid
from ragjudge_core.features.remote_systems.remote import TRIVIAL_QUESTION, BadReply, Remote
from ragjudge_core.providers.addresses import refusal_of, web_address
from ragjudge_core.providers.embedded.catalog import Progress
from ragjudge_core.providers.pacing import CallPolicy
from ragjudge_core.providers.prompts import Exchange
from ragjudge_core.records import Citation, Output, Passage, Sample, Service, System
from ragjudge_core.records.long_histories import transcript
from ragjudge_core.records.systems import as_text
from ragjudge_core.store import Store
from ragjudge_core.systems import Answerer

HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
OWN_HEADERS = ("content-length", "transfer-encoding", "accept-encoding")
SECRET_HEADER = re.compile(r"key|token|secret|password|auth|cookie", re.I)
SECRET_IN_QUERY = re.compile(r"(?:^|[_-]|api)(?:key|token|secret|password)$|^(?:sig|code)$", re.I)
VARIABLES = ("prompt", "chat_history")
VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
STRING_OR_VARIABLE = re.compile(rf'"(?:[^"\\]|\\.)*+"?|{VARIABLE.pattern}', re.DOTALL)
NUMBER = re.compile(r"\[?(\d{1,9})\]?")
LISTS = (
    *("passages", "sources", "references", "retrievedReferences", "documents", "document_ids"),
    *("indexes", "indices"),
)
PARTS = ("text", "claim", "sentence", "textResponsePart")
NAMES = ("id", "document_id", "doc_id", "chunk_id", "name", "title", "source", "url")
PLACES = ("index", "document_index", "passage_index")


class ServiceAnswerer(Remote):
    credentials = "its headers on the Systems page"
    advice = "Check its address, and that it is running. If it is only slow, raise its time-out."

    def __init__(self, system: System, secrets: dict[str, str], policy: CallPolicy) -> None:
        assert system.service
        super().__init__(system, system.service.url, policy)
        self.secret_headers = list(map(str.lower, secrets))
        self._service = system.service
        self._body = parsed(self._service.body)
        self._trivial = filled(self._body, Sample(row=1, query=TRIVIAL_QUESTION), system.variables)
        self._given = self._service.headers | secrets

    def _headers(self, url: str, content: bytes) -> dict[str, str]:
        return {name.lower(): value.strip() for name, value in self._given.items()}

    def _output(self, sample: Sample, previous: Output | None, exchange: Exchange[Any]) -> Output:
        service, answer, passages, cited = self._service, None, None, None
        request = filled(self._body, sample, self._system.variables)
        body = self._post(service.url, request, self._trivial, exchange)
        if "answer" in self._system.supplies:
            answer = _text(_value_at(service.answer_path, body, "answer"))
        if "contexts" in self._system.supplies:
            try:
                passages = from_json(_value_at(service.passages_path, body, "passages"))
            except BadRow:
                raise BadReply(
                    f"A passage at {service.passages_path} has no text. Point the path at the "
                    "texts, as in sources[].excerpt."
                ) from None
        if "citations" in self._system.supplies:
            found = _value_at(service.citations_path, body, "citations")
            cited = citations(found, answer or "", passages or [], service.first_number)
        return Output(answer=answer, contexts=passages, citations=cited)


def _value_at(path: str, body: Any, what: str) -> Any:
    try:
        found = jmespath.search(path, body)
    except (JMESPathError, TypeError, ValueError):
        raise BadReply(f"The path of the {what}, {path}, does not fit this reply.") from None
    if found is None:
        raise BadReply(f"The reply has no {what} at {path}. Check that path against the reply.")
    return found


def _text(found: Any) -> str:
    if isinstance(found, list) and found and all(isinstance(part, str) for part in found):
        return "\n".join(found)
    if isinstance(found, list | dict):
        raise BadReply("The path of the answer leads to a list or object. Point it at the text.")
    return str(found)


def answerer(store: Store, system: System, policy: CallPolicy, progress: Progress) -> Answerer:
    saved = system.replace(id=system.id or system.variant_of)
    return ServiceAnswerer(system, store.systems.secret_headers(saved), policy)


def problems(system: System) -> dict[str, str]:
    if not (service := system.service):
        return {}
    found = {
        "url": _url_problem(service.url),
        "headers": _headers_problem(service),
        "paths": _paths_problem(service),
    }
    if unset := [name for name in own_variables(service.body) if name not in system.variables]:
        found["body"] = f"The body has the variable {unset[0]}. Give it a default, or remove it."
    try:
        parsed(service.body)
    except Invalid as error:
        found |= error.problems
    return {field: problem for field, problem in found.items() if problem}


def exposed_headers(service: Service) -> list[str]:
    """List the plain headers whose names suggest that they hold a secret."""
    return list(filter(SECRET_HEADER.search, service.headers))


def _url_problem(text: str) -> str:
    if not (url := web_address(text)):
        return "The URL should look like http://localhost:8000/ask."
    names = (name for name, _ in parse_qsl(url.query, keep_blank_values=True))
    if url.username or url.password or any(map(SECRET_IN_QUERY.search, names)):
        return "The URL is shown to others, so put its password or key in a secret header."
    return refusal_of(str(url.hostname))


def _headers_problem(service: Service) -> str:
    names = [name.lower() for name in (*service.headers, *service.secret_headers)]
    for name in names:
        if not HEADER_NAME.fullmatch(name):  # Not quoted, since a secret may be pasted with it.
            return "A header's name is one word, such as X-Api-Key, with no colon or space."
        if name in OWN_HEADERS:
            return f"ragjudge sets the header {name} itself. Remove it."
        if names.count(name) > 1:
            return f"The header {name} is given twice. Remove one."
    if "authorization" in map(str.lower, service.headers):
        return "Headers are shown to others, so make Authorization a secret one."
    for name, value in service.headers.items():
        if not (value.isascii() and value.isprintable()):
            return f"The value of {name} can hold only ASCII characters, on one line."
    return ""


def _paths_problem(service: Service) -> str:
    if not service.answer_path and not service.passages_path:
        return "Give the path of the answer, of the passages, or of both."
    if service.citations_path and not service.answer_path:
        return "Citations need the path of the answer too."
    for path in filter(None, (service.answer_path, service.passages_path, service.citations_path)):
        try:
            jmespath.compile(path)
        except (JMESPathError, RecursionError):
            return f"{path} is not JMESPath. A path looks like data.answer or sources[].text."
    return ""


def parsed(template: str) -> Any:
    """Parse the body before it is filled, so that a question stays text whatever it holds."""
    quoted = STRING_OR_VARIABLE.sub(lambda at: f'"{{{{{at[1]}}}}}"' if at[1] else at[0], template)
    try:
        body = json.loads(quoted)
    except json.JSONDecodeError as error:
        _refuse(f"The body is not valid JSON on line {error.lineno}: {error.msg}.")
    except (ValueError, RecursionError):
        _refuse("The body is nested too deeply, or has a number with too many digits.")
    if "prompt" not in VARIABLE.findall(template):
        _refuse("Put {{prompt}} in the body, where the question goes.")
    return body


def own_variables(template: str) -> list[str]:
    """List the body's variables that are settings, and so need a default."""
    return [name for name in dict.fromkeys(VARIABLE.findall(template)) if name not in VARIABLES]


def filled(body: Any, sample: Sample, variables: Mapping[str, JsonValue]) -> Any:
    """Fill the body. A variable by itself keeps its JSON type, and among other text it is text."""
    if isinstance(body, dict):
        return {key: filled(value, sample, variables) for key, value in body.items()}
    if isinstance(body, list):
        return [filled(value, sample, variables) for value in body]
    if not isinstance(body, str):
        return body
    said = [
        {"role": role, "content": text}
        for turn in sample.history
        for role, text in (("user", turn.query), ("assistant", turn.answer))
        if text is not None
    ]
    values = {**variables, "prompt": sample.query, "chat_history": said}
    if alone := VARIABLE.fullmatch(body):
        return values[alone[1]]
    values["chat_history"] = transcript(sample.history)
    return VARIABLE.sub(lambda name: as_text(values[name[1]]), body)


def _refuse(message: str) -> NoReturn:
    raise Invalid({"body": message}) from None


def citations(found: Any, answer: str, passages: list[Passage], first: int) -> list[Citation]:
    """Read citations, numbered from `first`. One that names no part covers the whole answer."""
    parts, whole = [], []
    for item in found if isinstance(found, list) else [found]:
        lists = [item[key] for key in LISTS if key in item] if isinstance(item, dict) else []
        if not lists:
            whole += _cited(item, passages, first)
            continue
        said = item.get("generatedResponsePart")
        said = said if isinstance(said, dict) else item
        text = next(filter(None, (content_text(said.get(key)) for key in PARTS)), answer)
        parts.append(Citation(text=text, passages=_cited(lists[0], passages, first)))
    return [*parts, Citation(text=answer, passages=whole)] if whole else parts


def _cited(mark: Any, passages: list[Passage], first: int) -> list[Passage]:
    if mark is None:
        return []
    if isinstance(mark, list):
        return [passage for each in mark for passage in _cited(each, passages, first)]
    if isinstance(mark, dict):
        try:
            return from_json(mark)
        except BadRow:
            if places := [mark[key] for key in PLACES if key in mark]:
                return _numbered(places[0], passages, first)
            mark = next((mark[key] for key in NAMES if key in mark), None)
    named = [passage for passage in passages if str(mark) in _names(passage)]
    return named or _numbered(mark, passages, first)


def _names(passage: Passage) -> list[str]:
    names = (passage.name, passage.text, *(passage.metadata.get(key) for key in NAMES))
    return [str(name) for name in names if name is not None]


def _numbered(mark: Any, passages: list[Passage], first: int) -> list[Passage]:
    number = NUMBER.fullmatch(str(mark))
    if number and 0 <= int(number[1]) - first < len(passages):
        return [passages[int(number[1]) - first]]
    raise BadReply(
        f"A citation is none of the {len(passages)} passages, by name or by number counting from "
        f"{first}. Check the paths, and the number of the first passage."
    )
