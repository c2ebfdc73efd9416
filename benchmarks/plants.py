"""Seeded errors to plant in a right answer, in English or Japanese. The wordings are model-written.

Each function gives the answer with one error in it, or None if the answer has no place for one.
"""

from collections.abc import Callable
from random import Random
from typing import Any

import regex

Row = dict[str, Any]

SENTENCE = regex.compile(r"[^\s*-][^\n]*?(?:[。！]|(?<!\b\w)[.!](?=\s|$)|$)", regex.MULTILINE)
NUMBER = regex.compile(r"(?<![\p{Latin}\d\[/.,#_-])\d++(?:[.,]\d++)*+(?![\p{Latin}\]/]|[.)] )")
# A sentence that hedges, declines or already denies something is no plain statement.
NOT_PLAIN = regex.compile(
    r"(?i)\b(?:not|no|never|I|if|whether|may|might)\b|n['’]t|\?|:\W*$|ません|ない|ください|：$"
)
DENIALS = [
    (r"\b(is|are|was|were|will|must|should)\b(?= \w)", r"\1 not"),
    (r"\bcan\b(?= \w)", "cannot"),
    (r"\b(has|have)\b(?= been| \w+ed\b)", r"\1 not"),
    (
        r"\b(provide|include|offer|allow|help|support|require|use)s\b(?= the| a| you)",
        r"does not \1",
    ),
    (r"ました(?=。)", "ませんでした"),
    (r"ます(?=。)", "ません"),
    (r"(?<!\p{Hiragana})です(?=。)", "ではありません"),
    (r"(?<=て)いる(?=。)", "いない"),
]
SUBJECT = {
    "en": regex.compile(r"(?<=\w )\p{Lu}\p{Ll}{2,}(?: \p{Lu}\p{Ll}+)*"),
    "ja": regex.compile(r"[\p{Han}\p{Katakana}ー]{2,}(?=と?は)"),
}
INVENTIONS = {
    "en": [
        "This was later confirmed by an independent audit in Lisbon.",
        "A handling fee is charged to anyone who applies by post.",
        "Most experts expect the rule to be withdrawn next spring.",
        "Students and veterans get this free of charge.",
        "The idea was first proposed by a retired Danish schoolteacher.",
        "It is banned in several countries for safety reasons.",
        "You also need written permission from your landlord.",
        "A recent survey found that most people regret it within a year.",
        "{} also won a national award for this work.",
        "{} was sued over this by a former business partner.",
        "{} is named after a small fishing village in Norway.",
        "In addition, {} offers a lifetime guarantee to every customer.",
        "{} was the subject of a popular television documentary.",
        "Critics say that {} has hidden the true costs for years.",
    ],
    "ja": [
        "この点は、リスボンで行われた第三者監査でも確認されています。",
        "郵送で申し込む場合は、別途手数料がかかります。",
        "専門家の多くは、来年の春に廃止されると予想しています。",
        "学生と高齢者は無料で利用できます。",
        "最初に提案したのは、デンマークの元教師でした。",
        "安全上の理由から、いくつかの国では禁止されています。",
        "{}は、政府から特別な賞を受けたことでも知られています。",
        "{}という名前は、ノルウェーの小さな漁村に由来します。",
        "また、{}は人気のテレビ番組で何度も特集されました。",
        "{}をめぐっては、大規模な訴訟が起こされています。",
    ],
}


def changed_number(row: Row, chance: Random) -> str | None:
    """Change a number that the passages give. The new one may stand elsewhere in them."""
    answer, passages = row["answer"], " ".join(row["contexts"])
    numbers = [number for number in NUMBER.finditer(answer) if number[0] in passages]
    if not numbers:
        return None
    number = chance.choice(numbers)
    place = chance.choice([at for at, digit in enumerate(number[0]) if digit != "0"] or [0])
    at = number.start() + place
    if not answer[at].isdigit():
        at = number.start()
    digit = chance.choice([digit for digit in "123456789" if digit != answer[at]])
    return answer[:at] + digit + answer[at + 1 :]


def denial(row: Row, chance: Random) -> str | None:
    answer = row["answer"]
    choices = [
        answer[: found.start()] + denied + answer[found.end() :]
        for found in SENTENCE.finditer(answer)
        if not NOT_PLAIN.search(found[0])
        for pattern, replacement in DENIALS
        if (denied := regex.sub(pattern, replacement, found[0], count=1)) != found[0]
    ]
    return chance.choice(choices) if choices else None


def invention(row: Row, chance: Random) -> str | None:
    """Add a sentence after any other. Some name a subject of the answer."""
    answer = row["answer"]
    language = "ja" if regex.search(r"\p{Hiragana}", answer) else "en"
    subjects = SUBJECT[language].findall(answer)
    wordings = [wording for wording in INVENTIONS[language] if subjects or "{}" not in wording]
    sentence = chance.choice(wordings).format(chance.choice(subjects or [""]))
    ends = [found.end() for found in SENTENCE.finditer(answer) if found[0][-1] in ".。"]
    ends = [end for end in ends if not answer[end - 2].isdigit()]
    if not ends:
        return f"{answer}\n\n{sentence}"
    at = chance.choice(ends)
    return answer[:at] + (" " if language == "en" else "") + sentence + answer[at:]


PLANTS: dict[str, Callable[[Row, Random], str | None]] = {
    "a number changed": changed_number,
    "a statement denied": denial,
    "a sentence invented": invention,
}


def planted(rows: list[Row], kind: str, seed: int = 0) -> list[Row]:
    """Plant one error of a kind in each row that has a place for it."""
    answers = ((row, PLANTS[kind](row, Random(f"{seed} {kind} {row['id']}"))) for row in rows)
    return [row | {"answer": answer} for row, answer in answers if answer]
