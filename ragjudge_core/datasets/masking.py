"""Putting placeholders, such as <email-1>, in place of customers' details. See docs/privacy.md."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import count
from typing import Any

import regex

from ragjudge_core.datasets.columns import find
from ragjudge_core.datasets.personal_data import Detail, details_in
from ragjudge_core.errors import Invalid, UserError
from ragjudge_core.records import Output, Passage, ReadOptions, Sample
from ragjudge_core.records.base import with_texts
from ragjudge_core.records.datasets import PLACEHOLDER
from ragjudge_core.records.systems import SYSTEM_FIELDS

PATTERN_SECONDS = 1
COMPANIES_HAVE = ("email", "phone", "iban")
# An address at one of these is a person's, whatever text it stands in.
WEBMAIL = re.compile(
    r"@(gmail|googlemail|yahoo|outlook|hotmail|icloud|aol|proton|protonmail|docomo|ezweb|softbank)\."
)
COMPANY_MAILBOX = re.compile(r"(support|help|info|contact|billing|sales|service|returns|care)@")
# A government's address, or a number that is free to call.
OFFICIAL = re.compile(
    r"\.(gov|gov\.\w\w|go\.jp|lg\.jp)$|^(1\W*)?\(?8(00|33|44|55|66|77|88)\W|^0120"
)
NOT_TEXT = {"time", "feedback", "model", "context_ids", "reference_context_ids"}
SCANNED_APART = {"query", "contexts", *NOT_TEXT}
TITLES = {
    "email": "email address",
    "phone": "phone number",
    "card": "card number",
    "iban": "IBAN",
    "id": "national ID number",
    "key": "API key",
    "pattern": "match of your patterns",
}
_USUAL = ReadOptions()


class Masker:
    """A masker of one file's rows. It remembers the details of each conversation."""

    def __init__(self, options: ReadOptions = _USUAL) -> None:
        self._patterns = list(map(_compiled, options.mask_patterns))
        self._required = options.mask_columns
        self._columns = options.mask_columns + options.mask_if_there
        self._conversations: dict[str, Mask] = {}
        self.counts: Counter[str] = Counter()  # Of different values, by kind.

    def each(self, samples: Iterable[Sample], columns: Collection[str] = ()) -> Iterator[Sample]:
        """Mask the rows. `columns` are the file's, which may be blank in every row."""
        lacking = {name for name in self._required if not find(name, columns)}
        for sample in samples:
            lacking = {name for name in lacking if not find(name, sample.columns)}
            yield self.sample(sample)
        if lacking:
            raise UserError(
                f'No row has a column "{min(lacking)}" to mask. Name one that is kept as text.'
            )

    def sample(self, sample: Sample) -> Sample:
        mask = self.mask_for(sample)
        return mask.sample(sample) if mask else sample

    def mask_for(self, sample: Sample) -> "Mask | None":
        """Learn a row's details. Most rows have none, and need no mask."""
        mask = self._conversations.get(sample.conversation or "")
        if not (mask or self._patterns or self._columns or _has_details(sample)):
            return None
        mask = mask or Mask(self._patterns, self.counts)
        for name in self._columns:
            if column := find(name, sample.columns):
                mask.add_named(column, sample.columns[column])
        mask.learn(sample)
        if sample.conversation:
            self._conversations[sample.conversation] = mask
        return mask

    @property
    def summary(self) -> str:
        kinds = (f"{TITLES.get(x, f'“{x}”')} ({n:,})" for x, n in self.counts.most_common())
        return f"Masked: {', '.join(kinds)}." if self.counts else ""


class Mask:
    """The details of one conversation, each with its placeholder."""

    def __init__(self, patterns: list[regex.Pattern[str]], counts: Counter[str]) -> None:
        self._patterns, self._counts = patterns, counts
        self._named: dict[tuple[str, str], re.Pattern[str]] = {}
        self._known: dict[tuple[str, str], str | None] = {}  # None is a company's, and stays.
        self._taken: set[str] = set()
        self._numbers: dict[str, Iterator[int]] = {}

    def add_named(self, column: str, cell: str) -> None:
        """Mask a column's value wherever it stands, and each capitalised or Japanese word of it."""
        if words := list(map(re.escape, cell.split())):
            parts = [word for word in words if len(word) > 1 and not word.islower()]
            parts = [word for word in parts if word.isalpha()]
            either = "|".join(["(?i:" + r"\s*".join(words) + ")", *parts])
            kind = re.sub(r"\W+", "_", column.lower())[:40]
            pattern = rf"(?:(?<![A-Za-z0-9])|(?<=\\n))(?:{either})(?![A-Za-z0-9])"
            self._named[kind, " ".join(cell.casefold().split())] = re.compile(pattern)

    def learn(self, sample: Sample) -> None:
        """Number what the customer said first, so that the answers do not change the questions."""
        asked = [*(turn.query for turn in sample.history), sample.query]
        passages = [*(sample.contexts or ()), *(sample.reference_contexts or ())]
        passages += [passage for each in sample.citations or () for passage in each.passages]
        public = {
            (each.kind, each.value)
            for passage in passages
            for each in details_in(passage.text, "text")
            if _is_public(each, passage)
        }
        self._known = dict.fromkeys(x for x in public if COMPANY_MAILBOX.match(x[1])) | self._known
        self._taken.update(*map(PLACEHOLDER.findall, asked))
        for question in asked:
            self.text(question, "query")
        # The passages of earlier turns are not at hand, to show whose their answers' details are.
        public |= {
            (each.kind, each.value)
            for answer in (turn.answer or "" for turn in sample.history)
            for each in details_in(answer, "answer")
            if OFFICIAL.search(answer[each.start : each.end])
        }
        self._known = dict.fromkeys(public) | self._known
        self._taken.update(PLACEHOLDER.findall(sample.model_dump_json()))

    def sample(self, sample: Sample) -> Sample:
        names = {x: pseudonym(getattr(sample, x) or "") or None for x in ("id", "conversation")}
        fields = sample.model_dump(exclude_defaults=True)
        texts = {name: fields[name] for name in fields if name not in {*NOT_TEXT, *names}}
        return Sample.model_validate(fields | self._value(texts, "") | names)

    def _value(self, value: Any, key: str, is_argument: bool = False) -> Any:
        """Mask a dump. In a call's arguments, a number or a key may be a detail too."""
        if isinstance(value, dict):
            return {
                self.text(name) if is_argument else name: self._value(
                    each, name, is_argument or name == "arguments"
                )
                for name, each in value.items()
            }
        if isinstance(value, list):
            return [self._value(each, key, is_argument) for each in value]
        if not is_argument:
            # A result is also a passage, and must be masked as that is.
            label = "text" if key in ("result", "error") else key
            return self.text(value, label) if isinstance(value, str) else value
        text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
        # Bare digits are a phone's under any key, if the conversation has shown them to be.
        known = any((x.kind, x.value) in self._known for x in details_in(text, "phone"))
        return value if (masked := self.text(text, "phone" if known else key)) == text else masked

    def text(self, text: str, label: str = "") -> str:
        own = [
            Detail(*found.span(), kind, value)
            for (kind, value), pattern in self._named.items()
            for found in pattern.finditer(text)
        ]
        own += [detail for pattern in self._patterns for detail in _matches(pattern, text)]
        if not (details := [*details_in(text, label), *own]):
            return text
        done = [Detail(*found.span(), "", "") for found in PLACEHOLDER.finditer(text)]
        parts, at = [], 0
        for each in sorted(done + details, key=lambda x: (x.start, -x.end)):
            if each.start >= at:
                placeholder = each.kind and self._placeholder(each.kind, each.value)
                parts += [text[at : each.start], placeholder or text[each.start : each.end]]
                at = each.end
        return "".join([*parts, text[at:]])

    def _placeholder(self, kind: str, value: str) -> str | None:
        if (kind, value) not in self._known:
            names = (f"<{kind}-{n}>" for n in self._numbers.setdefault(kind, count(1)))
            self._known[kind, value] = next(name for name in names if name not in self._taken)
            self._counts[kind] += 1
        return self._known[kind, value]


def masked_output(output: Output, sample: Sample, options: ReadOptions) -> Output:
    """Mask what a system said. If it was asked as typed, keep a masked question to show."""
    said = output.into(sample)
    mask = Masker(options).mask_for(said) or Mask([], Counter())
    shown = mask.sample(said)
    fields = {field: getattr(shown, field) for field in SYSTEM_FIELDS}
    fields |= with_texts(output.model_dump(include={"reason", "reply"}), mask.text)
    if output.history:
        fields["history"] = shown.history[-len(output.history) :]
    if (output := output.replace(**fields)).into(sample) == shown:
        return output
    return output.replace(asked=shown.replace(**dict.fromkeys(SYSTEM_FIELDS)))


def pseudonym(name: str) -> str:
    """Mask a row's or a conversation's id in a way that keeps different ones apart."""
    found = details_in(name)
    digest = hashlib.sha256(name.encode()).hexdigest()[:12] if found else ""
    return f"{found[0].kind}-{digest}" if found else name


def _has_details(sample: Sample) -> bool:
    if sample.tool_calls or sample.expected_tool_calls:  # Their numbers need a closer look.
        return True
    rest = sample.model_dump_json(exclude=SCANNED_APART, exclude_none=True)
    if details_in(sample.query, "query") or details_in(rest):
        return True
    for passage in sample.contexts or ():
        found = details_in(passage.text, "text")
        if found and not all(_is_public(each, passage) for each in found):
            return True
        if (passage.name or passage.metadata) and details_in(f"{passage.name} {passage.metadata}"):
            return True
    return False


def _is_public(detail: Detail, passage: Passage) -> bool:
    """A record, such as a tool's result, is about a customer. Prose is the company's own."""
    is_record = passage.text.lstrip().startswith(("{", "[{"))
    return detail.kind in COMPANIES_HAVE and not (is_record or WEBMAIL.search(detail.value))


def _compiled(pattern: str) -> regex.Pattern[str]:
    try:
        return regex.compile(pattern)
    except (regex.error, ValueError, OverflowError, RecursionError) as error:
        raise Invalid({"mask_patterns": f"{pattern} is no regular expression: {error}."}) from None


def _matches(pattern: regex.Pattern[str], text: str) -> list[Detail]:
    try:
        found = pattern.finditer(text, timeout=PATTERN_SECONDS)
        return [Detail(*each.span(), "pattern", each[0]) for each in found if each[0]]
    except TimeoutError:
        raise UserError(f"The pattern {pattern.pattern} is too slow. Make it simpler.") from None
