"""Personal values in random places and forms, in logs of each format: none is left, and no ordinary word is changed."""

import datetime
import random
import re
import string
from itertools import product

import pytest
import yaml
from num2words import num2words

from pytest_voiceeval.language.english.words import DIGIT_NAMES, NATO
from pytest_voiceeval.language.folding import fold
from tests.drafts.logs import FORMATS, Tool, drafted

FIRST = ["Priya", "Oluwaseun", "Siobhan", "Łukasz", "Xiomara", "Dmitri", "Thandiwe", "Margaret", "Jorge", "Keisha"]
LAST = ["Raghavan", "Okonkwo", "O'Shaughnessy", "Żółkiewski", "Villanueva", "Featherstone", "Johnson", "Takahashi"]
STREETS = ["Larkspur", "Wexford", "Tamarack", "Bellweather", "Juniper"]
ORDINARY = [
    "Hello, I'd like a table for four at 7 PM.",
    "Will you mark that as urgent? I may be late, and the bill was $12,345.67.",
    "it's a brown leather bag, size 12, and i hope the price is the same",
    "Could you rebook it for March 20, 2026? My voicemail didn't work.",
    "Um, okay. The tyre has a long crack, so a new colour isn't the point.",
    "Two pepperoni pizzas with extra bacon and olives, and a large lemonade.",
    "Monday or Friday at 9:30 would be great. Thank you.",
]
PLAIN = {"status": "being packed", "size": "Large", "total": 12345.67, "starts_at": "2026-03-20T11:00:00", "count": 12}


def spoken(digits):
    return " ".join(DIGIT_NAMES[int(digit)] for digit in digits)


def grouped(digits, sizes, between):
    rest = iter(digits)
    return between.join("".join(next(rest) for _ in range(size)) for size in sizes)


def values(chance):
    """Of each kind: what must not be left, the forms in speech, and the keys and the forms in data."""

    def digits(count):
        return "".join(chance.choices("23456789", k=count))

    first, last, street = (chance.choice(names) for names in (FIRST, LAST, STREETS))
    full, letters = f"{first} {last}", fold(last).upper()
    said = [f"My name is {full}.", f"hi this is {full.lower()}", f"It's under {last}.", f"IT IS FOR {full.upper()}."]
    said += [f"That's {'-'.join(letters)}.", f"It is {' '.join(NATO[letter] for letter in letters)}."]
    names = [full, full.lower(), f"{last.upper()}, {first.upper()}", f"Please ask for {full} at the desk."]
    yield [first, last], said, product(["customer_name", "query", "who", "note"], names)

    phone = f"415{digits(7)}"
    forms = [phone, f"+1{phone}", grouped(phone, (3, 3, 4), "-"), f"({phone[:3]}) {grouped(phone[3:], (3, 4), ' ')}"]
    said = [f"You can use {form}." for form in (*forms, spoken(phone))]
    yield [phone[3:]], said, product(["from", "phone", "value", "note"], [*forms, int(phone)])

    card = chance.choice(["4111111111111111", "5555555555554444", "6011000990139424"])
    forms = [card, grouped(card, [4] * 4, " "), grouped(card, [4] * 4, "-")]
    yield [card], [f"It is {form}." for form in (*forms, spoken(card))], product(["card", "number", "note"], forms)

    ssn = f"0{digits(8)}"
    forms = [ssn, grouped(ssn, (3, 2, 4), "-")]
    yield [ssn], [f"my social is {form}" for form in (*forms, spoken(ssn))], product(["ssn", "tax_id", "note"], forms)

    born = datetime.date(chance.randint(1940, 2005), chance.randint(1, 12), chance.randint(1, 28))
    forms = [f"{born:{form}}" for form in ("%Y-%m-%d", "%m/%d/%Y", "%d.%m.%Y", "%B %-d, %Y", "%-d %b %Y", "%d-%b-%Y")]
    words = f"the {num2words(born.day, to='ordinal')} of {born:%B} {num2words(born.year, to='year')}"
    said = [f"I was born on {form}." for form in (*forms, words)]
    yield [*forms, words], said, product(["dob", "dateOfBirth", "date"], [*forms, f"{born}T00:00:00Z"])

    user = f"{fold(first)}.{digits(2)}x"
    said = [f"Send it to {user}@postbox.org.", f"it's {fold(first)} dot {fold(last)} at postbox dot org"]
    yield [user, "postbox"], said, product(["email", "to", "note"], [f"{user}@postbox.org"])

    address = f"{digits(3)} {street} Avenue"
    said = [f"I live at {address}.", f"send it to {address.lower()}"]
    yield [street, address], said, product(["address", "destination", "note"], [address, address.upper()])

    token = "".join(chance.choices(string.ascii_letters + string.digits, k=24))
    forms = [f"Bearer {token}", f"sk_live_{token}", f"https://example.com/pay?session={token}"]
    yield [token], [], product(["access_token", "link", "note"], forms)


def planted(seed):
    chance = random.Random(seed)
    args, result, said, secrets = {}, dict(PLAIN), [], []
    for own, in_speech, in_data in values(chance):
        secrets += own
        said += chance.sample(in_speech, min(len(in_speech), chance.randint(0, 2)))
        for number, (key, value) in enumerate(chance.sample(list(in_data), chance.randint(0, 2))):
            row = chance.choice([{key: value}, {"rows": [{key: value}]}, {str(value): {"count": 1}}, str({key: value})])
            chance.choice([args, result])[f"part_{'abcdefgh'[len(secrets) % 8]}{'xy'[number]}"] = row
    ordinary = chance.sample(ORDINARY, 3)
    steps = [("agent", "Good morning. How can I help you?")]
    for words in chance.sample([*said, *ordinary], len(said) + 3):
        steps += [("caller", words), ("agent", "I see. Is there more to it?")]
    steps[-1:] = [Tool("find_record", args, result), ("agent", "I found it."), ("caller", "Thanks, goodbye.")]
    return steps, secrets, ordinary


@pytest.mark.parametrize("seed", range(14))
def test_none_is_left_and_nothing_ordinary_is_changed(seed, capsys):
    steps, secrets, ordinary = planted(seed)
    status, files = drafted(
        FORMATS[seed % len(FORMATS)](steps), name=f"{fold(secrets[1])}-call" if seed % 2 else "call"
    )
    printed = capsys.readouterr().out
    assert status == 0, printed
    [data] = map(yaml.safe_load, files.values())
    text = f"{files.keys()} {printed} {data}"
    for word, char in (*zip(DIGIT_NAMES, string.digits, strict=True), *((w, c) for c, w in NATO.items())):
        text = re.sub(rf"\b{word}\b", char, text)
    assert [secret for secret in secrets if fold(secret) in fold(f"{text} {data}")] == []
    lines = [step.get("caller") for step in data["reference"]]
    assert [line for line in ordinary if line not in lines] == []
    assert data["tools"]["find_record"]["returns"].items() >= PLAIN.items()
