"""The names that tools and people give to each field."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import product

# True where `should_decline` is false.
_ANSWERABLE = "answerable is_answerable answerability can_answer can_be_answered should_answer"
# Where a file has several of a field's names, the earliest here wins.
_NAMES = {
    "query": """query question user_input prompt input queries questions user_query user_question
        inputs request input_text query_text question_text attributes.input.value
        質問 質問文 質問内容 問い 問い合わせ クエリ プロンプト 入力
        질문 질의 문의 쿼리 프롬프트 입력""",
    "answer": """llm_answer response actual_output generated_answer model_answer rag_answer
        actual_answer llm_response model_response generated_response llm_output model_output
        prediction answer output llm_answers responses answers outputs predictions reply
        attributes.output.value generated_texts
        LLM回答 LLMの回答 AI回答 AIの回答 ボット回答 生成回答 生成された回答 回答 回答文 応答 答え
        出力 LLM답변 AI답변 모델답변 생성답변 생성된답변 답변 응답 대답 출력""",
    "contexts": """retrieved_contexts retrieval_context retrieved_context retrieval_contexts
        contexts retrievalResults retrieved_passages retrieved_documents retrieved_docs
        retrieved_chunks source_documents passages context document_text documents chunks
        search_results attributes.retrieval.documents retrieved_contents
        retriever_resources
        検索結果 検索コンテキスト コンテキスト コンテクスト 文脈 参照文書
        검색결과 검색문서 검색된문서 컨텍스트 콘텍스트 문맥 맥락 참고문서""",
    "reference": """reference reference_answer referenceResponse referenceResponses ground_truth
        expected_output expected_answer expected_response ground_truths ground_truth_answer
        reference_answers gold_answer golden_answer correct_answer ideal_answer expected targets
        expected_facts expectations truth gt_answer generation_gt reference_outputs
        正解 正答 模範解答 模範回答 期待する回答 期待される回答 想定回答 参照回答
        정답 모범답안 모범답변 기대답변 예상답변 참조답변""",
    "reference_contexts": """reference_contexts reference_passages reference_context
        expected_retrieved_context ground_truth_contexts ground_truth_context
        retrieval_gt_contents
        正解コンテキスト 正解文書 정답컨텍스트 정답문서""",
    "context_ids": """retrieved_context_ids context_ids retrieved_ids retrieved_doc_ids
        retrieved_document_ids retrieved_chunk_ids retrieved_passage_ids passage_ids""",
    "reference_context_ids": """reference_context_ids reference_ids reference_doc_ids
        reference_passage_ids relevant_ids relevant_doc_ids relevant_chunk_ids expected_doc_ids
        expected_ids gold_ids gold_doc_ids ground_truth_ids retrieval_gt""",
    "conversation": "conversation_id session_id thread_id chat_id dialog_id dialogue_id",
    "time": """asked_at timestamp time datetime created_at start_time request_time event_time
        logged_at sent_at start_timestamp date created ts 日時 日付 일시 날짜""",
    "link": "trace_link trace_url log_url log_link",
    "feedback": """feedback_label user_feedback feedback feedbacks thumbs thumb thumbs_up user_vote
        vote user_rating human_rating human_label human_score human_judgment human_judgement
        human_verdict rating stars csat liked was_helpful""",
    "history": """history chat_history conversation_history message_history dialog_history
        dialogue_history previous_turns earlier_turns prior_turns previous_messages
        会話履歴 대화기록 대화이력""",
    "tool_calls": "tool_calls tools_called actual_tool_calls function_calls called_tools",
    "expected_tool_calls": "expected_tool_calls expected_tools reference_tool_calls",
    "next_message": "next_message next_user_message next_customer_message",
    "should_decline": f"""should_decline should_refuse should_abstain expect_refusal
        expected_refusal refusal_expected unanswerable is_unanswerable is_impossible
        {_ANSWERABLE}""",
    "category": "category カテゴリ カテゴリー 分類 카테고리 분류",
    "id": "id 番号 번호",
    "model": "modelIdentifier model モデル 모델",
    "knowledge_base": "knowledge_base knowledgeBaseIdentifier",
}
# Exports give these fields these names. A column of any other name is also kept as it is.
OWN_NAMES = {
    "should_decline": "should_decline",
    "context_ids": "retrieved_context_ids",
    "reference_context_ids": "reference_context_ids",
    "conversation": "conversation_id",
    "time": "asked_at",
    "link": "trace_link",
    "feedback": "feedback_label",
}
# People title their own columns in two words. Any first word may go with any second.
_TWO_WORDS = {
    "query": ("customer user client employee test", "question query message inquiry enquiry"),
    "answer": (
        "bot chatbot ai assistant llm rag system app generated actual predicted our",
        "answer response reply output",
    ),
    "contexts": ("retrieved", "text texts content passage chunk document snippets sources"),
    "reference": (
        "expected correct right true ideal gold golden reference target approved",
        "answer response reply output",
    ),
}
# In Japanese and Korean, "-" stands for a part that may be left out.
_COMPOUNDS = {
    "query": (
        "- お客様 顧客 ユーザー ユーザ 利用者 고객 사용자",
        "- の からの",
        "質問 ご質問 問い合わせ お問い合わせ 問合せ お問合せ 問合わせ お問合わせ 発話 질문 문의",
        "- 内容 文 本文 내용",
    ),
    "answer": (
        "- ボット チャットボット bot AI LLM システム モデル 챗봇 봇",
        "- の からの",
        "回答 応答 返答 返信 답변 응답",
        "- 内容 文 本文 내용",
    ),
}
# The objects that MLflow and Phoenix nest their fields in, and the field that each stands for.
WRAPPERS = {
    **dict.fromkeys(("inputs", "input", "request"), "query"),
    **dict.fromkeys(("outputs", "output", "response"), "answer"),
    **dict.fromkeys(("expectations", "expected", "referenceoutputs"), "reference"),
}
_EXPECTED = {
    "answer": "reference",
    "contexts": "referencecontexts",
    "tool_calls": "expectedtoolcalls",
}
_NUMBERED = re.compile(r"(\D+)(\d{1,3})")


def normalize(name: str) -> str:
    """Strip a name of its letter case, spacing, width or punctuation."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    # "Question #" is a number, not the question.
    return "".join(filter(str.isalnum, folded)) + "#" * folded.endswith("#")


def _names_of(field: str) -> list[str]:
    joined = (
        "".join(words)
        for table in (_TWO_WORDS, _COMPOUNDS)
        for words in product(*map(str.split, table.get(field, [""])))
    )
    return list(dict.fromkeys(map(normalize, [*_NAMES[field].split(), *joined])))


NAMES_OF = {field: _names_of(field) for field in _NAMES}
ANSWERABLE = set(map(normalize, _ANSWERABLE.split()))
FIELD_OF = {name: field for field, names in NAMES_OF.items() for name in names}


@lru_cache(maxsize=4096)
def lookup_name(column: str) -> str:
    """Give the name that a column is looked up by: "inputs.Question" is "question"."""
    wrapper, _, inner = column.partition(".")
    if (holds := WRAPPERS.get(normalize(wrapper))) and (name := normalize(inner)) in FIELD_OF:
        return _EXPECTED.get(FIELD_OF[name], name) if holds == "reference" else name
    return normalize(column)


def field_of(column: str) -> str | None:
    return FIELD_OF.get(lookup_name(column))


@lru_cache(maxsize=4096)
def numbered(column: str) -> tuple[str, int] | None:
    """Give the known name and the number in a passages column such as "context_2"."""
    if parts := _NUMBERED.fullmatch(normalize(column)):
        for name in (parts[1] + "s", parts[1]):
            if FIELD_OF.get(name) in ("contexts", "reference_contexts"):
                return name, int(parts[2])
    return None


@lru_cache(maxsize=256)
def numbered_series(first: str, columns: tuple[str, ...]) -> list[str]:
    """List the column, and those numbered after it if it is the first of its kind."""
    if (start := numbered(first)) is None:
        return [first]
    alike = sorted((at[1], x) for x in columns if (at := numbered(x)) and at[0] == start[0])
    return [x for _, x in alike] if alike[0][1] == first else [first]


def is_deepeval(columns: Iterable[str]) -> bool:
    names = set(map(lookup_name, columns))
    marks = {"expectedoutput", "retrievalcontext", "sourcefile"}
    return "actualoutput" in names or ("input" in names and not names.isdisjoint(marks))
