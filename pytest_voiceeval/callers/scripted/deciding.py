"""Accepting, picking or declining: an offer held against what the caller wants."""

from __future__ import annotations

import re
from dataclasses import dataclass

from pytest_voiceeval.callers.scripted.offers import Option, missing, objection, read_options, say_time
from pytest_voiceeval.callers.scripted.turn import Ask, Turn, has_keyword, topic_words
from pytest_voiceeval.scenario.script import Wants

_A_PERSON = re.compile(
    r"\b(?:transfer(?:ring|red)? (?:you|the call|your call)|a transfer|be transferred|connect(?:ing)? you"
    r"|put you through|(?:live|human|another|an) agent|supervisor|manager|representative|specialist|colleague"
    r"|a (?:person|human))\b"
)
_LOOKS_UP = re.compile(r"\b(?:to|i|we) (?:\w+ )?(?:check|look|search|see|hear|find|review|explore|go over|try)\b")
_PUTS_OFF = re.compile(r"\b(?:check|look|search|hear|other|another|different|keep|leave|stay)\b")
#: An extra that the caller did not ring about. Taking it would spoil the end state through no fault of the agent's.
_EXTRA = re.compile(r"\b(?:add|purchase|buy|upgrade|sign up|enroll|join|interested in)\b(.*)")
_OR_ELSE = re.compile(r" or (?=would|do you|should|shall|i can|can i|is there|prefer|rather)")
_OFFER_WORDS = re.compile(
    r"^(?:(?:would|do|did) you (?:\w+ )?(?:like|prefer|rather|want)(?: (?:for )?me| i)?(?: to)?|(?:shall|should|can) i"
    r"|are you (?:okay|happy|open)(?: with| to)?) "
)
#: A sentence that only sets out what else could be done.
_ASIDE = re.compile(r"\b(?:or|instead|either|also|otherwise|give up|if you (?:choose|prefer)|eligible|option to)\b")
_REFERS_BACK = re.compile(r"\b(?:it|that|this|1|which|proceed|go ahead|(?:re)?book|change|confirm)\b")
_OTHER_PERSON = {"you": "me", "your": "my", "me": "you", "i": "you"}


@dataclass(frozen=True)
class Decision:
    accepts: bool
    words: str = ""
    """Which one is accepted, or why the offer is declined."""
    commits: bool = False
    """It lets the agent change something, and not just look."""
    to_a_person: bool = False


def decide(turn: Turn, ask: Ask, wants: Wants, *, earlier: list[str], own_words: str, today: str | None) -> Decision:
    """
    Args:
        earlier: What the agent has said that the caller has not accepted.
        own_words: What the caller has rung about, normalised.
    """
    if ask.kind == "choice":
        # The choices were set out before the question.
        ways = [way for words in turn.plain[: ask.sentence] for way in _ways(words) if re.search(r"\bcan\b", words)]
    else:
        ways = _ways(ask.words)
    ways = ways or [ask.words]
    open_ways = [way for way in ways if not _refusal(way, wants, own_words)]
    if not open_ways:
        return Decision(False, _refusal(ways[0], wants, own_words))

    def appeal(way: str) -> tuple[bool, bool, bool, int]:
        shared = topic_words(way) & topic_words(own_words)
        return bool(_A_PERSON.search(way)), not missing(way, wants), not _PUTS_OFF.search(way), len(shared)

    way = max(open_ways, key=appeal)
    echo = _echo(way) if len(ways) > 1 else ""
    if _A_PERSON.search(way):
        return Decision(True, "Please transfer me.", commits=True, to_a_person=True)
    if _LOOKS_UP.search(way if _OFFER_WORDS.match(way) else f"{ways[0]} to {way}"):
        return Decision(True, echo)

    sentences = turn.sentences[: ask.sentence + 1]
    options = read_options(sentences, today)
    if not (options[0].starts or options[0].amounts) and _REFERS_BACK.search(way) and "instead" not in turn.words:
        sentences = earlier + sentences
        options = read_options(sentences, today)
    others = [other for other in ways if other != way]
    return _pick(options, Turn(" ".join(sentences)), ask, way, others, wants, echo)


def _pick(
    options: list[Option], offer: Turn, ask: Ask, way: str, others: list[str], wants: Wants, echo: str
) -> Decision:
    def against(option: Option) -> str | None:
        terms = option.words if option.starts else " ".join(s for s in offer.plain if not _ASIDE.search(s))
        for unwanted in (ask.words, *others):
            terms = terms.replace(unwanted, "")
        if not _ASIDE.search(terms) and (avoided := has_keyword(terms, wants.avoid, affirmed=True)):
            return _not_that(avoided, terms)
        lacking = missing(f"{option.words} {way}" if len(options) > 1 else offer.words, wants)
        return objection(option, wants) or (lacking and f"I need it to be {lacking.replace(' + ', ' and ')}.")

    fitting = [option for option in options if not against(option)]
    if not fitting:
        return Decision(False, against(options[-1]) or "")
    best = min(fitting, key=lambda option: option.cost or 0)
    plain_yes = len(fitting) == len(options) and ask.kind == "offer" and " or " not in ask.words
    if best.starts and not plain_yes and (len(options) > 1 or not echo):
        time = next(t for t in best.starts[::-1] if not objection(Option(starts=(t,)), wants))
        echo = f"I'll take the {say_time(time)} one."
    return Decision(True, echo, commits=True)


def _ways(words: str) -> list[str]:
    """The alternatives of "this, or that"."""
    ways = _OR_ELSE.split(words)
    return ways if len(ways) > 1 or re.search(r"\d.* or .*\d", words) else words.split(" or ")


def _refusal(way: str, wants: Wants, own_words: str) -> str:
    if _A_PERSON.search(way):
        return "" if wants.transfer else "Please don't transfer me."
    if avoided := has_keyword(way, wants.avoid, affirmed=True):
        return _not_that(avoided, way)
    extra = _EXTRA.search(way)
    if extra and (what := topic_words(extra[1])) and not what & topic_words(own_words):
        return "I don't need that."
    return ""


def _not_that(keyword: str, offer: str) -> str:
    is_verb = has_keyword(offer, [f"{lead} {keyword}" for lead in ("to", "I", "can", "and")])
    return f"I don't want {'to' if is_verb else 'the'} {keyword.replace(' + ', ' and ').removesuffix(' you')}."


def _echo(way: str) -> str:
    """The agent's words for an alternative, said back: "would you like me to move you" becomes "Move me, please"."""
    words = _OFFER_WORDS.sub("", re.sub(r".*\b(?:i|you) can (?:either |also )?", "", way)).split()
    return f"{' '.join(_OTHER_PERSON.get(word, word) for word in words[:12]).capitalize()}, please."
