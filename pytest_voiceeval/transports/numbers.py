"""Phone numbers that cannot ring, for a bot that is told to place a call."""

from __future__ import annotations

import re
from collections.abc import Iterator

import phonenumbers
from phonenumbers import PhoneNumber, PhoneNumberFormat, PhoneNumberMatch

DEFAULT_FROM, DEFAULT_TO = "+15555550100", "+15555550199"
# Never assigned, since they are kept for fiction: 555-0100 to 555-0199 in North America's area codes (toll-free and
# premium codes are none), and Ofcom's drama ranges.
_FICTIONAL = re.compile(r"\+(?:1(?!8(\d)\1|900)[2-9]\d\d55501\d\d|44(?:7700900|2079460|1632960)\d{3})")
_FICTION_REGIONS = ["US", "GB"]
# These match a name in snake case. The first says that its value is a phone number, and the second that it may be one.
_NAMES_PHONE = re.compile(
    r"(?:phone|mobile|(?<![a-z])(?:tel|cell|fax|msisdn|caller_?id))(?:_?(?:number|num|no))?s?_?\d*$"
)
_HINTS_AT_PHONE = re.compile(
    r"phone|mobile|^number$|(?<![a-z])(?:to|from|dial|callee|callback|contact|destination|recipient)(?![a-z])"
)
_NAMES_ID = re.compile(
    r"(?<![a-z])(?:ids?|ref|reference|code|sku|account|(?:account|booking|card|case|claim|confirmation|customer|invoice|member"
    r"|order|patient|policy|record|reference|reservation|serial|ticket|tracking)_?(?:number|num|no))$"
)


def is_fictional(number: str) -> bool:
    return _FICTIONAL.fullmatch(_bare(number)) is not None


def without_real_numbers(values: dict[str, str], callee: str | None) -> dict[str, str]:
    """The values, with a fictional number for `callee` and for any other that is plainly a number and could ring."""
    callees = list(_readings(callee or "", _FICTION_REGIONS))
    home = [*_FICTION_REGIONS, *filter(None, map(phonenumbers.region_code_for_number, callees))]

    def safe(name: str, value: str) -> str:
        if callee and not is_fictional(callee) and _bare(value).lstrip("+") == _bare(callee).lstrip("+"):
            return DEFAULT_FROM
        name = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name).lower()
        if _NAMES_PHONE.search(name) and re.fullmatch(r"\d{7,15}", _bare(value)) and not _reads_as_fiction(value):
            return DEFAULT_FROM if any(number in callees for number in _readings(value, home)) else DEFAULT_TO
        for region in home:
            matches = phonenumbers.PhoneNumberMatcher(value, region, phonenumbers.Leniency.POSSIBLE)
            for match in reversed(list(matches)):
                if _could_ring(match, name) and not _is_part_of_id(value, match):
                    stand_in = DEFAULT_FROM if match.number in callees else DEFAULT_TO
                    value = value[: match.start] + stand_in + value[match.end :]
        return value

    return {name: safe(name, value) for name, value in values.items()}


def _could_ring(match: PhoneNumberMatch, name: str) -> bool:
    """Whether this is a real number, by how it is written or by the name that it stands under."""
    text, number = match.raw_string, match.number
    if _reads_as_fiction(text):
        return False
    if "+" in text:  # Its length is enough, since the library may not know a new range.
        return phonenumbers.is_possible_number_with_reason(number) == phonenumbers.ValidationResult.IS_POSSIBLE
    if not phonenumbers.is_valid_number(number):
        return False
    if _NAMES_PHONE.search(name):
        return True
    usual = re.findall(r"\d+", phonenumbers.format_number(number, PhoneNumberFormat.NATIONAL))
    is_formatted = ")" in text or (len(usual) > 1 and re.findall(r"\d+", text)[-len(usual) :] == usual)
    return not _NAMES_ID.search(name) and (is_formatted or bool(_HINTS_AT_PHONE.search(name)))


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
