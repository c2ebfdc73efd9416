import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kanjize import number2kanji

from ragjudge_core.metrics.values import Known, Value, conflict, found, spelled_alike, split, units

seeded = settings(derandomize=True, deadline=None, max_examples=100)
FRAGMENTS = [
    *"0139.,:-/ $%k×٣²５万千十一年月日時分半割円〜만천원㎏ſK",
    *["May", "pm", "two", "a ", "million", "2027", "令和", " to ", "days", "about ", "total"],
]
any_text = st.lists(st.sampled_from(FRAGMENTS)).map("".join)


def read(text):
    return [value.meanings[0] + value.unit for value in found(text)]


def missing(claim, *texts):
    return [value.written for value in Known(texts).missing(claim)]


@pytest.mark.parametrize(
    ("meaning", "texts"),
    [
        ("1200$", "$1200|$1,200.00|$1.2k|USD 1,200|twelve hundred dollars|1,200ドル"),
        ("1200€", "1.200,00 €|€1,200|1 200 euros|EUR 1'200|1200ユーロ"),
        ("4200000$", "$4.2 million|$4.2M|4,200,000 USD|420万ドル"),
        ("0.5$", "50 cents|$0.50|$.50"),
        ("13000¥", "1万3千円|１３，０００円|1.3万円|一万三千円|￥13,000|13,000 yen|13千円"),
        ("2400000000¥", "2,400百万円|24億円|2.4 billion yen"),
        ("30000₩", "3만 원|삼만 원|₩30,000|30,000원|30,000 won"),
        ("420000000₩", "4억 2천만 원|4억2000만원"),
        ("25", "twenty-five|Twenty five|25.0|25th|二十五|２５"),
        ("12", "a dozen|twelve"),
        ("35%", "35 %|thirty-five percent|35 per cent|3割5分|３５％|3.5割"),
        ("-20", "-20|minus twenty|－２０|マイナス20"),
        ("-20°C", "-20°C|−20 °C|minus twenty degrees Celsius|-20℃"),
        ("0.125", "0.125"),
        ("2019", "2019|令和元年|平成31年|二〇一九年|R1年|2019년"),
        ("15day", "15 days|fifteen-day|十五天|15日間|15일"),
        ("90minute", "90 min|1時間30分|1 hour and 30 minutes|1시간 30분"),
        ("1.5hour", "1時間半|an hour and a half|one and a half hours|1.5h"),
        ("2027/3/4", "2027-03-04|4 March 2027|Mar. 4th, 2027|4.3.2027|fourth of March, 2027"),
        ("2027/3/4", "3/4/2027|2027年3月4日|4-Mar-2027|令和9年三月四日|2027년 3월 4일"),
        ("/3/4", "March 4|3月4日"),
        ("17:00", "5 pm|5PM|5:00 p.m.|17:00|five pm|17h00|午後5時|17時|오후 5시|下午5点|17:00:00"),
        ("9:30", "9時半|午前九時三十分|9:30 am|오전 9시 반"),
        ("12:00", "noon|12 noon|12 pm|正午|午後0時"),
        ("0:00", "midnight|12 am|00:00|24時"),
    ],
)
def test_each_usual_spelling_gives_the_same_value(meaning, texts):
    for text in texts.split("|"):
        assert read(f"It is {text} now.") == [meaning], text
        assert read(f"それは{text}です。") == [meaning], text
    assert len({found(text)[0].keys for text in texts.split("|")}) == 1


@pytest.mark.parametrize(
    ("text", "meanings"),
    [
        ("3-5 days, COVID-19", "3day 5day 19"),
        ("3〜5万円", "30000¥ 50000¥"),
        ("5000〜1万円", "5000¥ 10000¥"),
        ("$2 to 3 million", "2000000$ 3000000$"),
        ("between two and four weeks", "2week 4week"),
        ("2-5 pm and 9 to 5 pm", "14:00 17:00 9:00 17:00"),
        ("- 20 seats", "20"),
        ("a 5m cable for 5G", "5m 5"),
        ("sizes 1,2,3", "1 2 3"),
        ("2 may attend", "2"),
        ("3時間", "3hour"),
        ("$5 a month, twice a day", "5$"),
        ("one of them, in a second", ""),
        ("一般、一緒、十分です、九州、万一、千葉、四国、一部、一時的、五十嵐、数十万円", ""),
        ("공원 사원", ""),
    ],
)
def test_ranges_and_look_alikes_are_read_rightly(text, meanings):
    assert read(text) == meanings.split()


def test_a_date_shares_a_key_with_its_year():
    assert set(found("2024")[0].keys) < set(found("令和6年4月3日")[0].keys)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("3 kg", "3,000 g"),
        ("21 days", "3週間"),
        ("a year", "12 months"),
        ("1年間", "365 days"),
        ("half an hour", "30分"),
        ("48 hours", "two days"),
        ("1 TB", "1,000 GB"),
        ("1 TB", "1,024GB"),
        ("5 km", "3.1 miles"),
        ("21°C", "70°F"),
        ("20 pounds", "£20"),
        ("¥80", "80元"),
        ("5:30", "5:30 pm"),
        ("March 4", "2027-03-04"),
        ("3 April 2027", "03/04/2027"),
    ],
)
def test_equal_values_match(a, b):
    assert found(a)[0].matches(found(b)[0])
    assert found(b)[0].matches(found(a)[0])
    assert not conflict(a, b)


@pytest.mark.parametrize(
    ("claim", "text"),
    [
        ("20°C", "-20°C"),
        ("20°C", "20°F"),
        ("€50", "$50"),
        ("$60", "$50"),
        ("8 g", "8 mg"),
        ("40 GB", "40 MB"),
        ("49 hours", "2 days"),
        ("three weeks", "14 days"),
        ("one year", "two years"),
        ("4割", "30%"),
        ("April 3, 2027", "2027-03-04"),
        ("7 pm", "17:00"),
        ("5 am", "5 pm"),
    ],
)
def test_another_value_of_the_same_sort_is_a_conflict(claim, text):
    assert conflict(claim, text)


@pytest.mark.parametrize(
    ("claim", "text"),
    [
        ("9 am to 5 pm", "from 9 am"),
        ("5 seats", "20 rooms"),
        ("5 kg", "20 days"),
        ("about $4 million", "$4,123,000"),
        ("3 seats cost $36", "A seat is $12."),
    ],
)
def test_other_differences_are_no_conflict(claim, text):
    assert not conflict(claim, text)


@pytest.mark.parametrize(
    ("a", "b", "respelled"),
    [
        ("Pay $1.2k in two parts.", "Pay $1,200.", "Pay $1,200 in two parts."),
        ("期間は１４日間です。", "期間は2週間です。", "期間は2週間です。"),
        ("On 03/04/2027.", "On 3 April 2027.", "On 3 April 2027."),
        ("3〜5万円", "30,000円から50,000円", "30,000円〜50,000円"),
        ("Pay $1.2k.", "Pay $9.", "Pay $1.2k."),
        ("On 4 March 2027.", "On March 4.", "On 4 March 2027."),
        ("It takes 2-14 days.", "It takes two weeks.", "It takes 2-14 days."),
    ],
)
def test_one_spelling_is_written_into_the_other_sentence(a, b, respelled):
    assert spelled_alike(a, b)[0] == respelled


@pytest.mark.parametrize(
    ("claim", "texts"),
    [
        ("It is 18°C and costs $140.", ['{"temp_c": 18, "price": 140}']),
        ("It opened in 1999, in May 1999.", ["It opened on 1999-05-06."]),
        ("It lasts three weeks.", ["It lasts 21 days."]),
        ("About 4 million came.", ["4,123,000 came."]),
        ("Over 300 came.", ["312 came."]),
        ("約2万円です。", ["19,800円です。"]),
        ("It fell by 5%.", ["Change: -5%"]),
        ("3 seats at $12 cost $36.", ["A seat is $12.", "We have 3 seats."]),
        ("That is $36.", ["A seat is $12.", "What do 3 seats cost?"]),
        ("合計は5,500円です。", ["本体は5,000円、送料は500円です。"]),
        ("With 20% off, you pay $64.", ["It is $80. Members get 20% off."]),
        ("She ruled for 14 years, from 1901 to 1915.", ["Queen, 1901-1915."]),
        ("Two seats cost $24.", ["A seat is $12."]),
        ("3 seats at $12 cost $36.", ["A seat is $12."]),
        ("It is $144 a year.", ["It is $12 a month."]),
        ("He lived for 70 years.", ["He was born in 1900 and died in 1970."]),
        ("It is open for 8 hours.", ["It is open from 9:00 to 17:00."]),
        ("Sales were $3.5 billion.", ["Sales (in millions): 3,500"]),
        ("売上は12億円です。", ["(単位:百万円) 売上 1,200"]),
        ("It ends on March 5.", ["It runs March 3-5."]),
        ("締切は6月8日です。", ["締切: 6/8"]),
        ("There are two ways, and 1 is best.", []),
        ("3つの理由があります。", []),
        ("Step 4: see https://example.com/2024/17.", []),
        ("CO2 and COVID-19 matter.", []),
    ],
)
def test_a_figure_that_is_stated_or_follows_is_not_missing(claim, texts):
    assert missing(claim, *texts) == []


@pytest.mark.parametrize(
    ("claim", "text", "figure"),
    [
        ("Take 8 g.", "Take 8 mg.", "8 g"),
        ("It is 8°C.", "It is -8°C.", "8°C"),
        ("It opened in 1990.", "It opened in 1992.", "1990"),
        ("It opened on May 7, 1999.", "It opened in May 1999.", "May 7, 1999"),
        ("About 5 million came.", "4,123,000 came.", "5 million"),
        ("Over 400 came.", "312 came.", "400"),
        ("Orders over $50 ship free.", "Orders over $52 ship free.", "$50"),
        ("3 seats at $12 cost $38.", "3 seats at $12 each.", "$38"),
        ("大人は800円です。", "子供は300円、学生は500円です。", "800円"),
        ("The code is QP-4418.", "The code is QP-4481.", "4418"),
        ("It has five engines.", "It has four engines.", "five"),
        ("Call 120.", "Call 119.", "120"),
        ("It is due 2023-14-40.", "It is due 2023-07-11.", "2023-14-40"),
        ("Use v2.4.", "Use version 2.3.", "2.4"),
        ("Use the A5 form.", "Use the A4 form.", "5"),
        ("It suits the iPhone 14.", "It suits the iPhone 15.", "14"),
    ],
)
def test_a_changed_figure_is_missing(claim, text, figure):
    assert missing(claim, text) == [figure]


def test_nothing_is_derived_from_a_crowd_of_figures():
    passage = ", ".join(f"${price}" for price in range(10, 400, 7))
    assert missing("The total is $27.", passage) == ["$27"]


def test_units_can_be_compared_from_several_threads():
    units.rates.cache_clear()
    with ThreadPoolExecutor(4) as pool:
        assert not any(pool.map(conflict, ["2 km"] * 8, ["2,000 m"] * 8))


def test_every_measure_converts_to_the_others_of_its_sort():
    last = {sort: unit for unit, sort in units.SORTS.items()}
    for unit, sort in units.SORTS.items():
        assert sort == "money" or units.rates(unit, last[sort]), unit


@pytest.mark.parametrize(
    "piece", ["7", "1,", "一", "千", "1万", "만", "two ", "a ", "1-", "{} kg. "]
)
def test_long_runs_are_read_quickly(piece):
    text = "".join(piece.format(count) for count in range(2000))
    start = time.process_time()
    Known([text]).missing(text + " 12 kg")
    assert time.process_time() - start < 5


@seeded
@given(st.decimals(-(10**9), 10**9, places=2))
def test_a_number_is_read_back(number):
    assert [value.amount for value in found(f"{number:,}")] == [float(number)]


@seeded
@given(st.integers(2, 10**13))
def test_kanji_numerals_are_read_back(number):
    assert read(f"{number2kanji(number)}円") == [f"{number}¥"]


@seeded
@given(st.datetimes(), st.sampled_from(["%b %d, %Y", "%d %B %Y", "%Y-%m-%d", "%Y年%m月%d日"]))
def test_dates_and_times_are_read_back(moment, form):
    moment = moment.replace(year=1900 + moment.year % 200, day=min(moment.day, 28))
    assert read(moment.strftime(form)) == [f"{moment.year}/{moment.month}/{moment.day}"]
    assert read(f"{moment:%I:%M %p}") == [f"{moment.hour}:{moment.minute:02}"]


@seeded
@given(any_text, any_text)
def test_any_text_can_be_read_and_agrees_with_itself(text, other):
    assert (
        "".join(part.written if isinstance(part, Value) else part for part in split(text)) == text
    )
    assert all(key[-1].isdigit() for value in found(text) for key in value.keys)
    assert not conflict(text, text)
    assert spelled_alike(text, text) == (text, text)
    assert missing(text, other, text) == []
    assert len(missing(text, other)) <= len(found(text))
