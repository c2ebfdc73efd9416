import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragjudge_core.metrics.reading import parts, pieces

RULE = "Returns take 30 days."


def claims(text):
    return [part.whole for part in parts(text) if not part.excuse]


@pytest.mark.parametrize(
    "answer",
    [
        f"## Returns\n\n{RULE}",
        f"**Returns**\n{RULE}",
        f"<think>It may be 14 days.\n\nOr not.</think>{RULE}",
        f"It may be 14 days.</think>\n{RULE}",
        f'<think mode="long">It may be 14 days.</think>{RULE}',
        f"◁think▷It may be 14 days.◁/think▷{RULE}",
        f"<|begin_of_thought|>14?<|end_of_thought|><|begin_of_solution|>{RULE}<|end_of_solution|>",
        "<|channel|>analysis<|message|>14?<|end|><|start|>assistant<|channel|>final<|message|>"
        f"{RULE}<|return|>",
        *(
            f'<details done="true" type="{kind}">\n<summary>Done</summary>\n> 14?\n</details>{RULE}'
            for kind in ("reasoning", "tool_calls", "code_interpreter")
        ),
        '<h2>Returns</h2><p id="a">Returns take <a href="/a. B">30&nbsp;days</a>.</p><!-- 14 -->',
        f"{RULE}\n\n**Sources:**\n1. policy.pdf\n2. Help centre",
        f"{RULE}\n\n### References\n- The returns policy",
        f"{RULE}\nSource: policy.pdf, page 4",
        f"{RULE}\n\n[1]: https://example.com/returns",
        f"{RULE} For example:\n```python\nreturn_item(7)\n```",
        f'{{"answer": "{RULE}", "sources": ["a.pdf"], "confidence": 0.9}}',
        f'```json\n{{"result": {{"text": "{RULE}"}}}}\n```',
        "Returns take **30 days**.",
        "Returns take [30 days](https://example.com/a_(b)).",
        *(
            f"Returns take 30 days{mark}."
            for mark in (
                " [1]",
                "[1][2]",
                " [1, 2]",
                "[^1]",
                " [doc1]",
                "【4:2†source】",
                " (Source 2)",
                " ##0$$",
                " [ID: 1]",
                " \ue200cite\ue202turn0search3\ue202turn0news1\ue201",
                " fileciteturn0file2",
                ":contentReference[oaicite:0]{index=0}",
            )
        ),
        f"{RULE} [policy.pdf#page=4]",
    ],
)
def test_only_the_statement_is_a_claim(answer):
    assert claims(answer) == [RULE]


def test_list_item_keeps_its_lead_in_and_points_to_itself():
    text = "We do not cover:\r\n\r\n* Water\r\n* Theft\r\n\r\nAsk us."
    assert claims(text) == ["We do not cover: Water", "We do not cover: Theft", "Ask us."]
    assert [text[x.start : x.end] for x in parts(text) if x.lead] == ["Water", "Theft"]


def test_table_cell_keeps_its_titles_and_points_to_itself():
    text = "| Plan | Seats | Price |\n|--|--|--|\n| Plus | 5 | $9 |\n| Team | | $25 |"
    assert claims(text) == ["Plus Seats: 5", "Plus Price: $9", "Team Price: $25"]
    assert [text[x.start : x.end] for x in parts(text) if x.row] == ["5", "$9", "$25"]


def test_json_value_keeps_the_name_of_its_field():
    text = '{"returnDays": 30, "note": "Caf\\u00e9 only.\\nNo cash."}'
    assert claims(text) == ["return days: 30", "note: Café only.", "note: No cash."]
    assert [text[x.start : x.end] for x in parts(text)][-1] == "No cash."


@pytest.mark.parametrize("answer", ["# 30 days", '{"answer": "30 days', "Sure, it costs $5."])
def test_an_odd_answer_is_still_checked(answer):
    assert claims(answer)


@pytest.mark.parametrize(
    "mark", ["［１］", "（出典：規則（第3条））", "【資料1】", "（※1）", "##0$$"]
)
def test_a_mark_after_a_japanese_stop_belongs_to_the_sentence_before_it(mark):
    text = f"無料です。{mark}翌日に届きます。"
    assert claims(text) == ["無料です。", "翌日に届きます。"]
    assert text[: parts(text)[0].end] == f"無料です。{mark}"


@pytest.mark.parametrize(
    "title",
    ["【参考資料】", "参考：", "■参考文献", "参照元", "**引用元**", "참고 자료:", "参考资料："],
)
def test_an_asian_list_of_sources_claims_nothing(title):
    assert claims(f"無料です。\n{title}\n・就業規則.pdf（12ページ）\n・人事FAQ") == ["無料です。"]


@pytest.mark.parametrize(
    "claim",
    [
        "参考：繁忙期は5日かかります。",
        "※3日以内に届きます。",
        "【2日目】は休みです。",
        "List<String> holds a<b and c>d.",
        "1.5倍になります。",
    ],
)
def test_what_only_looks_like_markup_is_kept(claim):
    assert claims(f"無料です。\n{claim}") == ["無料です。", claim]


@pytest.mark.parametrize("bullet", ["・", "●", "①", "１．", "1.", "（1）"])
def test_japanese_items_keep_their_heading_or_lead_in(bullet):
    text = f"【持ち物】\n{bullet}印鑑\n\n対象は以下の通りです。\n{bullet}社員"
    assert claims(text) == ["【持ち物】: 印鑑", "対象は以下の通りです: 社員"]


def test_a_long_japanese_lead_in_is_checked():
    lead_in = "この制度は全ての社員が上司の承認を得ずに利用できるもので、" * 2 + "対象はこちら："
    assert claims(f"{lead_in}\n・社員")[0] == lead_in


def cells(text):
    return [(x.row, x.lead, x.text) for x in pieces(text) if x.kind == "cell" and not x.excuse]


@pytest.mark.parametrize(
    "head",
    [
        "<caption>Rates</caption><tr><td>Room</td><td>Rate</td></tr>",
        '<thead>\n<TR><TH scope="col">Room<TH><b>Rate</b></TR>\n</thead><tbody>',
    ],
)
def test_html_table_is_read_like_a_markdown_table(head):
    text = f"<table border=1>{head}<tr><td>A &amp; B</td><td> $80 </td><tr><td>C<td>$9</table>So."
    assert cells(text) == [("A & B", "Rate", "$80"), ("C", "Rate", "$9")]
    assert [text[x.start : x.end] for x in parts(text) if not x.excuse] == ["$80", "$9", "So."]


def test_html_table_may_have_no_titles_or_merged_cells():
    assert cells("<tr><td>A</td><td>$8</td></tr>") == [("A", "", "$8")]
    text = (
        "<tr><th rowspan=2>Room<th colspan=2>Rate<tr><th>Low<th>High"
        "<tr><td>A<td rowspan=2>$8<td>$9<tr><td>B<td>$10"
    )
    assert cells(text)[2:] == [("B", "Rate Low", "$8"), ("B", "Rate High", "$10")]


ORDERS = [{"order_id": 481, "isPaid": True}, {"order_id": 482, "ship": {"url": None}}]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"orders": ORDERS}, indent=2),
        repr(ORDERS),
        "\n".join(map(json.dumps, ORDERS)),
        f"```json\n{json.dumps(ORDERS)}\n```",
        f"Result: {json.dumps(ORDERS)[:-3]}",
        json.dumps({"text": json.dumps(ORDERS)}),
    ],
)
def test_tool_result_is_read_record_by_record(text):
    assert cells(text) == [
        ("order id 481", "order id", "481"),
        ("order id 481", "is paid", "yes"),
        ("order id 482", "order id", "482"),
        ("order id 482", "ship url", "none"),
    ]
    a, b, c, d = (x.record for x in pieces(text) if x.kind == "cell")
    assert 0 < a == b != c == d


def test_long_value_of_a_tool_result_is_prose():
    text = json.dumps({"text": "返金は30日です。送料は無料です。"})
    assert [(x.text, x.record) for x in pieces(text)] == [
        ("返金は30日です。", 0),
        ("送料は無料です。", 0),
    ]


@pytest.mark.parametrize("bit", ["<tr><td>", '<a b="', "<details ", '{"a":', "(出典:", "[", " "])
def test_broken_markup_takes_no_time(bit):
    began = time.process_time()
    list(pieces(bit * 20_000))
    assert time.process_time() - began < 5


def test_text_with_no_stops_is_cut_between_words():
    assert [piece.text for piece in pieces("one two six ten", 7)] == ["one two", "six ten"]


BITS = [
    *'a. :|-#>*`[]{}",\\\n\r\t\0',
    "\n- ",
    "\n|-|-|\n",
    "```",
    "<think>",
    "[1]",
    "Sources:",
    "é",
    *("<tr>", "<td>", "<th colspan=2>", "<td rowspan=2>", "</table>", "<li>", "<b>", "&amp;"),
    *('{"a":', "{'id': ", "\\u00e9", "\\ud83d", "・", "【概要】", "。", "※1", "\u3000"),
]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(BITS), max_size=40).map("".join) | st.text())
def test_parts_of_any_text_are_in_order_and_inside_it(text):
    position = 0
    for part in parts(text):
        assert position <= part.start < part.end <= len(text)
        position = part.end
    assert all(0 <= piece.start < piece.end <= len(text) for piece in pieces(text))
