import pytest

from ragjudge_core.datasets import UnmappedColumns
from tests.support.dataset_files import jsonl, opened, problems, samples, texts

ORDER = ["query", "answer", "contexts", "reference", "reference_contexts"]


def table(header):
    return header + "\n" + ",".join("x" for _ in header.split(","))


@pytest.mark.parametrize(
    "header",
    [
        "question,answer,contexts,ground_truth",
        "user_input,response,retrieved_contexts,reference,reference_contexts",
        "user_input,answer,contexts,reference",
        "Input,Actual Output,Retrieval Context,Expected Output,Context",
        "query,response,context,ground_truth",
        "input,output,reference",
        "input,output,document_text,reference",
        "query,response,reference,ground_truth",
        "question,generated_answer,documents,answer",
        "inputs,predictions,context,targets",
        "質問,回答,ｺﾝﾃｷｽﾄ,正解",
        "질문,답변,검색 결과,정답",
    ],
)
def test_each_tool_is_recognised_and_its_mapping_can_be_given_back(header):
    mapping = opened(table(header)).mapping
    assert mapping == dict(zip(ORDER, header.split(","), strict=False))
    assert samples(table(header), mapping=mapping) == samples(table(header))
    assert opened(jsonl(dict.fromkeys(header.split(","), "x"))).mapping == mapping


@pytest.mark.parametrize(
    ("header", "column", "field"),
    [
        ("question,answer", "answer", "reference"),
        ("prompt,answer", "answer", "answer"),
        ("question,answer,contexts", "answer", "answer"),
        ("input,expected_output,context", "context", "reference_contexts"),
        ("query,response,context", "context", "contexts"),
        ("input,output,reference", "reference", "contexts"),
        ("query,response,reference", "reference", "reference"),
        ("question,contexts,ground_truth,evolution_type", "contexts", "reference_contexts"),
        ("question,contexts,answer,ground_truth,evolution_type", "contexts", "contexts"),
    ],
)
def test_an_ambiguous_name_is_explained_unless_the_user_decides(header, column, field):
    reading = opened(table(header))
    assert reading.mapping[field] == column
    assert any(x.startswith(f'"{column}" was read as') for x in reading.notes)
    decided = opened(table(header), mapping={"category": column})
    assert field not in decided.mapping and not any(column in x for x in decided.notes)


def test_choices_are_known_even_when_the_question_is_not():
    with pytest.raises(UnmappedColumns) as raised:
        opened(table("message,sent,context"))
    assert (
        raised.value.outline.mapping == {"contexts": "context"}
        and len(raised.value.outline.notes) == 1
    )


def test_names_on_different_lines_are_not_neighbours():
    data = jsonl(
        {"question": "a", "answer": "b", "contexts": ["x"]},
        {"user_input": "c", "response": "d", "retrieved_contexts": ["y"]},
    )
    assert [(x.answer, texts(x.contexts)) for x in samples(data)] == [("b", ["x"]), ("d", ["y"])]


def test_numbered_columns_are_read_together_in_order():
    data = "query,Context 10,Context 1,Context 2,context_recall\nq,c,a,b,1\nr,c,,,\n"
    assert [texts(x.contexts) for x in samples(data)] == [["a", "b", "c"], ["c"]]
    assert samples(data)[0].extra == {"context_recall": "1"}
    assert "read together" in opened(data).notes[0]
    assert texts(samples(data, mapping={"contexts": "Context 2"})[0].contexts) == ["b"]


def test_deepeval_pipes_divide_passages_but_not_a_table():
    data = 'input,actual_output,retrieval_context\nq,a,x|y\nr,a,"s|t\n---|---\n1|2"\n'
    assert [len(x.contexts) for x in samples(data)] == [2, 1]
    assert [(x.row, "Markdown table" in x.message) for x in problems(data)] == [(3, True)]


def test_a_naver_result_is_a_dataset_whose_pipes_are_left_alone():
    [sample] = samples("query,llm_answer,retrieval_context,result,success\nq,a,x|y,0.5,TRUE")
    assert (sample.answer, texts(sample.contexts)) == ("a", ["x|y"])
    assert sample.extra == {"result": "0.5", "success": "TRUE"}


def test_old_ragas_lists_its_references():
    assert samples("question,ground_truths\nq,['a' 'b']")[0].references == ["a", "b"]


@pytest.mark.parametrize(
    "data", ['질문\t답변\r\nq, r\t"a\nb"\r\n', '[\n {"query": "q, r",\n  "answer": "a\\nb"}\n]']
)
def test_pasted_text_is_read(data):
    assert [(x.query, x.answer) for x in samples(data, "The pasted text")] == [("q, r", "a\nb")]


@pytest.mark.parametrize("header", ["query,answer", "query,answer,reference"])
def test_ragjudges_own_names_need_no_note(header):
    reading = opened(table(header))
    assert (reading.mapping, reading.notes) == ({x: x for x in header.split(",")}, [])


def test_everyday_titles_are_known_and_those_that_only_hold_the_word_are_not():
    titles = ["Customer question", "Bot reply", "Retrieved text", "Correct response"]
    others = ["Question type", "Reply time", "Retrieved at", "System prompt"]
    reading = opened(table(",".join(others + titles)))
    assert reading.mapping == dict(zip(ORDER, titles, strict=False))


def test_one_column_as_both_question_and_answer_is_pointed_out():
    reader = opened("text,other\nWhen?,Now", "a.csv", mapping={"query": "text", "answer": "text"})
    assert any('"text" is both the question and the answer' in note for note in reader.notes)


@pytest.mark.parametrize(
    "titles",
    [
        "お問い合わせ内容,ボット回答",
        "お客様からのご質問,チャットボットの返答",
        "고객 문의 내용,챗봇 답변",
    ],
)
def test_everyday_japanese_and_korean_titles_are_known(titles):
    [sample] = samples(f"{titles}\nq,a\n")
    assert (sample.query, sample.answer) == ("q", "a")
