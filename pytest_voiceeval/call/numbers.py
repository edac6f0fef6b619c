"""Phone numbers that cannot ring, for a bot that is told to place a call."""

from __future__ import annotations

import re
from collections.abc import Iterator
from urllib.parse import quote, unquote

import phonenumbers
from phonenumbers import PhoneNumber, PhoneNumberFormat, PhoneNumberMatch

from pytest_voiceeval.language.english import fields
from pytest_voiceeval.scenario.model import Connection

DEFAULT_FROM, DEFAULT_TO = "+15555550100", "+15555550199"
# Never assigned, since they are kept for fiction: 555-0100 to 555-0199 in North America's area codes (toll-free and
# premium codes are none), and Ofcom's drama ranges.
_FICTIONAL = re.compile(r"\+(?:1(?!8(\d)\1|900)[2-9]\d\d55501\d\d|44(?:7700900|2079460|1632960)\d{3})")
_FICTION_REGIONS = ["US", "GB"]


def is_fictional(number: str) -> bool:
    return _FICTIONAL.fullmatch(_bare(number)) is not None


def without_real_numbers(values: dict[str, str], callee: str | None) -> dict[str, str]:
    """The values, with a fictional number for `callee` and for any other that is plainly a number and could ring."""
    callees = list(_readings(callee or "", _FICTION_REGIONS))
    home = [*_FICTION_REGIONS, *filter(None, map(phonenumbers.region_code_for_number, callees))]

    def safe(name: str, value: str) -> str:
        if callee and not is_fictional(callee) and _bare(value).lstrip("+") == _bare(callee).lstrip("+"):
            return DEFAULT_FROM
        if re.fullmatch(r"\d{7,15}", _bare(value)) and _is_a_phone(name, value) and not _reads_as_fiction(value):
            return DEFAULT_FROM if any(number in callees for number in _readings(value, home)) else DEFAULT_TO
        value = re.sub(r"(?i)%2B\d+", lambda quoted: quote(safe(name, unquote(quoted[0]))), value)
        for region in home:
            matches = phonenumbers.PhoneNumberMatcher(value, region, phonenumbers.Leniency.POSSIBLE)
            for match in reversed(list(matches)):
                # In JSON, a query or a URI, the word before a number is its name.
                inner = re.search(r"""(\w+)["']? ?[:=] ?["']?$""", value[: match.start][-60:])
                names = [name, inner[1]] if inner else [name]
                if any(_could_ring(match, one) for one in names) and not _is_part_of_id(value, match):
                    stand_in = DEFAULT_FROM if match.number in callees else DEFAULT_TO
                    value = value[: match.start] + stand_in + value[match.end :]
        return value

    return {name: safe(name, value) for name, value in values.items()}


def safe_to_call(connection: Connection) -> Connection:
    """A scenario's connection, with no number in it that could ring."""
    callee = connection.parameters.get("from_number", connection.from_number)
    own = without_real_numbers({"from_number": connection.from_number or ""}, connection.from_number)
    return Connection(
        from_number=own["from_number"] or None,
        headers=without_real_numbers(connection.headers, callee),
        parameters=without_real_numbers(connection.parameters, callee),
    )


def _is_a_phone(name: str, digits: str) -> bool:
    """By its name alone; or, under one such as `to`, because it is a number of some country that lacks its plus."""
    may_be = fields.hints_at_a_phone(name) and not fields.names_another_number(name)
    is_valid = any(map(phonenumbers.is_valid_number, _readings(f"+{digits}", _FICTION_REGIONS)))
    return fields.names_a_phone(name) or (may_be and is_valid)


def _could_ring(match: PhoneNumberMatch, name: str) -> bool:
    """Whether this is a real number, by how it is written or by the name that it stands under."""
    text, number = match.raw_string, match.number
    if _reads_as_fiction(text):
        return False
    if "+" in text:  # Its length is enough, since the library may not know a new range.
        return phonenumbers.is_possible_number_with_reason(number) == phonenumbers.ValidationResult.IS_POSSIBLE
    if not phonenumbers.is_valid_number(number):
        return False
    if fields.names_a_phone(name):
        return True
    usual = re.findall(r"\d+", phonenumbers.format_number(number, PhoneNumberFormat.NATIONAL))
    is_formatted = ")" in text or (len(usual) > 1 and re.findall(r"\d+", text)[-len(usual) :] == usual)
    return not fields.names_another_number(name) and (is_formatted or fields.hints_at_a_phone(name))


def _reads_as_fiction(text: str) -> bool:
    readings = _readings(text, _FICTION_REGIONS)
    return any(is_fictional(phonenumbers.format_number(number, PhoneNumberFormat.E164)) for number in readings)


def _is_part_of_id(value: str, match: PhoneNumberMatch) -> bool:
    """As in `ORD-415-867-5307`."""
    joined = re.search(r"\w-?$", value[: match.start]) or re.match(r"-?\w", value[match.end :])
    return bool(joined) and "+" not in match.raw_string


def _readings(text: str, regions: list[str]) -> Iterator[PhoneNumber]:
    for region in regions:
        try:
            yield phonenumbers.parse(text, region)
        except phonenumbers.NumberParseException:
            continue


def _bare(number: str) -> str:
    return re.sub(r"^tel:|[\s().-]", "", number)
