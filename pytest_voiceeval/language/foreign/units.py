"""The words and signs for units and currencies, from Babel and a language's file."""

from __future__ import annotations

from babel.numbers import get_currency_name, get_currency_symbol, get_territory_currencies
from babel.units import format_unit

from pytest_voiceeval.language.foreign.digits import Digits

SYMBOLS = {"R$": "BRL", "US$": "USD", "€": "EUR", "$": "$", "£": "GBP"}
#: CLDR's names for the units that are read. Of two with the same sign the earlier has it.
_UNITS = (
    *("concentr-percent", "angle-degree", "temperature-celsius", "temperature-fahrenheit"),
    *("mass-kilogram", "mass-gram", "mass-milligram", "volume-liter", "volume-milliliter"),
    *("length-kilometer", "length-meter", "length-centimeter", "length-millimeter", "area-square-meter"),
    *("speed-kilometer-per-hour", "energy-kilowatt-hour", "digital-gigabyte", "digital-megabyte"),
    *("duration-hour", "duration-minute"),
)


def unit_words(digits: Digits) -> dict[str, str]:
    """Each way to write a unit, to its name: "kilogram", "percent"."""
    words = {digits.key(word): unit for unit, others in digits.lexicon.units.items() for word in others}
    for unit in _UNITS:
        for locale in (digits.locale, "en"):
            for length in ("long", "short") if locale != "en" else ("short",):
                for count in (1, 2):
                    word = format_unit(count, unit, length, locale=locale).replace(str(count), "", 1)
                    words.setdefault(digits.key(word).rstrip("."), unit.partition("-")[2])
    return words


def currency_words(digits: Digits) -> dict[str, str]:
    """Each way to write a currency, to its ISO code. A bare "$" is its own code, since many currencies share it."""
    words = {digits.key(word): code for code, others in digits.lexicon.currencies.items() for word in others}
    for code in ("EUR", "USD", "GBP", *digits.lexicon.currencies, *_local(digits)):
        for word in (code, *(get_currency_name(code, count, digits.locale) for count in (1, 2))):
            words.setdefault(digits.key(word), code)
    return words | {symbol.lower(): code for symbol, code in SYMBOLS.items()}


def dollars(digits: Digits) -> list[str]:
    """The currencies that "$" can mean, the likeliest first: in Mexico pesos, and then US dollars."""
    if not any(get_currency_symbol(code, digits.locale) == "$" for code in _local(digits)):
        return ["USD"]
    named = [code for code in digits.lexicon.currencies if get_currency_symbol(code, "en").endswith("$")]
    return [*_local(digits), *sorted(named, key=lambda code: code == "USD"), "USD"]


def _local(digits: Digits) -> list[str]:
    return list(get_territory_currencies(digits.locale.territory)) if digits.locale.territory else []
