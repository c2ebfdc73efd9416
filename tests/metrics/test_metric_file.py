import json

import pytest

from ragjudge_core.errors import UserError
from ragjudge_core.features.exchange import metric_files

SCALE = [{"definition": x, "value": {"stringValue": x}} for x in ("Pass", "Fail")]
FIELDS = {"name": "tone", "instructions": "Is ```{{prediction}}``` poli?", "ratingScale": SCALE}
CLEAN = json.dumps(FIELDS, indent=2)


def read(text):
    return metric_files.from_json(text.encode(), "m.json")


@pytest.mark.parametrize(
    "text",
    [
        f"```json\r\n{CLEAN}\r\n```\r\n",
        CLEAN.replace('"tone"', '" tone "'),
        CLEAN.replace('"stringValue": "Pass"', '"stringValue": "Pass "'),
    ],
    ids=["fenced", "spaced name", "spaced label"],
)
def test_a_metric_as_people_paste_it_reads_like_a_clean_one(text):
    assert read(text) == read(CLEAN)
    assert read(text).instructions == FIELDS["instructions"]


def test_a_late_accent_is_kept():
    assert read(CLEAN.replace("poli?", " " * 300_000 + "café")).instructions.endswith("café")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("```json\n// Ours\n{}\n```", "remove the comment at line 2"),
        ('{"name": "x",}', "remove the comma"),
        ("{“name”: “x”}", "straight double quotes"),
        ('{"name": "x', "starting at line 1"),
        ('{"name": ' + "9" * 5000 + "}", "too many digits"),
    ],
    ids=["comment", "comma", "quotes", "cut off", "long number"],
)
def test_a_slip_in_the_json_is_named(text, words):
    with pytest.raises(UserError, match=words):
        read(text)


def test_half_an_emoji_becomes_text_that_can_be_stored():
    assert read(CLEAN.replace("poli?", "\\ud83d")).instructions.endswith("\ufffd")
