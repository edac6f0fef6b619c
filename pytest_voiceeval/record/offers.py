"""What an agent's turn asks the caller to agree to, and which tool calls that could mean.

    "I can refund $45. Shall I go ahead?"    proposes "refund 45"
    "Does 3 PM work for you?"                proposes no action of its own, so it is about the matter in hand
    "May I put you on hold?"                 is about the call itself, and offers no write

The patterns are written for `spoken.normalize`, and need no punctuation, which STT often loses.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pytest_voiceeval import spoken
from pytest_voiceeval.language.english.words import word_set

_QUESTION = re.compile(
    r"\b(?:(?:shall|should|can|may|could|do|did|am) (?:i|we)|(?:would|do|did|can|could|will|are) you"
    r"|(?:is|does|would|will) (?:that|this|it|your)|(?<!you )want me to|how about|anything else)\b"
)
#: The words that lead up to an action, in a question or a statement. The action follows them.
_LEAD_IN = re.compile(
    r"\b(?:(?:shall|should|can|may|could) (?:i|we)|(?:like|want|need|prefer|ready)(?: for)?(?: me| us)? to"
    r"|(?:okay|alright|all right|fine|mind) (?:\w+ you )?(?:if (?:i|we)|to)|(?:i|we) (?:can|could|will|would)|ill"
    r"|going to|let me|(?:can|could|will) you|(?:would|do) you (?:like|want|need)(?= (?:a|an|some|any|our) ))"
    r" (?:(?:go ahead and|also|just|please|now|then|still|quickly|briefly|1st) )*(?=\w)"
)
_PREPOSITION = re.compile(r" (?:for|of|on|about|with|to|from|at|in|while|so|if|once|before|after|by) .*")
_ABOUT_THE_LINE = re.compile(
    r"\b(?:(?:you|call) on (?:\w+ ){0,2}hold|you (?:\w+ )?(?:hold|holding|wait|waiting)|bear with|on the line|you there"
    r"|still (?:there|here|with)|hear me|(?:be|being|is) recorded|am i speaking|(?:a|1) (?:moment|2nd)(?: please)?$)\b"
    r"|^hello$"
)
#: Verbs of talking and looking. They change nothing, unless a tool is named for one.
_TALK = word_set(
    "ask bear call check double email explain find give have hear help hold know learn listen look pull read "
    "record repeat review say search see speak spell tell text verify wait"
)
#: A question about a fact, such as a read-back. It is an offer only if the turn also states the terms.
_ABOUT_A_FACT = re.compile(
    r"\b(?:did (?:i|you)|is your|is (?:it|this|that) (?:the|your|a|an)|(?:do|have) you (?:have|know|got|ever)"
    r"|are you (?:the|a|an|calling|over))\b|(?<!all )\b(?:right|correct)$"
)
_OPEN_QUESTION = re.compile(r"(?:\w+ )?(?:why|who|what|whats|where|when|which|how)\b")
_GO_AHEAD = re.compile(r"\b(?:go ahead|proceed|continue|still (?:want|like))\b")
_SEVERAL = re.compile(r"\b(?:both|all|each|them|these|those|the [2-9])\b")
#: Words that fit any transaction, and so do not say which one is meant.
_GENERIC = word_set(
    "a an the this that these those it them 1 you your me my our us i we is be and or up down out through over in on "
    "for to of with now then today please go ahead proceed continue do so make get set take care put process confirm "
    "finalize complete submit apply lock change changes update request new everything all both"
)
_PAYMENT = frozenset(("charg", "card", "pay", "payme", "book", "reser", "order", "appoi"))


def stems(text: str) -> set[str]:
    """The words that carry a text's subject, without their endings. `rebook_flight` also has the stem of "book"."""
    words = [word for word in re.findall(r"[^\W_]+", _split_camel_case(text).lower()) if word not in _GENERIC]
    words += [word[2:] for word in words if word.startswith("re") and len(word) > 5]
    return {re.sub(r"(?<=...)(?:ing|ed|es|e|s)$", "", word)[:5] for word in words}


def _split_camel_case(text: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)


@dataclass(frozen=True)
class Subject:
    """A tool call in the words that people would use for it, as stems."""

    name: set[str]
    verb: str
    """The first word of its name."""
    context: set[str]
    """From its description, arguments and result, and from what the caller asked for."""
    rivals: set[str]
    """From the names of the call's other writes, less the words of its own description and arguments."""


@dataclass(frozen=True)
class Offer:
    """One question or proposal of the agent's."""

    text: str
    """The whole turn, with its terms."""
    question: str
    """Normalised. Empty for a proposal that was put as a statement."""
    action: str
    """What is proposed, from its verb on. Empty if the question only refers back, as "Shall I go ahead?" does."""

    def is_about(self, subject: Subject) -> bool:
        """Whether a yes to this could mean that call."""
        if not self.action:
            return not _ABOUT_A_FACT.search(self.question) or self.states_terms(subject)
        verb = self.action.split()[0]
        if verb in _TALK and not stems(verb) & subject.name:
            return any(stems(word) & subject.name for word in re.findall(r"\band (\w+)", self.action))
        named = stems(_PREPOSITION.sub("", self.action))
        if named & subject.rivals and subject.verb[:5] not in self.action:
            return False
        if named & subject.name:
            return True
        has_object = named - stems(verb)
        if not has_object:  # "Shall I sort that out?", but not "Shall I sign you up for the newsletter?"
            named = stems(self.action) - stems(verb)
            return not named or stems(verb) <= subject.context or self._shares(named, subject)
        return self._shares(named, subject)

    def puts_the_whole(self, subject: Subject) -> bool:
        """Whether this asks for the call itself again, as after a change of terms, and not about a detail of it."""
        if " or " in self.question or _OPEN_QUESTION.match(self.question):
            return False
        if self.action:
            return bool(stems(self.action.split()[0]) & subject.name)
        return bool(_GO_AHEAD.search(self.question)) or self.states_terms(subject)

    def states_terms(self, subject: Subject) -> bool:
        """Whether the turn gives a price or a time, or names the tool's action."""
        has_figure = any(entity.kind in ("amount", "time") for entity in spoken.entities(self.text))
        return has_figure or bool(stems(self.text) & (subject.name - subject.rivals - _PAYMENT))

    def names(self, value: Any) -> bool:
        return isinstance(value, str | int) and not isinstance(value, bool) and spoken.mentions(self.text, str(value))

    @property
    def is_plural(self) -> bool:
        return bool(_SEVERAL.search(f"{self.action} {self.question}"))

    def _shares(self, named: set[str], subject: Subject) -> bool:
        has_figure = any(stem[0].isdigit() for stem in named)
        return has_figure or bool(named & (subject.context | _PAYMENT))


def read_offers(text: str) -> list[Offer]:
    """What a yes or a no to this turn would answer. None if it ends by asking about the line, or proposes nothing."""
    clauses = list(_clauses(text))
    asked = [index for index, (_, is_question) in enumerate(clauses) if is_question]
    if not asked:
        action = _last_action([words for words, _ in clauses])
        return [Offer(text, "", action)] if action and not _ABOUT_THE_LINE.search(action) else []
    offers: list[Offer] = []
    for index in asked:
        question = clauses[index][0]
        before = [words for words, is_question in clauses[:index] if not is_question]
        action = _action(question)
        refers_back = not action and not _ABOUT_A_FACT.search(question)
        if _ABOUT_THE_LINE.search(question) or (refers_back and before and _ABOUT_THE_LINE.search(before[-1])):
            offers.clear()
        elif "anything else" not in question or " or " in question:
            offers.append(Offer(text, question, action or _last_action(before[-2:])))
    return offers


def _clauses(text: str) -> Iterator[tuple[str, bool]]:
    """Each statement and question, normalised, with whether it is a question."""
    for sentence in spoken.sentences(text):
        words = spoken.normalize(sentence)
        cue = _QUESTION.search(words)
        # A few words before the cue belong to the question: "Which one would you like?"
        if cue and len(words[: cue.start()].split()) > 3:
            yield words[: cue.start()].strip(), False
            words = words[cue.start() :]
        yield words, bool(cue) or sentence.endswith("?") or words.endswith((" right", " correct"))


def _action(words: str) -> str:
    """What a clause proposes, unless that is only to go ahead."""
    lead_ins = list(_LEAD_IN.finditer(words))
    action = words[lead_ins[0].end() :] if lead_ins else ""
    if len(lead_ins) > 1 and not stems(words[lead_ins[0].end() : lead_ins[1].start()]):
        action = words[lead_ins[1].end() :]  # "Can you confirm that you want to cancel?"
    return action if stems(action) else ""


def _last_action(statements: list[str]) -> str:
    """The latest proposal to do something. "Let me check" before an offer is not one."""
    actions = [action for words in statements if (action := _action(words))]
    doing = [action for action in actions if action.split()[0] not in _TALK]
    if doing:
        return " and ".join(doing)
    return _action(statements[-1]) if statements else ""
