"""Telling the user what a disguise replaced, without the real values, and what it kept."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from pytest_voiceeval.drafts.call import LogEntry
from pytest_voiceeval.drafts.choices import MOMENT
from pytest_voiceeval.drafts.privacy.disguise import Disguise
from pytest_voiceeval.drafts.privacy.found import WORDS, Found, Kind, figures, starts_a_sentence
from pytest_voiceeval.drafts.privacy.lexicon import lexicon
from pytest_voiceeval.drafts.privacy.words import CALENDAR
from pytest_voiceeval.language.english.characters import pieces
from pytest_voiceeval.language.english.personal import Field, cues, words_of
from pytest_voiceeval.language.english.topics import topics
from pytest_voiceeval.secrets import hide_in_each
from pytest_voiceeval.tooldb.paths import leaves

_MAX_KEYS, _MAX_VALUES, _MAX_LENGTH = 12, 48, 60


def replaced(disguise: Disguise) -> str:
    found, stand_ins = disguise.found, disguise.stand_ins.of
    distinct = {(found.kinds[real], made[-10:] if made.isdecimal() else made) for real, made in stand_ins.items()}
    counts = Counter(kind for kind, _ in distinct)
    counts[Kind.BIRTH] = len(found.births)
    kinds = (kind for kind in Kind if counts[kind] and kind in found.keys)
    where = {kind: _listed([disguise.key(key) for key in found.keys[kind]], _MAX_KEYS) for kind in kinds}
    return "; ".join(f"{counted(kind, counts[kind])} ({keys})" for kind, keys in where.items()) or "nothing"


def kept(disguise: Disguise, real: Sequence[LogEntry], made: Sequence[LogEntry], more: Any) -> str:
    """Every word that stays and may be somebody's, and then some of the tools' values that stay whole."""
    words, asked = [], ""
    for turn, disguised in (pair for pair in zip(real, made, strict=True) if not pair[0].is_tool):
        is_secret = turn.who == "caller" and Field.SECRET in cues(words_of(f"{asked} {turn.text}"))
        words += [f"said {word!r}" for word in _telling(turn.text, disguised.text, disguise.found, all_of_it=is_secret)]
        asked = turn.text
    before, after = ([[one.args, one.result] for one in events if one.is_tool] for events in (real, made))
    pairs = list(zip(leaves([before, more]), leaves([after, disguise.data(more)]), strict=False))
    in_data: dict[str, str] = {}
    seen, values = Counter[str](), []
    for (_, old), (keys, new) in pairs:
        key = "".join(keys[-1:])
        if isinstance(new, str) and not MOMENT.fullmatch(new):
            dates = (new[start:end] for start, end, what in figures(new) if what == "date")
            for word in (*(date for date in dates if date in str(old)), *_telling(str(old), new, disguise.found)):
                in_data.setdefault(word, key or "a text")
        if old == new and new not in ("", None) and not isinstance(new, bool):
            seen[key] += 1
            values.append((seen[key], f"{key}={str(new)[:_MAX_LENGTH]!r}".removeprefix("=")))
    words += (f"{key} has {word!r}" for word, key in in_data.items())
    # One value under each key comes first, so that a long table does not hide the others.
    some = _listed(hide_in_each([text for _, text in sorted(values, key=lambda pair: pair[0])]), _MAX_VALUES)
    return ", ".join(filter(None, [*dict.fromkeys(hide_in_each(words)), some])) or "only ordinary words"


def counted(kind: Kind, count: int) -> str:
    return f"{count} \u00d7 {kind}" if count > 1 else f"one {kind}"


def _telling(real: str, made: str, found: Found, *, all_of_it: bool = False) -> Iterator[str]:
    """What stays of a text and is not plainly ordinary: a name, a rare word, one with a capital, or a number."""
    own, before = pieces(made), {real[piece.start : piece.end] for piece in pieces(real)}
    is_a_sentence, is_short = " " in made, len(own) < 3 and made.endswith(".")
    for piece, following in zip_longest(own, own[1:]):
        word = made[piece.start : piece.end]
        if word not in before or any(start <= piece.start < end for start, end, _ in figures(made)):
            continue
        if piece.kind == "digits" and len(word) > 1 and is_a_sentence:
            yield made[piece.start : following.end if following else piece.end]
        elif len(word) > 2 and word.isalpha() and not cues([piece.chars]):
            is_a_name = found.kinds.get(piece.chars) in WORDS or (not word.islower() and lexicon().is_name(word))
            is_capital = word[0].isupper() and (is_short or not starts_a_sentence(made, piece.start))
            stands_out = all_of_it or is_capital or (is_a_sentence and not lexicon().is_common(word.lower()))
            if is_a_name or (stands_out and topics(word) and piece.chars not in CALENDAR):
                yield word


def _listed(items: list[str], limit: int) -> str:
    items = list(dict.fromkeys(items))
    return ", ".join(items[:limit]) + (f" and {len(items) - limit:,} more" if items[limit:] else "")
