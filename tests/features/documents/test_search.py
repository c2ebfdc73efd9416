from concurrent.futures import ThreadPoolExecutor

import pytest

from ragjudge_core.errors import Cancelled
from ragjudge_core.features.documents.libraries import Libraries
from ragjudge_core.providers.pacing import CallPolicy
from ragjudge_core.records import CODE, Check, Generator, Passage, Sample, Search, System, Turn
from ragjudge_core.runs.answering import answerer
from tests.support.documents import pdf, word
from tests.support.stand_in import completion

HELP = [
    ("refunds.pdf", pdf("Refunds are paid within five days.")),
    ("shipping.docx", word("Parcels are shipped by courier from Leeds.")),
    ("pets.md", b"Dogs and cats are welcome in the shop."),
    ("codes.txt", b"Error ZX81 is a full memory."),
]
CJK = [
    ("返品.txt", "返品は到着から三十日以内に受け付けます。".encode()),
    ("配送.txt", "パソコンの配送料は全国一律です。".encode()),
    ("환불.txt", "환불은 영업일 기준 5일 이내에 처리됩니다.".encode()),
    ("배송.txt", "배송비는 전국 어디나 무료입니다.".encode()),
]


def system(workspace, files, **settings):
    library, _ = Libraries(workspace).add("Help", files)
    return System(name="Help", kind="documents", search=Search(library_id=library.id, **settings))


def ask(workspace, system, query, heard=None, policy=None, **fields):
    heard = [] if heard is None else heard
    live = answerer(
        workspace.store, system, policy or CallPolicy(), lambda line, _: heard.append(line)
    )
    return live.answer(Sample(row=1, query=query, **fields), None)


def names(output):
    return [passage.name for passage in output.contexts]


@pytest.mark.parametrize(
    ("files", "query", "name"),
    [
        (HELP, "When is my refund paid?", "refunds.pdf"),
        (HELP, "Who ships a parcel?", "shipping.docx"),
        (CJK, "返品の期限はいつですか", "返品.txt"),
        (CJK, "ﾊﾟｿｺﾝ", "配送.txt"),
        (CJK, "환불을 받으려면 얼마나 걸리나요?", "환불.txt"),
        (CJK, "배송비가 있나요?", "배송.txt"),
    ],
)
def test_keywords_find_the_document(workspace, files, query, name):
    output = ask(workspace, system(workspace, files, method="keyword"), query)
    assert (names(output)[0], output.note) == (name, "")


@pytest.mark.parametrize("files", [HELP, [("dots.txt", b"...")]])
def test_no_shared_word_finds_nothing(workspace, files):
    assert names(ask(workspace, system(workspace, files, method="keyword"), "The puppy?")) == []


def test_follow_up_is_searched_with_the_question_before(workspace):
    keyword, history = system(workspace, HELP, method="keyword"), [Turn(query="Any refunds?")]
    assert names(ask(workspace, keyword, "When?", history=history)) == ["refunds.pdf"]


@pytest.mark.parametrize("method", ["semantic", "hybrid"])
def test_meaning_finds_what_keywords_miss(workspace, method):
    found = ask(
        workspace, system(workspace, HELP, method=method, results=1), "Can I bring a puppy?"
    )
    assert names(found) == ["pets.md"]


def test_reranking_puts_the_answer_first(workspace):
    files = [
        ("noise.txt", b"Tower height, tower height."),
        ("fact.txt", b"The tower was built in 1889 and stands 330 metres tall."),
    ]
    for rerank, first in (False, "noise.txt"), (True, "fact.txt"):
        keyword = system(workspace, files, method="keyword", rerank=rerank)
        assert names(ask(workspace, keyword, "What height is the tower in Paris?"))[0] == first


def test_index_is_built_once_and_only_new_text_is_embedded(workspace):
    def work(files):
        heard, hybrid = [], system(workspace, files)
        live = answerer(workspace.store, hybrid, CallPolicy(), lambda line, _: heard.append(line))
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(live.answer, [Sample(row=1, query="Refunds?")] * 4, [None] * 4))
        return [line for line in heard if "model" not in line]

    assert work(HELP[:3]) == ["Indexing the documents", "Embedding passages: 0 of 3"]
    assert work(HELP[:3]) == []
    assert work(HELP) == ["Indexing the documents", "Embedding passages: 3 of 4"]


def test_stopping_ends_the_embedding(workspace):
    policy, hybrid = CallPolicy(), system(workspace, HELP)
    policy.cancelled.set()
    with pytest.raises(Cancelled):
        ask(workspace, hybrid, "Refunds?", policy=policy)
    assert names(ask(workspace, hybrid, "Refunds?"))[0] == "refunds.pdf"


def test_other_languages_never_reach_the_english_models_silently(workspace):
    hybrid = system(workspace, CJK, rerank=True)
    output = ask(workspace, hybrid, "返品の期限")
    assert names(output)[0] == "返品.txt"
    assert "multilingual embeddings and nothing is reranked" in output.note
    assert Libraries(workspace).caveat(hybrid.search) == output.note
    semantic = system(workspace, HELP, method="semantic")
    across = ask(workspace, semantic, "子犬を連れて行ってもいいですか？")
    assert (names(across)[0], across.note[:15]) == ("pets.md", "The question is")
    assert ask(workspace, semantic, "Can I bring a puppy?").note == ""


def test_run_answers_with_citations(workspace, llm, stand_in):
    stand_in.script = [completion("Within five days [1].")]
    text = "Refunds are paid within five days."
    sample = Sample(row=1, query="When are refunds paid?", reference_contexts=[Passage(text=text)])
    generator = Generator(connection=llm.connection)
    live = system(workspace, HELP, method="keyword").replace(generator=generator)
    check = Check(metric=workspace.metrics.get("hit_rate"), judge=CODE)
    dataset = workspace.datasets.add("Questions", [sample])
    run = workspace.runs.start("Run", dataset, [check], system=live, origin="command")
    workspace.runs.work(run.id)
    row = workspace.results.row(workspace.runs.get(run.id), "1")
    assert row.sample.answer == "Within five days."
    assert row.sample.citations[0].passages == [Passage(text=text, name="refunds.pdf")]
    assert [score.value for score in row.scores.values()] == [1]
    assert text in stand_in.requests[0].prompt
