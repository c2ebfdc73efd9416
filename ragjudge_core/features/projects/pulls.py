"""The spans of a period, fetched from Phoenix or Langfuse with people's feedback."""

import re
import time
from base64 import b64encode
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal
from urllib.parse import quote, urlencode

from ragjudge_core.datasets import paths
from ragjudge_core.datasets.limits import LimitExceeded, storable, valid_text
from ragjudge_core.errors import Invalid, JudgeUnavailable, UserError
from ragjudge_core.features.projects.otlp import Part
from ragjudge_core.providers import addresses, http
from ragjudge_core.records import Record

PAGE = 1000  # The most spans that either server gives at once.
IDS_AT_ONCE = 100  # They go in the address, which proxies cut off at 8 KB.
MAX_MEGABYTES = 20
TRIES = 5
LONGEST_WAIT = 120
# What follows the server's own address in that of a page, or of its collector.
_PASTED = re.compile(r"/(?:projects?|api/public|v1)(?:/.*)?$")

Item = dict[str, Any]


class Server(Record):
    kind: Literal["phoenix", "langfuse"]
    url: str
    project: str = ""  # Phoenix's project name.
    public_key: str = ""  # Langfuse's.


def checked(server: Server) -> Server:
    if not (parts := addresses.web_address(server.url.strip())):
        raise Invalid({"url": "The address should look like https://traces.example.com."})
    if parts.username or parts.password:
        raise Invalid({"url": "The address is shown to others, so it cannot hold a password."})
    if message := addresses.refusal_of(str(parts.hostname)):
        raise Invalid({"url": message})
    url = f"{parts.scheme}://{parts.netloc}{_PASTED.sub('', parts.path).rstrip('/')}"
    if server.kind == "phoenix":
        if set("/?#") & set(server.project):
            message = "Phoenix cannot look up a name with /, ? or #. Give the project's id instead."
            raise Invalid({"project": message})
        return Server(kind="phoenix", url=url, project=server.project.strip() or "default")
    public_key = server.public_key.strip()
    if not public_key or public_key.startswith("sk-"):
        raise Invalid({"public_key": "Give Langfuse's public key, which starts with pk-lf-."})
    return Server(kind="langfuse", url=url, public_key=public_key)


def pages(
    server: Server,
    key: str,
    since: datetime,
    until: datetime,
    wait: Callable[[float], object] = time.sleep,
) -> Iterator[list[Part]]:
    """Give the spans that started from `since` and before `until`, a page at a time."""
    if not (key := key.strip()).isascii() or not key.isprintable():
        raise UserError("The key has a character that no key has. Paste it again.")
    fetch = _from_phoenix if server.kind == "phoenix" else _from_langfuse
    for page in fetch(_Api(server, key, wait), since.isoformat(), until.isoformat()):
        traces = defaultdict(list)
        for span in page:
            if trace := _trace(span):
                traces[trace].append(span)
        yield [Part(trace, any(map(_is_root, spans)), spans) for trace, spans in traces.items()]


def _trace(span: Item) -> str:
    return str(paths.first(span, "context.trace_id traceId") or "")


def _is_root(span: Item) -> bool:
    parent = span.get("parent_id") or span.get("parentObservationId")
    return not parent or bool(span.get("isRootObservation"))


def _from_phoenix(api: "_Api", since: str, until: str) -> Iterator[list[Item]]:
    path = f"/v1/projects/{quote(api.server.project, safe='')}"
    for page in api.listed(f"{path}/spans", PAGE, start_time=since, end_time=until):
        for level, spans in (("span", page), ("trace", list(filter(_is_root, page)))):
            by_id = {str(paths.get(span, f"context.{level}_id")): span for span in spans}
            for ids in _batches(list(by_id)):
                asked = {f"{level}_ids": ids}
                for marks in api.listed(f"{path}/{level}_annotations", PAGE, **asked):
                    for mark in marks:
                        if span := by_id.get(str(mark.get(f"{level}_id"))):
                            span.setdefault("annotations", []).append(mark)
        yield page


def _from_langfuse(api: "_Api", since: str, until: str) -> Iterator[list[Item]]:
    asked = {"fields": "core,basic,io", "fromStartTime": since, "toStartTime": until}
    for page in api.listed("/api/public/v2/observations", PAGE, **asked):
        roots = {_trace(span): span for span in page if _is_root(span)}
        for ids in _batches(list(filter(None, roots))):
            wanted = {"fields": "subject", "source": "API,ANNOTATION", "traceId": ",".join(ids)}
            for scores in api.listed("/api/public/v3/scores", 100, **wanted):
                for score in scores:
                    if root := roots.get(str(paths.first(score, "subject.traceId subject.id"))):
                        root.setdefault("scores", []).append(score)
        yield page


def _batches(ids: list[str]) -> list[list[str]]:
    return [ids[start : start + IDS_AT_ONCE] for start in range(0, len(ids), IDS_AT_ONCE)]


@dataclass
class _Api:
    server: Server
    key: str = field(repr=False)
    wait: Callable[[float], object]

    def listed(self, path: str, limit: int, **query: Any) -> Iterator[list[Item]]:
        """Give each page of a list. One may be empty though more follow."""
        cursors = set()
        while True:
            try:
                body = self._get(f"{path}?{urlencode(query | {'limit': limit}, doseq=True)}")
            except http.ReplyTooLarge:
                if not (limit := limit // 4):
                    raise self._failure(
                        f"has a span of over {MAX_MEGABYTES} MB. Delete it."
                    ) from None
                continue
            items = body.get("data") if isinstance(body, dict) else None
            if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
                raise self._failure("did not answer with a list. Check the address.")
            try:
                yield [storable(item, text=valid_text) for item in items]
            except LimitExceeded as error:
                raise self._failure(f"has a span that {error}") from None
            if not (cursor := str(paths.first(body, "next_cursor meta.cursor") or "")):
                return
            if cursor in cursors:
                raise self._failure("gives the same page again. Check any cache in front of it.")
            cursors.add(cursor)
            query["cursor"] = cursor

    def _get(self, path: str) -> Any:
        for tried in range(1, TRIES + 1):
            try:
                return self._get_once(self.server.url + path)
            except http.Transient as fault:
                said, seconds = str(fault), fault.seconds or 2**tried
                if tried == TRIES or fault.slow or seconds > LONGEST_WAIT:
                    break
                self.wait(seconds)
        raise self._failure(f"is busy or out of reach {said}. Check that it is running.")

    def _get_once(self, url: str) -> Any:
        is_phoenix = self.server.kind == "phoenix"
        pair = b64encode(f"{self.server.public_key}:{self.key}".encode()).decode()
        token = f"Bearer {self.key}" if is_phoenix else f"Basic {pair}"
        headers = {"authorization": token} if self.key else {}
        try:
            response = http.post(url, headers, b"", 60, method="GET", megabytes=MAX_MEGABYTES)
        except JudgeUnavailable as error:
            raise UserError(str(error).replace(url, self.server.url)) from None
        # The server's own words are left out, as they may repeat the key.
        status, said = response.status, f"(HTTP {response.status})"
        if status == 413:
            raise http.ReplyTooLarge("", MAX_MEGABYTES)
        if fault := http.passing_fault(status, said, http.retry_after(response.headers)):
            raise fault
        if status in (401, 403):
            keys = "the API key" if is_phoenix else "both keys, and the region in the address"
            raise self._failure(f"denied access {said}. Check {keys}.")
        if status != 200:
            names = "the project's name" if is_phoenix else "that its version has the v2 API"
            raise self._failure(f"refused the request {said}. Check the address, and {names}.")
        return response.body

    def _failure(self, what: str) -> UserError:
        return UserError(f"{self.server.kind.title()} at {self.server.url} {what}")
