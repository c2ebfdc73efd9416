import io
import json
import random

import pytest
from stdnum import luhn

from ragjudge_core.datasets.masking import Masker
from ragjudge_core.errors import UserError
from ragjudge_core.records import EMBEDDED, Passage, ReadOptions, Sample, Turn
from ragjudge_core.workspace.imports import DatasetFile
from tests.support.planted import causes
from tests.support.product import evaluate

KEY = "sk-" + "proj-a1B2c3D4e5F6g7H8i9J0"


def masked(text, **options):
    return Masker(ReadOptions(**options)).sample(Sample(row=1, query=text)).query


@pytest.mark.parametrize(
    ("text", "detail", "kind"),
    [
        ("Write to {}.", "Pat.O'Neil+x@mail.example.co.uk", "email"),
        ("メールは{}です", "ｔａｒｏ＠example.jp", "email"),
        (r'{{"note": "Hi\n{}"}}', "pat@example.com", "email"),
        ("My card is {} 12/28", "4111 1111 1111 1111", "card"),
        ("Card:{}.", "5555-5555-5555-4444", "card"),
        ("Amex {}", "3782 822463 10005", "card"),
        ("カード番号は{}です", "３５３０１１１３３３３０００００", "card"),
        ("Refund to {} ASAP", "DE89 3704 0044 0532 0130 00", "iban"),
        ("It is {}, thanks", "GB29NWBK60161331926819", "iban"),
        ("Send it to {} from there", "BE68 5390 0754 7034", "iban"),
        ("マイナンバーは{}です", "123456789018", "id"),
        ("It is {}", "1234 5678 9018", "id"),
        ("SSN {}", "536-90-4399", "id"),
        ("CPF {}", "390.533.447-05", "id"),
        ("Ring {} 2 times", "+44 20 7946 0958", "phone"),
        ("I am on {}.", "(415) 555-0132", "phone"),
        ("Call {}", "4155550132", "phone"),
        ("Or {}", "020 7946 0958", "phone"),
        ("{}までお願いします", "090-1234-5678", "phone"),
        ("番号は{}です", "０３ー１２３４ー５６７８", "phone"),
        ("{}です", "09012345678", "phone"),
        ("It rejects {}!", KEY, "key"),
        ("api_key = '{}'", "9f8e7d6c5b4a39281706f5e4d3c2b1a0", "key"),
    ],
)
def test_a_detail_is_masked_and_nothing_beside_it(text, detail, kind):
    assert masked(text.format(detail)) == text.format(f"<{kind}-1>")


@pytest.mark.parametrize(
    "text",
    [
        "Order 4111111111111111 and order no. 415-555-0132 and #4155550132",
        "注文番号は1234-5678-9018です",
        "On 2026-03-02 10:30:15, or 02.03.2026, from 1999-2004",
        "It costs $1,234,567.89, or 12345678901円",
        "Tracking 4111 1111 1111 1112, item 4155550132, ISBN 978-0-306-40615-7",
        "Server 192.168.100.200, pi 3.14159265358979, at 1772447415",
        "See logo@2x.png, react@18.2.0 and the task-management-for-small-teams page",
        "id 550e8400-e29b-41d4-a716-446655440000",
    ],
)
def test_other_numbers_stay(text):
    assert masked(text) == text


def test_a_card_is_masked_only_if_its_check_digit_is_right_and_masking_twice_changes_nothing():
    chance = random.Random(0)
    for _ in range(200):
        number = "4" + "".join(chance.choices("0123456789", k=15))
        written = chance.choice(["", " ", "-"]).join(number[n : n + 4] for n in range(0, 16, 4))
        once = masked(f"Paid with {written}, me@example.com")
        assert ("<card-1>" in once) == luhn.is_valid(number)
        assert masked(once) == once


def test_a_value_keeps_its_placeholder_through_a_conversation_and_the_companys_stay():
    passages = [Passage(text="Write to jane@acme.example, or call 03-1234-5678.")]
    first = Sample(
        row=1,
        conversation="pat@example.com",
        query="I am pat@example.com, on +81 90 1234 5678",
        answer="Write to jane@acme.example, not to jane@acme.org.",
        contexts=[*passages, Passage(text='{"email": "PAT@example.com", "cc": "kim@example.com"}')],
        extra={"phone": "09012345678"},
    )
    earlier = [Turn(query=first.query, answer=first.answer)]
    second = Sample(
        row=2, conversation=first.conversation, query="kim@example.com", history=earlier
    )
    other = Sample(row=3, conversation="kim@example.com", query="kim@example.com")
    one, two, three = Masker().each([first, second, other])
    assert one.answer == "Write to jane@acme.example, not to <email-2>."
    assert one.contexts == [*passages, Passage(text='{"email": "<email-1>", "cc": "<email-3>"}')]
    assert (one.query, one.extra) == ("I am <email-1>, on <phone-1>", {"phone": "<phone-1>"})
    assert (two.query, two.history) == ("<email-3>", [Turn(query=one.query, answer=one.answer)])
    assert three.query == "<email-1>"
    assert one.conversation == two.conversation != three.conversation
    assert "@" not in one.conversation


@pytest.mark.parametrize(
    ("passage", "answer"),
    [
        ("The receipt was sent to pat@example.com on Monday.", "We sent the receipt to {}."),
        ('{"email": "pat@example.com", "plan": "Team"}', "Your email is {}."),
        ("領収書はpat@example.comに送信されました。", "領収書を{}に送信しました。"),
    ],
)
def test_a_right_address_is_still_supported_and_a_wrong_one_is_not(workspace, passage, answer):
    row = Sample(
        row=1, query="I am pat@example.com. Where is it?", contexts=[Passage(text=passage)]
    )
    rows = (row.replace(answer=answer.format(x)) for x in ("pat@example.com", "kim@example.com"))
    run = evaluate(workspace, Masker().each(rows), ["groundedness"], EMBEDDED)
    assert list(causes(workspace, run)) == [1]


def read(rows, **options):
    data = io.BytesIO("\n".join(map(json.dumps, rows)).encode())
    return list(DatasetFile.of_stream("log.jsonl", data, ReadOptions(**options)).samples())


def test_a_named_column_and_a_pattern_are_masked_throughout_the_row():
    rows = [
        {
            "query": "I am PAT DOE, C-17.",
            "answer": "Hi Pat! A pattern.",
            "Customer Name": "Pat Doe",
        },
        {"query": "山田太郎です", "answer": "山田様、どうぞ", "Customer Name": "山田 太郎"},
    ]
    one, two = read(rows, mask_columns=["customer_name"], mask_patterns=[r"C-\d+"])
    assert one.query == "I am <customer_name-1>, <pattern-1>."
    assert one.answer == "Hi <customer_name-1>! A pattern."
    assert "山田" not in two.model_dump_json()
    blank = io.BytesIO(b"query,answer,name\nWhy?,So.,\n")
    assert list(
        DatasetFile.of_stream("log.csv", blank, ReadOptions(mask_columns=["name"])).samples()
    )
    with pytest.raises(UserError, match='No row has a column "name"'):
        read(rows, mask_columns=["name"])
    with pytest.raises(UserError, match="is no regular expression"):
        read(rows, mask_patterns=["("])
