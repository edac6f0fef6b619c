"""Disguising a whole call, checking its draft, and telling the user what was done."""

from __future__ import annotations

import datetime
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pytest_voiceeval.drafts.call import Call, Data, LogEntry, Refused
from pytest_voiceeval.drafts.choices import MOMENT, was_said
from pytest_voiceeval.drafts.privacy import labelled, leaks
from pytest_voiceeval.drafts.privacy.disguise import Disguise
from pytest_voiceeval.drafts.privacy.finding import find
from pytest_voiceeval.drafts.privacy.found import WORDS, Kind, figures
from pytest_voiceeval.drafts.privacy.lexicon import lexicon
from pytest_voiceeval.language import Language
from pytest_voiceeval.language.detect import other_language
from pytest_voiceeval.language.english.characters import pieces
from pytest_voiceeval.language.english.personal import Field, cues, words_of
from pytest_voiceeval.language.english.topics import topics
from pytest_voiceeval.language.folding import fold
from pytest_voiceeval.secrets import hide_in_each
from pytest_voiceeval.tooldb.paths import leaves

# People name their files after these.
_SERVICES = "OpenAI LiveKit Vapi Retell ElevenLabs Pipecat Twilio JSONL draft"
_MAX_LISTED, _MAX_LENGTH = 12, 60


class Privacy:
    """The disguise of one call.

    Args:
        more: Other data that goes into the draft, such as its seed.
        name: The draft's file name, as its source has it.
        public: Text that is no secret, such as the domain's policy.
        kept: Numbers that have to stay as they are.
    """

    def __init__(
        self, call: Call, language: Language, more: Any, name: str, *, public: str, kept: Sequence[str] = ()
    ) -> None:
        lexicon()  # Without the extra, this stops first.
        speech = [event.text for event in call.events if not event.is_tool]
        if not language.is_english or other_language(" ".join(speech), "en"):
            raise Refused(
                "only English can be disguised, and this call is in another language. Take the personal data out "
                "yourself, and pass --keep-personal"
            )
        year = int(call.now[:4]) if call.now and call.now[:4].isdecimal() else datetime.date.today().year
        public = f"{public} {_SERVICES} {_SERVICES.lower()}"
        found = find(
            call.events, [more, *map(_labelled, call.context), {"file": name}], public=public, kept=kept, year=year
        )
        everything = json.dumps([[(e.text, e.args, e.result) for e in call.events], more, name, public], default=str)
        self.disguise = Disguise(found, set(words_of(everything)))
        self._real, self._more = call.events, more
        self.events = [self._disguised(event) for event in call.events]
        self._refuse_if_torn(language)

    def check(self, data: Data, name: str, own_texts: Sequence[str]) -> None:
        """Raises `Refused` if a personal value is left in a draft or in its name."""
        tools = [text for event in self.events if event.is_tool for text in (event.text, *event.args)]
        if left := leaks.left_in([name, data], self.disguise, {*own_texts, *tools, *data}):
            what = "; ".join(f"{_counted(kind, 1)} under {key}" for kind, key in left.items())
            raise Refused(f"the disguise left {what}. Take it out of the source, and draft again")

    def report(self) -> list[str]:
        """What was replaced, without the real values, and what was kept."""
        found = self.disguise.found
        counts = Counter(
            kind
            for kind, _ in {
                (found.kinds[real], made[-10:] if made.isdecimal() else made)
                for real, made in self.disguise.stand_ins.of.items()
            }
        )
        counts[Kind.BIRTH] = len(found.births)
        replaced = [
            f"{_counted(kind, counts[kind])} ({_listed([self.disguise.key(key) for key in found.keys[kind]])})"
            for kind in Kind
            if counts[kind] and kind in found.keys
        ]
        before, after = ([[one.args, one.result] for one in own if one.is_tool] for own in (self._real, self.events))
        real, made = [before, self._more], [after, self.disguise.data(self._more)]
        # No word that may be somebody's is left off the end of the list.
        words = [word for one in zip(self._real, self.events, strict=True) for word in self._still_said(*one)]
        words += (f"{where} has {word!r}" for word, where in self._still_in(real, made).items())
        kept = [*dict.fromkeys(hide_in_each(words)), _listed(hide_in_each(_same(real, made)))]
        return [
            f"replaced: {'; '.join(replaced) or 'nothing'}",
            f"kept: {', '.join(filter(None, kept)) or 'only ordinary words'}",
        ]

    def _refuse_if_torn(self, language: Language) -> None:
        """A value that the caller gave has to be the same in its words as in a tool's arguments, as it was before."""
        before, after = ([one.text for one in events if one.who == "caller"] for events in (self._real, self.events))
        for real, made in zip(self._real, self.events, strict=True):
            for (keys, old), (_, new) in zip(leaves(real.args), leaves(made.args), strict=True):
                is_lost = was_said(old, before, language) and not was_said(new, after, language)
                if is_lost or _is_left_behind(str(old), str(new), after):
                    problem = f"after the disguise the caller would no longer give the {'.'.join(keys)} of {real.text}"
                    raise Refused(f"{problem}. Change that value in the source, and draft again")

    def _disguised(self, event: LogEntry) -> LogEntry:
        if not event.is_tool:
            return replace(event, text=self.disguise.text(event.text))
        args = dict(zip(event.args, self.disguise.data(event.args).values(), strict=True))
        return replace(event, args=args, result=self.disguise.data(event.result))

    def _still_said(self, real: LogEntry, made: LogEntry) -> list[str]:
        """The words of a turn that are unusual or may be names, and all that a caller says about a password."""
        words = [] if real.is_tool else _staying(real.text, made.text)
        at = self._real.index(real)
        near = " ".join(one.text for one in self._real[max(0, at - 1) : at + 1] if not one.is_tool)
        is_secret = real.who == "caller" and Field.SECRET in cues(words_of(near))
        own = (word for word in words if self._may_be_a_name(word) or _is_rare(word) or (is_secret and topics(word)))
        return [f"said {word!r}" for word in own]

    def _still_in(self, real: Any, made: Any) -> dict[str, str]:
        """The unusual words, the names, and a sentence's dates that stay in some data, each with a key that has it."""
        found: dict[str, str] = {}
        for (_, before), (keys, after) in zip(leaves(real), leaves(made), strict=False):
            if isinstance(after, str) and not MOMENT.fullmatch(after):
                dates = [after[start:end] for start, end, what in figures(after) if what == "date" and " " in after]
                words = (one for one in _staying(str(before), after) if not cues([one.lower()]) and one.isalpha())
                telling = (word for word in words if self._may_be_a_name(word) or (" " in after and _is_rare(word)))
                for word in (*(date for date in dates if date in str(before)), *telling):
                    found.setdefault(word, "".join(keys[-1:]) or "a text")
        return found

    def _may_be_a_name(self, word: str) -> bool:
        return self.disguise.found.kinds.get(fold(word)) in WORDS or (not word.islower() and lexicon().is_name(word))


def _labelled(context: Any) -> Any:
    """Variables, or the values that a prompt labels. The rest of a prompt is the business's own."""
    parts = labelled.parts(str(context))
    return context if isinstance(context, dict) else [{part.keys[-1]: part.text} for part in parts if part.keys]


def _same(real: Any, made: Any) -> list[str]:
    """The values that stay. One under each key comes first, so that a long table does not hide the others."""
    seen, ranked = Counter[str](), []
    for (_, before), (keys, after) in zip(leaves(real), leaves(made), strict=False):
        if before == after and after not in ("", None) and not isinstance(after, bool):
            seen[key := "".join(keys[-1:])] += 1
            ranked.append((seen[key], f"{key}={str(after)[:_MAX_LENGTH]!r}".removeprefix("=")))
    return [text for _, text in sorted(ranked, key=lambda pair: pair[0])]


def _staying(real: str, made: str) -> list[str]:
    before, after = ([text[one.start : one.end] for one in pieces(text)] for text in (real, made))
    return [word for word in after if len(word) > 2 and word in before]


def _is_rare(word: str) -> bool:
    return not lexicon().is_common(word.lower())


def _is_left_behind(old: str, new: str, said: list[str]) -> bool:
    """Whether a number that was replaced in a value is still in the caller's words, and its stand-in is not."""
    rows = [[piece.chars for piece in pieces(text)] for text in said] if old != new else []
    spelled = {"".join(row[first : first + n]) for row in rows for first in range(len(row)) for n in range(1, 5)}
    pairs = zip(pieces(old), pieces(new), strict=False)
    numbers = ((real.chars, made.chars) for real, made in pairs if real.kind == "digits" and len(real.chars) > 2)
    return any(real in spelled and made not in spelled for real, made in numbers)


def _counted(kind: Kind, count: int) -> str:
    return f"{count} \u00d7 {kind}" if count > 1 else f"one {kind}"


def _listed(items: list[str]) -> str:
    items = list(dict.fromkeys(items))
    limit = _MAX_LISTED * (4 if any("=" in item for item in items) else 1)
    return ", ".join(items[:limit]) + (f" and {len(items) - limit:,} more" if items[limit:] else "")
