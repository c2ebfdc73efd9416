"""Finding personal details in a text. See docs/privacy.md.

Every pattern is bounded, and those for numbers are tried only beside a long run of digits.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from string import ascii_letters, digits
from typing import NamedTuple

import regex
from stdnum import get_cc_module, iban, luhn

REACH = 24  # How far an IBAN's letters can lie from its run of digits.
LABEL_REACH = 40
# A number with no country code is taken for a phone's by its form alone only in these.
PHONE_REGIONS = ("US", "JP", "GB")

_WIDE = re.compile("[\uff01-\uff5e\u3000\u00a0\u2010-\u2015\u2212]|\u30fc(?=\\d)")
# Most texts have no long number or long word, which bytes show far sooner than a pattern does.
_AS_ZERO = bytes.maketrans(digits.encode(), b"0" * len(digits))
_AS_A = bytes.maketrans(f"{ascii_letters}{digits}_-".encode(), b"a" * 64)
_DIGITS = re.compile(r"[0-9](?:[ ().-]{0,2}[0-9]){8,}+")
_MAILBOX = regex.compile(r"(?r)[A-Za-z0-9_][A-Za-z0-9_.%+'-]*")  # It is read from the @ backwards.
_HOST = re.compile(r"@(?:[a-z0-9-]{1,63}\.){1,6}(?!png|jpg|svg)[a-z]{2,24}\b", re.ASCII | re.I)
_KEY = re.compile(
    r"""(?<![\w-])(?:
        (?:sk-|[sr]k_(?:live|test)_|gh[pos]_|github_pat_|xox[abprs]-|AIza|hf_|glpat-)[\w-]{16,300}
        | A[KS]IA[A-Z0-9]{16}\b
        | eyJ[\w-]{8,2000}\.eyJ[\w-]{8,4000}\.[\w-]{8,1000}
        | (?i:bearer|api[ _-]?(?:key|キー)|secret[ _](?:access[ _])?key)(?:\W{0,4}is)?\W{1,4}
          (?P<value>\w[\w/+-]{19,300})
    )""",
    re.ASCII | re.VERBOSE,
)
_PHONE_WORD = re.compile(
    r"phone|\btel|mobile|\bcell|\bcall|\btext|\breach|fax|whatsapp|電話|携帯|連絡", re.IGNORECASE
)
_ID_WORD = re.compile(
    r"(?<![a-z])(?:ssn|sin|nhs|bsn|cpf|tfn|nir|pesel|aadhaar|steuer|social|national|tax|my.?number)"
    "|マイナンバー|個人番号",
    re.IGNORECASE,
)
_ORDER_LABEL = re.compile(
    r"(?:order|invoice|tracking|ticket|reference|booking|serial|isbn|sku|注文|請求書|追跡|伝票|予約)"
    r"(?:[\W_]{0,2}(?:number|no|id|code|番号))?(?:\W{0,2}(?:is|was|は|が))?\W{0,4}$",
    re.IGNORECASE,
)
# By a number's count of digits, the countries' ids with a check digit that it may be.
_PLAIN_IDS = {
    9: ("us.ssn", "ca.sin", "nl.bsn", "au.tfn"),
    10: ("gb.nhs",),
    11: ("br.cpf", "de.idnr", "pl.pesel"),
    12: ("jp.in_", "in.aadhaar"),
    15: ("fr.nir",),
}
# These are so shaped that they need no word beside them.
_SHAPED_IDS = {
    "jp.in_": r"\d{4}[ -]\d{4}[ -]\d{4}",
    "us.ssn": r"\d{3}-\d{2}-\d{4}",
    "br.cpf": r"\d{3}\.\d{3}\.\d{3}-\d{2}",
    "kr.rrn": r"\d{6}-\d{7}",
    "se.personnummer": r"(?:\d\d)?\d{6}-\d{4}",
    "cn.ric": r"\d{17}[\dX]",
}


class Detail(NamedTuple):
    start: int
    end: int
    kind: str
    value: str  # It is the same however the detail was written.


@lru_cache(maxsize=32)  # A row's texts are looked at more than once.
def details_in(text: str, label: str = "") -> tuple[Detail, ...]:
    """List a text's details, which may overlap. `label` is its column's name, if it has one."""
    plain, found = _plain(text), []
    data, at = plain.encode(errors="replace"), -1
    while (at := plain.find("@", at + 1)) >= 0:
        host = _HOST.match(plain, at)
        if host and (name := _MAILBOX.match(plain, max(at - 64, 0), at)):
            found.append(Detail(name.start(), host.end(), "email", (name[0] + host[0]).lower()))
    if b"a" * 20 in data.translate(_AS_A):
        spans = (x.span("value" if x["value"] else 0) for x in _KEY.finditer(plain))
        keys = (Detail(start, end, "key", plain[start:end]) for start, end in spans)
        found += [key for key in keys if any(map(str.isdigit, key.value))]
    if b"0" * 9 in data.translate(_AS_ZERO, b" ().-"):
        for run in _DIGITS.finditer(plain):
            found += _numbers(plain, *run.span(), label)
    return tuple(found)


def _plain(text: str) -> str:
    """Narrow full-width characters, and blank JSON's line breaks, without moving any."""

    def narrow(found: re.Match[str]) -> str:
        if "\uff01" <= found[0] <= "\uff5e":
            return chr(ord(found[0]) - 0xFEE0)
        return " " if found[0].isspace() else "-"

    return (text if text.isascii() else _WIDE.sub(narrow, text)).replace("\\n", "\n\n")


def _numbers(text: str, start: int, end: int, label: str) -> Iterator[Detail]:
    """Find the details that have some of this run of digits."""
    for kind, pattern, check in _NUMBERS:
        for found in pattern.finditer(text, max(start - REACH, 0), end + REACH):
            if (at := found.start()) >= end or found.end() <= start:
                continue
            before = f"{label} {text[max(at - LABEL_REACH, 0) : at]}"
            if _ORDER_LABEL.search(before) or not (valid := check(found[0], before)):
                continue
            value = re.sub(r"\W", "", valid).upper()
            # A phone's number is the same with and without its country code.
            yield Detail(at, at + len(valid), kind, value[-9:] if kind == "phone" else value)
            if at <= start and at + len(valid) >= end:
                return


def _longest(written: str, is_valid: Callable[[str], bool]) -> str | None:
    """Drop groups from the end until the number is valid, since another word may follow it."""
    ends = [len(written), *(at for at in range(len(written) - 1, 7, -1) if written[at] == " ")]
    return next((written[:end] for end in ends if is_valid(written[:end])), None)


def _card(written: str, before: str) -> str | None:
    issued = r"(?:4|5[1-5]|2[2-7]|35|6[0245])\d*+(?<=\d{16})|3[47]\d{13}|3[068]\d{12}"

    def is_valid(number: str) -> bool:
        bare = re.sub(r"\D", "", number)
        return bool(re.fullmatch(issued, bare)) and luhn.is_valid(bare)

    return _longest(written, is_valid)


def _iban(written: str, before: str) -> str | None:
    return _longest(written, partial(iban.is_valid, check_country=False))


def _plain_id(written: str, before: str) -> str | None:
    bare = re.sub(r"\D", "", written)
    names = _PLAIN_IDS.get(len(bare), ()) if _ID_WORD.search(before) else ()
    return written if any(_id(name, bare, before) for name in names) else None


def _id(name: str, written: str, before: str) -> str | None:
    country = get_cc_module(*name.split("."))
    return written if country and country.is_valid(written) else None


def _phone(written: str, before: str) -> str | None:
    return _phone_in(written, written.startswith("+") or bool(_PHONE_WORD.search(before)))


@lru_cache(maxsize=256)
def _phone_in(written: str, is_named: bool) -> str | None:
    import phonenumbers  # It takes a tenth of a second, and most files have no use for it.

    if not is_named and written.isdecimal() and not re.fullmatch(r"0[789]0\d{8}", written):
        return None
    check = phonenumbers.is_possible_number if is_named else phonenumbers.is_valid_number

    def is_valid(number: str, region: str) -> bool:
        try:
            parsed = phonenumbers.parse(number, region)
        except phonenumbers.NumberParseException:
            return False
        return check(parsed) and len(re.sub(r"\D", "", number)) > 8

    regions = PHONE_REGIONS[1:] if written.lstrip("(").startswith("0") else PHONE_REGIONS[:1]
    return _longest(written, lambda number: any(is_valid(number, each) for each in regions))


def _number(pattern: str) -> re.Pattern[str]:
    """Match no part of a longer number, a code, a price or an address on the web."""
    alone = rf"(?<![\w/$€£¥#+])(?<!\w[.-])(?<!\d,)(?:{pattern})(?!\w|[.,-]\d|円)"
    return re.compile(alone, re.ASCII)


_NUMBERS: list[tuple[str, re.Pattern[str], Callable[[str, str], str | None]]] = [
    ("phone", _number(r"\+\d(?:[ ().-]{0,2}\d){7,15}"), _phone),
    ("iban", _number(r"(?i:[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?)"), _iban),
    (
        "card",
        _number(r"[2-6]\d{3}(?:[ .-]?\d{4}){3}(?:\d{3})?|3\d{3}[ -]?\d{6}[ -]?\d{4,5}"),
        _card,
    ),
    # Twelve digits in fours may be the start of a mistyped card, and so are no id.
    *(
        ("id", _number(rf"(?<!\d ){shape}(?! \d)"), partial(_id, name))
        for name, shape in _SHAPED_IDS.items()
    ),
    ("id", _number(r"\d(?:[ .-]?\d){8,14}"), _plain_id),
    ("phone", _number(r"(?:1[ .-]?)?(?:\(\d{3}\) ?|\d{3}[ .-]?)\d{3}[ .-]?\d{4}"), _phone),
    ("phone", _number(r"\(?0[1-9](?:[ ().-]{0,2}\d){8,9}"), _phone),
]
