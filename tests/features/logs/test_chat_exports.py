"""The files are model-written imitations, made from each product's schema."""

import json
from pathlib import Path

import pytest

from tests.support.dataset_files import jsonl, opened, problems, samples, texts

FILES = Path(__file__).parents[2] / "fixtures" / "chats"
POOL = ("When does the pool open?", "The pool opens at 7 am.")
HOURS = "The pool is open from 7 am to 9 pm."


def rows(name):
    return samples((FILES / name).read_bytes(), name)


def record(name):
    text = (FILES / name).read_text()
    found = json.loads(text.splitlines()[0] if name.endswith("jsonl") else text)
    return found[0] if isinstance(found, list) else found


def gist(found):
    return [(x.query, x.answer) for x in found]


@pytest.mark.parametrize(
    "name",
    [
        "chatgpt.json",
        "claude.json",
        "librechat_flat.json",
        "librechat_tree.json",
        "dify_messages.jsonl",
        "n8n_chat_histories.csv",
    ],
)
def test_an_export_gives_its_conversation(name):
    first, second = rows(name)
    assert gist([first, second]) == [POOL, ("And the sauna?", "The sauna opens at noon.")]
    assert (first.next_message, gist(second.lead_up)) == (second.query, [POOL])


@pytest.mark.parametrize(
    "name", ["vertex_logging.jsonl", "bedrock_invocation_converse.jsonl", "cloudwatch_bedrock.csv"]
)
def test_a_log_of_requests_gives_a_row_for_each(name):
    found = rows(name)
    assert gist(found) == [POOL, ("When does the sauna open?", "The sauna opens at noon.")]
    assert (found[0].model, found[0].time.isoformat()) == ("m", "2026-03-02T09:00:00+00:00")


def test_passages_thumbs_and_times_are_read():
    [x] = rows("openwebui_sources.json")
    assert texts(x.contexts) == [HOURS, "The sauna is open from noon."]
    assert (x.contexts[1].name, x.feedback) == ("guide.pdf", "bad")
    found = rows("dify_messages.jsonl")
    assert (texts(found[0].contexts), [x.feedback for x in found]) == ([HOURS], ["good", "bad"])
    assert rows("anythingllm.csv")[0].time.isoformat() == "2026-03-02T09:00:00+09:00"


@pytest.mark.parametrize("step", [1, -1])
def test_the_requests_of_one_turn_are_one_row_in_any_order(step):
    lines = (FILES / "bedrock_invocation_tools.jsonl").read_text().splitlines(keepends=True)
    [x] = samples("".join(lines[::step]))
    [call] = x.tool_calls
    assert (gist([x]), call.name, call.result) == ([POOL], "find", HOURS)
    assert call.arguments == {"topic": "pool"}


def test_turns_that_a_request_repeats_get_no_second_row():
    def request(*said):
        *asked, answer = said
        roles = ("user", "assistant")
        messages = [{"role": roles[at % 2], "content": text} for at, text in enumerate(asked)]
        stream = [{"type": "message_start"}, *({"delta": {"text": letter}} for letter in answer)]
        bodies = {"input": {"inputBodyJson": {"messages": messages}}}
        return (
            record("bedrock_invocation_tools.jsonl")
            | bodies
            | {"output": {"outputBodyJson": stream}}
        )

    found = samples(jsonl(request("a", "bb"), request("a", "bb", "c", "dd"), request(*"wxyz")))
    assert gist(found) == [("a", "bb"), ("c", "dd"), ("y", "z")]
    assert (found[0].next_message, gist(found[2].lead_up)) == ("c", [("w", "x")])


def test_only_the_kept_branch_counts():
    chatgpt, webui, tree = map(
        record, ["chatgpt.json", "openwebui_sources.json", "librechat_tree.json"]
    )
    other = {"author": {"role": "assistant"}, "content": {"parts": ["No."]}, "create_time": 2e9}
    chatgpt["mapping"]["n5"] = {"id": "n5", "parent": "n1", "message": other}
    assert gist(samples(jsonl(chatgpt))) == gist(rows("chatgpt.json"))
    assert gist(samples(jsonl(chatgpt | {"current_node": "n5"}))) == [(POOL[0], "No.")]
    other = {"id": "a2", "parentId": "u1", "role": "assistant", "content": "No."}
    webui["chat"]["history"]["messages"]["a2"] = other
    webui["chat"]["messages"].append(other)
    assert gist(samples(jsonl(webui))) == gist(rows("openwebui_sources.json"))
    other = {"messageId": "m9", "parentMessageId": "m1", "isCreatedByUser": False, "text": "No."}
    tree["messages"][0]["children"].append(other | {"createdAt": "2026-03-02T09:00:01Z"})
    assert gist(samples(jsonl(tree))) == gist(rows("librechat_tree.json"))


def test_a_long_tree_is_not_too_deep():
    below = []
    for at in range(60, 0, -1):
        ids = {"messageId": at, "parentMessageId": at - 1, "isCreatedByUser": bool(at % 2)}
        below = [ids | {"text": f"m{at}", "children": below}]
    found = samples(jsonl({"conversationId": "c", "messagesTree": below}))
    assert (len(found), found[-1].answer, found[-1].conversation) == (30, "m60", "c")


def test_a_message_to_a_tool_is_a_call():
    def node(at, role, text, name=None, **keys):
        message = {"author": {"role": role, "name": name}, "content": {"text": text}, **keys}
        return {"id": at, "parent": at - 1, "message": message}

    nodes = [
        node(1, "user", "q", recipient="all"),
        node(2, "assistant", "2 + 2", recipient="python"),
        node(3, "tool", "4", "python"),
        node(4, "assistant", "Four.", recipient="all"),
    ]
    [x] = samples(jsonl({"mapping": dict(enumerate(nodes)), "current_node": 4}))
    [call] = x.tool_calls
    assert (x.answer, call.name, call.arguments, call.result) == ("Four.", "python", "2 + 2", "4")


def test_a_table_of_messages_is_put_in_order():
    lines = [
        "1,assistant,b,2026-03-02 09:01",
        "2,user,x,2026-03-02 09:00",
        "1,user,a,2026-03-02 09:00",
    ]
    found = samples("\n".join(["Session ID,Role,Content,Timestamp", *lines]))
    assert gist(found) == [("x", None), ("a", "b")]


def test_an_empty_conversation_is_named_and_left_out():
    data = jsonl(record("claude.json"), {"uuid": "c2", "chat_messages": []})
    assert len(samples(data)) == 2
    assert [(x.row, x.blocking) for x in problems(data)] == [(2, False)]


def test_answers_that_were_not_found_are_never_passed_over():
    said = [{"sender": x, "text": y} for x, y in zip(["user", "Helper"] * 2, "abcd", strict=True)]
    for data in (jsonl({"messages": said}), "question,Helper\na,b\nc,d"):
        assert (
            'No answers were found in tickets.csv. If they are under "Helper"'
            in opened(data).notes[-1]
        )
        assert gist(samples(data, mapping={"answer": "Helper"})) == [("a", "b"), ("c", "d")]
    assert opened("question,category\na,b").notes == []


def test_a_damaged_message_is_named_and_is_no_question():
    data = (FILES / "n8n_chat_histories.csv").read_text().replace('noon.""', "noon.")
    assert gist(samples(data)) == [POOL, ("And the sauna?", None)]
    assert "Row 5 of tickets.csv has no message" in problems(data)[0].message
