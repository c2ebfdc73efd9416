"""How well a customer's objection is told from any other message.

    python benchmarks/objections.py [FILE.jsonl ...] [--third] [--show]

With no file, it measures on model-written messages: the examples by cross-validation, and a test
set that is never fitted on. With files of conversations, it counts what it finds among the
customers' later messages. Those have no labels, so read them with --show.
"""

import argparse
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import fit_sentence_kinds as fitting
from sklearn.model_selection import StratifiedKFold

from ragjudge_core.metrics.kinds import classifier, objection
from ragjudge_core.metrics.kinds.classifier import CUSTOMER
from ragjudge_core.metrics.text import is_english
from ragjudge_core.providers.embedded import Models
from ragjudge_core.providers.embedded.catalog import ENGLISH, MULTILINGUAL

TEST_SET = Path(__file__).parents[1] / "tests" / "fixtures" / "customer_messages.txt"
LANGUAGES = {"en": ENGLISH, "ja": MULTILINGUAL}

Result = tuple[str, bool, bool]  # A message, whether it objects, and whether it was found to.


def found_in(message: str) -> str | None:
    return objection(message, Models(suite=ENGLISH if is_english(message) else MULTILINGUAL))


def cross_validated(language: str) -> Iterator[Result]:
    suite = LANGUAGES[language]
    written = fitting.examples(suite, CUSTOMER)
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    for train, test in folds.split(written, [example.kind for example in written]):
        head = fitting.fit([written[index] for index in train], suite, CUSTOMER)
        with patch.object(classifier, "head", return_value=head):
            for text, kind, written_in in (next(fitting.filled_in(written[i], {})) for i in test):
                if written_in == language:
                    yield text, kind != "other", bool(objection(text, Models(suite=suite)))


def tested(language: str) -> Iterator[Result]:
    for section in TEST_SET.read_text(encoding="utf-8").split("\n\n")[1:]:
        title, *messages = section.splitlines()
        for message in messages:
            if message.isascii() == (language == "en"):
                yield message, title == "[objects]", bool(found_in(message))


def report(title: str, results: list[Result], show: bool) -> None:
    hits = [found for _, objects, found in results if objects]
    alarms = [found for _, objects, found in results if not objects]
    print(f"{title}: finds {share(hits)} objections, and {share(alarms)} other messages.")
    for message, objects, found in results:
        if show and objects != found:
            print("  missed:" if objects else "  false alarm:", message)


def share(found: list[bool]) -> str:
    return f"{sum(found)} of {len(found)} ({sum(found) / max(len(found), 1):.1%})"


def follow_ups(paths: list[Path], third: bool) -> list[str]:
    """List each later message of a customer once, from the third set aside or from the rest."""
    messages: dict[bool, set[str]] = {True: set(), False: set()}
    for row in (json.loads(line) for path in paths for line in path.read_bytes().splitlines()):
        turns = row.get("messages") or [*row["history"], {"role": "user", "content": row["query"]}]
        said = [turn["content"] for turn in turns if turn["role"] == "user"]
        messages[zlib.crc32(row["group"].encode()) % 3 == 0].update(said[1:])
    return sorted(messages[True] - messages[False] if third else messages[False])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="conversations, each with a group")
    parser.add_argument("--third", action="store_true", help="read the third that is set aside")
    parser.add_argument("--show", action="store_true", help="print the findings, or the mistakes")
    arguments = parser.parse_args()
    if not arguments.files:
        for language in LANGUAGES:
            report(f"{language}, examples", list(cross_validated(language)), arguments.show)
            report(f"{language}, test set", list(tested(language)), show=False)
        return
    found = {text: found_in(text) for text in follow_ups(arguments.files, arguments.third)}
    print(f"Finds {share(list(map(bool, found.values())))} later messages.")
    for message, sentence in found.items():
        if arguments.show and sentence:
            print(" ", " ".join(message.replace(sentence, f"«{sentence}»").split()))


if __name__ == "__main__":
    main()
