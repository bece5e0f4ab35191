"""Names units and currencies, and converts between units.

A name can mean several, as "pounds" and "$" do, so a unit is a set of CLDR's unit ids or ISO currency codes.
"""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from typing import Any

import regex
from babel import Locale

from evaluation.core.language.locales import Names, list_locales

Unit = frozenset[str]
NO_UNIT: Unit = frozenset()
CENT = "cent"

_KINDS = {
    "length": "kilometer meter centimeter millimeter micrometer nanometer mile yard foot inch nautical-mile light-year",
    "area": "square-kilometer hectare square-meter square-centimeter square-mile acre square-foot square-inch",
    "volume": "cubic-meter cubic-centimeter cubic-foot liter deciliter centiliter milliliter gallon quart pint cup "
    "fluid-ounce tablespoon teaspoon",
    "mass": "tonne kilogram gram milligram microgram ton stone pound ounce carat",
    "duration": "century year month week day night hour minute second millisecond",
    "speed": "kilometer-per-hour meter-per-second mile-per-hour knot",
    "temperature": "celsius fahrenheit kelvin",
    "angle": "degree radian",
    "digital": "petabyte terabyte gigabyte gigabit megabyte megabit kilobyte kilobit byte bit "
    "tebibyte gibibyte mebibyte",
    "bandwidth": "gigabit-per-second megabit-per-second kilobit-per-second",
    "charge": "ampere-hour milliampere-hour",
    "energy": "kilocalorie kilojoule joule kilowatt-hour watt-hour",
    "power": "gigawatt megawatt kilowatt watt milliwatt horsepower",
    "electric": "ampere milliampere ohm volt",
    "frequency": "gigahertz megahertz kilohertz hertz",
    "pressure": "pound-force-per-square-inch bar millibar pascal hectopascal kilopascal",
    "graphics": "pixel megapixel",
    "concentr": "percent permille",
}
_KIND_OF = {unit: kind for kind, units in _KINDS.items() for unit in units.split()}
# These are also known by one word of their name, such as "dollars". Other currencies need their code or whole name.
_COMMON_CURRENCIES = (
    "USD EUR GBP JPY CNY INR KRW CHF CAD AUD NZD HKD SGD TWD MXN ARS CLP COP BRL RUB UAH PLN CZK HUF SEK NOK DKK TRY "
    "ILS AED SAR EGP ZAR NGN THB VND IDR MYR PHP PKR"
)
_DOLLARS = "USD CAD AUD NZD HKD SGD TWD MXN ARS CLP COP"
# Everyday names that CLDR lacks, or gives only one of their meanings.
_MORE_NAMES = {
    "$|bucks": _DOLLARS, "US$|U$S": "USD", "C$": "CAD", "AU$": "AUD", "S$": "SGD", "¥": "JPY CNY", "円": "JPY",
    "RMB|人民币|块|块钱": "CNY", "元": "CNY TWD HKD", "원": "KRW", "quid|pounds sterling": "GBP", "Rs": "INR PKR",
    "kr": "SEK NOK DKK", "Fr": "CHF", "руб|р": "RUB", "TL": "TRY", "Rp": "IDR", "đ": "VND",
    "cent|cents|¢|pence|p|ct|centimes|centavos": CENT,
    "°|deg|degree|degrees|度|Grad|degrés|grados|градусов": "degree celsius fahrenheit",
    "C|Celsius|degrees C": "celsius", "F|Fahrenheit|degrees F": "fahrenheit",
    "kilo|kilos|kgs|公斤": "kilogram", "lbs": "pound", "ton|tons": "ton tonne",
    "m": "meter", "kms|千米": "kilometer", '"': "inch", "'": "foot", "kph|kmh": "kilometer-per-hour",
    "sqft|sq. ft|square ft": "square-foot", "sqm|sq m|square m": "square-meter", "sq km|square km": "square-kilometer",
    "l": "liter", "cc": "cubic-centimeter", "calorie|calories|cal": "kilocalorie", "pct|per cent": "percent",
    "mins|分": "minute", "hrs": "hour", "secs": "second", "日": "day", "個月|ヶ月|ヵ月": "month",
    "TiB": "tebibyte", "GiB": "gibibyte", "MiB": "mebibyte", "Wh": "watt-hour", "Ah": "ampere-hour",
    "mAh": "milliampere-hour", "Gbps|Gbit/s": "gigabit-per-second", "Mbps|Mbit/s": "megabit-per-second",
    "kbps|kbit/s": "kilobit-per-second",
    "business day|business days|working day|working days": "day",
}  # fmt: skip
_PINT_NAMES = {"pound-force-per-square-inch": "psi", "night": "day"}


def _list_unit_names(locale: Locale) -> Iterator[tuple[str, str]]:
    # Babel formats units but has no public way to list their patterns.
    patterns = locale._data["unit_patterns"]
    for unit, kind in _KIND_OF.items():
        for width in ("long", "short", "narrow"):
            for plural, pattern in patterns.get(f"{kind}-{unit}", {}).get(width, {}).items():
                if plural != "per" and pattern.startswith("{0}"):
                    yield pattern.removeprefix("{0}").strip(), unit


def _list_currency_names(locale: Locale) -> Iterator[tuple[str, str]]:
    for code in map(str, locale.currencies) if str(locale) == "en" else ():
        yield code, code
    for code in _COMMON_CURRENCIES.split():
        yield locale.currency_symbols.get(code, code), code
        for name in (locale.currencies.get(code, code), *locale._data["currency_names_plural"].get(code, {}).values()):
            words = regex.split(r"[\s-]", name)
            # The noun is the last word in English, and the first or the last elsewhere.
            yield from ((each, code) for each in (name, words[-1], *words[: locale.language != "en"]) if each)


@cache
def list_units() -> Names[Unit]:
    """Return the names of units. English ones come first, and other languages' Latin abbreviations are left out."""
    english, foreign = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for locale in list_locales():
        for name, unit in (*_list_unit_names(locale), *_list_currency_names(locale)):
            if locale.language == "en":
                english[name].add(unit)
            elif not name.isascii() or len(name.strip(".")) > 3:
                foreign[name].add(unit)
    more = {name: set(units.split()) for names, units in _MORE_NAMES.items() for name in names.split("|")}
    return Names((name, frozenset(units)) for names in (more, english, foreign) for name, units in names.items())


def list_kinds(unit: Unit) -> set[str]:
    """Return what a unit can measure, such as "length" or "money"."""
    return {_KIND_OF.get(each, "money") for each in unit}


def convert(value: Decimal, source: Unit, target: Unit) -> Iterator[Decimal]:
    """Yield the value in the target unit, for each meaning of the two that allows it. Money is never converted."""
    if source & target:
        yield value
        return
    for one, other in ((one, other) for one in source for other in target):
        if one in _KIND_OF and _KIND_OF[one] == _KIND_OF.get(other):
            given = _load_pint().Quantity(float(value), _name_for_pint(one))
            if given.is_compatible_with(_name_for_pint(other)):
                converted = given.m_as(_name_for_pint(other))
                # Drop a float's error. An offset leaves one even at zero, as from 32°F.
                yield Decimal(f"{converted:.9f}" if _KIND_OF[one] == "temperature" else f"{converted:.12g}")


def _name_for_pint(unit: str) -> str:
    return _PINT_NAMES.get(unit) or unit.replace("-", " " if regex.search("^square|^cubic|-per-", unit) else "_")


@cache
def _load_pint() -> Any:
    import pint  # takes half a second, and only an answer in another unit needs it

    return pint.UnitRegistry()
