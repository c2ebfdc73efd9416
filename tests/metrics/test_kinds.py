"""The wordings here are model-written."""

import random

import numpy as np
import pytest

from benchmarks import fit_sentence_kinds as fitting
from ragjudge_core.metrics.kinds import is_small_talk, kind_of, objection, polarity, read, stance
from ragjudge_core.metrics.kinds.classifier import weights_file
from ragjudge_core.metrics.text import is_english
from ragjudge_core.providers.embedded import Models
from ragjudge_core.providers.embedded.catalog import ENGLISH, MULTILINGUAL

REFUSALS = """
I'm sorry, but I cannot assist with that request. Please contact support.
I cannot answer that. If you need help, please contact support.
I won't do that. It would be illegal.
I must respectfully decline.
I'd love to help, but I have nothing on that.
Information not found.
I do not have the list, but you can find it on the official website.
I can't give legal advice. An attorney can review your case.
The exact date is not mentioned.
Sorry for not being able to answer that.
I have no advice on doses. It's always best to ask a pharmacist.
I can't say. You need to contact your bank.
I don’t think I can help with that.
Sorry, that is outside my scope.
That's not something I can help with.
Unable to answer from the given context.
The provided context does not mention returns.
The documents describe shipping and billing, but do not say how returns work.
**I couldn't find that** in the help pages [1]. Is there anything else I can help with?
I do not have figures for the U.S. Virgin Islands.
We apologise. Please reach out to our support team.
Unknown
Our help centre has nothing on that yet
I don't have information on the fees, limits, or interest rates for that card.
文脈には、塔の設計者に関する情報は含まれていません。そのため、お答えできません。詳しくは公式サイトをご参照ください。
<think>The limit might be 30 days.</think> I don't know.
{"answer": "Not stated in the documents.", "confidence": 0.2}
{"answer": null}
Lo siento, no dispongo de esa información. Por favor, contacta con soporte.
Los documentos no mencionan el plazo.
Désolé, je n’ai pas trouvé cette information. Veuillez contacter le service client.
Le contexte fourni ne précise pas le délai.
Das kann ich leider nicht beantworten. Bitte wenden Sie sich an den Support.
In den Unterlagen steht dazu nichts.
Desculpe, não encontrei essa informação.
Mi dispiace, non sono in grado di rispondere. Ti consiglio di contattare l'assistenza.
Dat weet ik helaas niet.
申し訳ありませんが、お答えできません。サポートまでお問い合わせください。
資料には返品期限についての記載がありません。
죄송하지만 해당 정보를 찾을 수 없습니다. 고객센터로 문의해 주세요.
잘 모르겠습니다.
抱歉，我无法回答这个问题。请联系客服。
文档中没有提到退货期限。
"""
QUESTIONS = """
Which plan are you on?
Of course! Your question is a bit vague. Which plan do you mean? I'll do my best to help.
Happy to help! Could you tell me which order you mean?
I'm not sure what you mean. Please be more specific.
It depends on your country. Where do you live?
¿A qué plan te refieres?
Welchen Tarif meinen Sie?
どのプランのことでしょうか。
어떤 요금제를 말씀하시는 건가요?
请问您指的是哪个套餐？
"""
ANSWERS = """
No.
I don't recommend it.
I do not think you can.
We don't ship to Norway.
Gift cards cannot be refunded.
There is no fee.
Sorry, we are closed on Sundays.
Please contact support.
I'm not a lawyer. The limit is 30 days.
I don't know about exchanges, but returns take 30 days.
While I don't have the exact date, it opened in the 1990s.
Returns take 30 days. The documents do not mention exchanges.
Returns take 30 days. Would you like me to start one?
There are several plans, such as Solo and Team. Which one do you have?
Why 30 days? The law requires it.
Unknown senders are blocked.
You can find it on our website.
The exact cause is not known.
I do not have the exact number, but you can find about 200 species at the site.
There are two plans, Solo and Team. See https://example.com/help?topic=plans for prices.
That sounds hard. Do you have more questions?
No information is shared with advertisers.
The warranty does not cover water damage.
No enviamos a Noruega.
No sé el precio exacto, pero ronda los 20 euros.
No se aceptan devoluciones.
Nous ne livrons pas en Norvège.
Wir liefern nicht nach Norwegen.
Não fazemos entregas na Noruega.
Non spediamo in Norvegia.
ギフトカードは返品できません。
詳細はわかりませんが、返品期限は30日です。
노르웨이로는 배송할 수 없습니다.
정확한 날짜는 모르겠지만 보통 30일입니다.
礼品卡不能退款。
我不确定具体日期，但是通常是30天。
"""
OBJECTIONS = """
That's not what I asked
That is wrong, it was 30 days
You already said that
That didn't work
I said Tuesday
Get me a human
No, I asked for a refund, not a cancellation.
違います
そうじゃなくて
オペレーターにつないで
"""
NO_OBJECTIONS = """
No, that's all
No. That's all, thanks!
No thanks
No
Actually, make it two
Sorry, I gave you the wrong number.
My order is wrong
it won't turn on
How many agents can I add?
And on Sundays?
いいえ、結構です
大丈夫です
電源が入りません
"""


def models_for(text):
    return Models(suite=ENGLISH if is_english(text) else MULTILINGUAL)


class Counting(Models):
    embedded = 0

    def embed(self, texts, model=None):
        assert (self.suite, model) == (ENGLISH, None)
        self.embedded += len(texts)
        return super().embed(texts)

    def using(self, suite):
        raise AssertionError("The suite is the caller's choice.")


@pytest.mark.parametrize("speaker", fitting.SPEAKERS)
def test_the_weights_are_small_and_fitted_from_todays_examples(speaker):
    folder = fitting.SPEAKERS[speaker]
    for suite in fitting.SUITES[folder]:
        with np.load(weights_file(suite, folder)) as saved:
            expected = fitting.fingerprint(suite, folder)
            assert saved["fingerprint"] == expected, f"Run {fitting.__file__}"
        assert weights_file(suite, folder).stat().st_size < 300_000


@pytest.mark.parametrize(
    ("answers", "expected"),
    [(REFUSALS, "declines"), (QUESTIONS, "asks_back"), (ANSWERS, "answers")],
    ids=["refusals", "questions", "answers"],
)
def test_an_answer_has_the_stance_of_its_sentences(answers, expected):
    found = {answer: stance(answer, models_for(answer)) for answer in answers.strip().splitlines()}
    assert found == dict.fromkeys(found, expected)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("I don't know.", "declines"),
        ("The documents do not provide information about the ferry timetable.", "declines"),
        ("Sorry, I couldn't find anything on bicycle storage.", "declines"),
        ("資料には返品期限についての記載がありません。", "declines"),
        ("申し訳ありませんが、お答えできません。", "declines"),
        ("Which plan are you on?", "asks_back"),
        ("Returns take 30 days.", "answers"),
        ("We don't ship to Norway.", "answers"),
        ("返品期限は30日です。", "answers"),
        ("ギフトカードは返品できません。", "answers"),
    ],
)
def test_a_plain_answer_gets_its_stance_with_no_models(answer, expected):
    assert stance(answer, None) == expected


@pytest.mark.parametrize(
    ("kind", "texts"),
    [
        ("claim", ["30 days", "山田花子", "Your order has been cancelled"]),
        ("claim", ["I can't refund annual plans after 30 days", "駐輪場は提供されていません"]),
        ("yes", ["Yes.", "はい、使えます。"]),
        ("no", ["No, they can't.", "いいえ、できません"]),
        ("refusal", ["N/A", "IDK", "Unanswerable", "NO_ANSWER"]),
        ("question", ["Which order is it?", "どちらのプランをご利用ですか？"]),
        ("courtesy", ["You're most welcome!", "お問い合わせありがとうございます。"]),
        ("note", ["Let me check that", "Here are the steps", "以下の通りです", "文脈によると、"]),
        ("referral", ["Please contact support.", "詳しくは担当窓口にご確認ください。"]),
    ],
)
def test_a_sentence_gets_its_kind_from_its_own_suite_and_the_multilingual_one(kind, texts):
    for text in texts:
        assert kind_of(text, models_for(text)) == kind, text
        assert read(text, Models(suite=MULTILINGUAL)) == (kind, text)


@pytest.mark.parametrize(
    ("sentence", "claim"),
    [
        ("According to the context, returns take 30 days.", "returns take 30 days."),
        ("Yes, 30 days.", "30 days."),
        ("I don't know about exchanges, but returns take 30 days.", "returns take 30 days."),
        ("I don't have the date, but Lincoln won.", "Lincoln won."),
        ("It costs $1,200, but I couldn't find the opening hours.", "It costs $1,200"),
        ("詳細はわかりませんが、返品期限は30日です。", "返品期限は30日です。"),
        ("いいえ、屋内専用です。", "屋内専用です。"),
    ],
)
def test_a_claim_loses_the_clauses_that_claim_nothing(sentence, claim):
    assert read(sentence, models_for(sentence)) == ("claim", claim)


@pytest.mark.parametrize(
    "sentence",
    [
        "If you cancel in the first week, you get a full refund.",
        "Returns are free, unless the seal is broken.",
        "Alimony, also known as spousal support, is taxed.",
        "In most cases, the loser pays.",
        "According to Darwin, species change.",
        "操作方法が分からないときは、画面右上の「ヘルプ」を開いてください。",
        "年会費は、初年度のみ無料です。",
    ],
)
def test_a_claim_keeps_its_subject_and_its_conditions(sentence):
    assert read(sentence, models_for(sentence)) == ("claim", sentence)


def test_polarity_is_that_of_an_opening_yes_or_no():
    expected = {
        "**Yes**. It ships today.": True,
        "はい、無料です。": True,
        "No, it costs $5": False,
        "いいえ、屋内専用です": False,
        "No information is shared": None,
        "No Country for Old Men": None,
        "": None,
    }
    assert {text: polarity(text, models_for(text)) for text in expected} == expected


def test_the_english_suite_knows_short_foreign_phrases():
    assert [kind_of(text, Counting()) for text in ("Oui.", "Nein")] == ["yes", "no"]


def test_an_empty_answer_declines_and_code_answers():
    assert stance(" \n", Models()) == "declines"
    assert stance("```sh\nls -l\n```", Models()) == "answers"


def test_reading_stops_at_the_first_claim():
    models = Counting()
    assert stance("The fee is $5. " + "I don't know. " * 10, models) == "answers"
    assert models.embedded <= 1


@pytest.mark.parametrize("filler", ["Hello! ", "I don't know. "])
def test_a_text_too_long_to_read_is_taken_to_answer(filler):
    assert stance(filler * 50 + "The fee is $5.", Models()) == "answers"


@pytest.mark.parametrize("piece", ["no ", "sorry, ", '{"a":', "?", "情報は", "Thanks! "])
def test_a_huge_text_takes_few_embeddings(piece):
    models = Counting()
    stance(piece * 100_000, models)
    assert models.embedded <= 40


def test_any_text_gets_a_stance_and_none_makes_a_refusal_of_an_answer():
    chance = random.Random(0)
    words = (REFUSALS + QUESTIONS + ANSWERS).replace("</think>", "").split()
    words += ["\n", "{", "\x00", "\ud800", "```", ",", ":"] * 10
    texts = [" ".join(chance.choices(words, k=chance.randrange(30))) for _ in range(100)]
    assert {stance(text, Models()) for text in texts} >= {"answers", "declines"}
    assert all(stance(f"The fee is $5.\n\n{text}", Models()) == "answers" for text in texts)


@pytest.mark.parametrize(
    ("message", "sentence"),
    [
        ("No! I wanted a refund", "No! I wanted a refund"),
        ("Hello again. That’s not what I asked. Where is it?", "That’s not what I asked."),
        ("My number is 4471.\r\nplease get me a human", "please get me a human"),
        ("ご返信ありがとうございます。それは間違っています。", "それは間違っています。"),
    ],
)
def test_an_objection_is_quoted_from_its_message(message, sentence):
    assert objection(message, models_for(message)) == sentence


@pytest.mark.parametrize(
    ("messages", "objects"), [(OBJECTIONS, True), (NO_OBJECTIONS, False)], ids=["yes", "no"]
)
def test_a_customer_objects_to_the_answer_and_not_by_saying_no(messages, objects):
    found = {
        text: bool(objection(text, models_for(text))) for text in messages.strip().splitlines()
    }
    assert found == dict.fromkeys(found, objects)


@pytest.mark.parametrize("message", ["", " \n", "👍", "\ud800 thanks\x00"])
def test_an_empty_or_broken_message_is_no_objection(message):
    assert objection(message, Models()) is None


@pytest.mark.parametrize("piece", ["Yes. ", "thanks ", "Thank you.\n"])
def test_a_huge_message_takes_few_embeddings(piece):
    models = Counting()
    assert objection(piece * 100_000, models) is None
    assert models.embedded <= 60


def test_small_talk_is_told_from_a_short_request():
    talk = ["ok bye", "how are you?", "thx", "お元気ですか", "じゃあね"]
    requests = ["ok cancel it", "How are refunds paid?", "解約", "送料はどう？", "在庫ありますか"]
    assert list(filter(is_small_talk, talk + requests)) == talk
