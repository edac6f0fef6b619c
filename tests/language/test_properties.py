import datetime
import re
import string

from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_voiceeval.language import language_of
from pytest_voiceeval.language.english.codes import heard_codes
from pytest_voiceeval.language.english.listen import entities, mentions, normalize
from pytest_voiceeval.language.english.speak import spell, to_speech
from pytest_voiceeval.language.sentences import sentences
from tests.support.languages import ENGLISH

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
ALPHABET = string.ascii_uppercase + string.digits
codes = st.text(ALPHABET, min_size=6, max_size=6)
PIECES = "$ 1 20 05 : . , - _ @ a A I oh one twenty hundred thousand and point second March may PM double as in sorry"
awkward = st.lists(st.sampled_from([*PIECES.split(), " ", " ", " ", "\n", "٣", "İ", "²", "\u017f"])).map("".join)


def assert_round_trip(written, near_misses):
    sentence = f"It is {written}, thank you."
    said = to_speech(sentence)
    assert not re.search(r"\d", said)
    assert to_speech(said) == said
    assert normalize(said) == normalize(sentence)
    for text in (sentence, said):
        assert mentions(text, written)
        assert not any(mentions(text, miss) for miss in near_misses)


@seeded
@given(st.integers(1, 10**9))
def test_amounts(cents):
    assert_round_trip(f"${cents / 100:,.2f}", [(cents + 1) / 100, (cents + 100) / 100, cents / 10])


@seeded
@given(st.integers(0, 10**7))
def test_numbers(number):
    assert_round_trip(str(number), [number + 1, number * 10 + 1, f"1{number}"])


@seeded
@given(st.dates(datetime.date(1901, 1, 1), datetime.date(2098, 1, 1)))
def test_dates(date):
    assert_round_trip(str(date), [str(date + datetime.timedelta(days)) for days in (1, 10, 365)])


@seeded
@given(st.integers(1, 12), st.integers(0, 59), st.booleans())
def test_times(hour, minute, afternoon):
    other_half = f"{hour % 12 + 12 * (not afternoon):02}:{minute:02}"
    assert_round_trip(
        f"{hour}:{minute:02} {'PM' if afternoon else 'AM'}", [other_half, f"{hour}:{(minute + 1) % 60:02}"]
    )


@seeded
@given(codes, st.sampled_from(ALPHABET), st.booleans())
def test_codes(code, extra, nato):
    misses = [miss for miss in (code[:-1], code[1:], code + extra, code[:3] + extra + code[4:]) if miss != code]
    assert_round_trip(code, misses)
    said = f"The code is {spell(code, nato=nato)}. Thanks."
    assert mentions(said, code)
    assert not any(mentions(said, miss) for miss in misses)
    assert heard_codes(said, 6)[0] == code


@settings(seeded, max_examples=400)
@given(st.one_of(st.text(st.characters()), awkward))
def test_any_text_is_safe(text):
    for read in (to_speech, spell, heard_codes, sentences, ENGLISH.caller_act):
        read(text)
    assert all(text[entity.start : entity.end] == entity.text for entity in entities(text))
    assert mentions(text, text) == bool(normalize(text))


FOREIGN = (
    "las 4 04 y media menos cuarto halb vor Uhr h : . , - / € $ 1.200 2026-04-03 mayo de la tarde con sí ¿ ? 癌 ٣ İ"
)


@settings(seeded, max_examples=300)
@given(
    st.sampled_from(["es-MX", "fr-FR", "de-DE", "pt-BR", "zh-CN"]),
    st.one_of(st.text(), st.lists(st.sampled_from([*FOREIGN.split(), *" " * 20])).map("".join)),
)
def test_any_text_is_safe_in_other_languages(tag, text):
    language = language_of(tag)
    for read in (language.to_speech, language.entities, language.is_consent, language.asks_for_person):
        read(text)
    assert language.leaks(text, text) or not language.states(text, text)
    assert language.mentions(text, text) or not language.normalize(text)
