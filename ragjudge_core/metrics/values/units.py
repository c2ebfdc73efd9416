"""The spellings of units, and conversion between them."""

from functools import cache
from threading import Lock
from typing import Any

# Each entry is a unit's name, which for a measure is pint's, and then its other spellings.
_SORTS = {
    "money": """$ us$ usd dollar ドル 米ドル 달러 美元, € eur euro ユーロ 유로 欧元, £ gbp,
        ¥ jpy yen 円 엔 日元, ₩ krw won ウォン 원, 元 cny rmb yuan 人民元 위안""",
    "share": "% percent per_cent pct パーセント 퍼센트",
    "duration": """ms millisecond ミリ秒, second sec 秒 秒間 초,
        minute min 分 分間 分钟 분, hour hr h 時間 小时 个小时 시간, day 日 日間 天 일,
        week wk 週 週間 周 星期 주 주일, year yr 年 年間 か年 년,
        month か月 ヶ月 ヵ月 カ月 ケ月 箇月 か月間 ヶ月間 ヵ月間 カ月間 个月 개월""",
    "mass": """microgram mcg μg, mg milligram ミリグラム 밀리그램 毫克, g gram グラム 그램 克,
        kg kilogram kilo キログラム 킬로그램 公斤 千克, tonne トン 톤 吨,
        lb pound ポンド, oz ounce""",
    "length": """mm millimeter millimetre ミリメートル 밀리미터 毫米, inch inches インチ 인치,
        cm centimeter centimetre センチ センチメートル 센티미터 厘米, foot feet ft フィート,
        m meter metre メートル 미터 米, km kilometer kilometre キロメートル 킬로미터 公里 千米,
        yard yd, mile mi マイル 마일""",
    "area": """m**2 m2 square_meter square_metre 平方メートル 平米 제곱미터, hectare ha ヘクタール,
        km**2 km2 square_kilometer square_kilometre 平方キロメートル, acre,
        ft**2 sq_ft square_foot square_feet, mile**2 sq_mi square_mile""",
    "volume": """ml milliliter millilitre cc ミリリットル 밀리리터 毫升, gallon gal ガロン,
        liter litre l リットル 리터""",
    "speed": "kph km/h kilometers_per_hour kilometres_per_hour, mph miles_per_hour, m/s",
    "data": """byte バイト, kB kilobyte キロバイト, MB megabyte メガバイト 메가바이트,
        GB gigabyte ギガバイト 기가바이트, TB terabyte テラバイト 테라바이트, PB petabyte,
        KiB, MiB, GiB, TiB""",
    "bandwidth": "kbps, Mbps, Gbps",
    "power": "W watt ワット, kW kilowatt キロワット, MW megawatt, GW gigawatt",
    "energy": "Wh, kWh kilowatt_hour kilowatt-hour, MWh, kcal キロカロリー",
    "frequency": "Hz hertz, kHz, MHz, GHz",
    "temperature": """°C °_C degrees_C degrees_Celsius degree_Celsius degrees_centigrade Celsius,
        °F °_F degrees_F degrees_Fahrenheit degree_Fahrenheit Fahrenheit""",
}
_ENTRIES = [(sort, entry.split()) for sort, text in _SORTS.items() for entry in text.split(",")]
SORTS = {names[0]: sort for sort, names in _ENTRIES}
# A spelling's unit, and how many of that unit it stands for.
SPELLINGS = {
    name.lower().replace("_", " "): (names[0], "1") for _, names in _ENTRIES for name in names
} | {
    "cent": ("$", "0.01"), "¢": ("$", "0.01"), "セント": ("$", "0.01"), "pence": ("£", "0.01"),
    "割": ("%", "10"), "decade": ("year", "10"), "fortnight": ("week", "2"),
}  # fmt: skip
_LOCK = Lock()


@cache
def rates(source: str, target: str) -> tuple[tuple[float, float], ...]:
    """List each factor and offset that may turn one unit into the other."""
    if source == target or not source or not target:
        return ((1, 0),)
    if SORTS[source] != SORTS[target] or SORTS[source] == "money":
        return ()
    pairs = [(source, target)]
    if SORTS[source] == "data":  # A terabyte may be 1,024 gigabytes.
        pairs.append((_binary(source), _binary(target)))
    with _LOCK:
        ends = [[_registry().convert(end, *pair) for end in (0.0, 1.0)] for pair in pairs]
    return tuple((one - zero, zero) for zero, one in ends)


def _binary(unit: str) -> str:
    return f"{unit[0].upper()}iB" if unit.endswith("B") else unit


@cache
def _registry() -> Any:
    import pint  # This takes a second.

    return pint.UnitRegistry()
