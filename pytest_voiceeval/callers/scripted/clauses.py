"""Cuts a turn into clauses, and tells the form of each from its grammar.

    "i have friday open | does that work | if not | i can check monday"

STT drops question marks and runs sentences together, so a clause starts wherever English starts one: at a question
word, at a verb before its subject, at a request, or at a new subject. Punctuation adds boundaries, but none needs it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal

from pytest_voiceeval.callers.scripted.words import Phrase, read_sentences
from pytest_voiceeval.language.english.words import word_set

#: "What day?", "Is it Friday?", "Tell me the day", "It is Friday", and "The day, please", which has no verb.
Form = Literal["wh", "polar", "request", "statement", "fragment"]

AUX = "can|could|may|shall|should|would|will|do|does|did|is|are|was|were|have|has|am"
WH = "what|which|when|where|who|whom|whose|why|how"
WEEKDAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)day"
#: Words that open a clause and add nothing to it.
FILLERS = (
    r"(?:(?:and|so|now|okay|alright|all right|first|next|also|then|but|great|perfect|thanks|thank you|sure|yes|well"
    r"|lastly|finally|um|uh|oh|just|if so|got it|of course|no problem|certainly|absolutely|sorry|wonderful)(?: |$))*"
)

_WHEN = rf"TIME|DATE|\d+|{WEEKDAY}|today|tomorrow|next|mornings?|afternoons?|evenings?"
_JUDGED = "works?|suit|okay|alright|all right|good|better|best|easier|fine|right|correct|acceptable|convenient|still"
_POLAR = (
    r"(?:can|could|may|shall|should|would|will|do|did) (?:i|we|you)|am i|(?:are|were) (?:you|we|there|those|these|they)"
    r"|(?:is|was|does|would|will|did|has) (?:that|this|it|there|everything|he|she|either|any|anyone)"
    r"(?! (?:i|we|it|there|you (?:are|will|can|have))\b)|have (?:you|i)(?! (?:down|booked|on|in|at|for|scheduled|as)\b)"
    rf"|(?:is|does|would|will) (?:your|the|{_WHEN}|CODE|PHONE|EMAIL|one of)"
    rf"(?= (?:(?!is |does )\w+ ){{0,6}}(?:{_JUDGED})\b)|is your"
)
#: Questions that leave out their first words.
_CLIPPED = (
    r"want (?:me to|to|it|that|one)|(?:okay|alright|ready|good) (?:to|if|with (?:you|that))|sound (?:good|okay|right)"
    r"|(?:any|some)thing (?:else|more|further)|any (?:other|more|special|preference|questions?|chance)|mind if"
)
_NOUNS = r"(?:of (?:the|your) |(?!(?:i|we|you|it|they|the|a|an|your|is|was|are)\b)\w+ )"
_WH_QUESTION = (
    rf"(?:what|which|whose|how) {_NOUNS}{{0,6}}?(?:{_POLAR})"
    rf"|(?:when|where|who|whom|why) (?:exactly |else )?(?:{_POLAR}|is|was|are)"
    rf"|(?:what|how) {_NOUNS}{{0,3}}?(?:{AUX})|which (?:ones?|of|is (?:better|best|easier))"
    rf"|which (?!(?:{AUX})\b){_NOUNS}{{1,2}}?(?:{AUX})|(?:what|which) {_NOUNS}{{0,3}}?(?:works?|suits?|sounds?|matters)"
    r"|what (?:seems|brings|happened|else|about|kind|type|sort|time|day|date|size)|how (?:many|much|old|about|soon)"
)
_GIVE = (
    "tell|give|provide|confirm|say|spell|state|share|repeat|read|verify|choose|pick|select|enter|send|describe|type"
    "|reply|answer|specify"
)
_REQUEST = (
    rf"(?:please|kindly|go ahead and|if you (?:could|can|would)) (?:\w+ )?(?:{_GIVE}|let (?:me|us) know)"
    r"|(?:tell|give|send|read|remind) (?:me|us)(?! (?:\w+ ){0,3}(?:moment|second|sec|minute|call|ring|shout))"
    r"|let (?:me|us) know"
    r"|(?:say|type|reply|answer|respond)(?: with)? yes|let (?:me|us) (?:\w+ )?(?:get|grab|have|take|start with) your"
    r"|(?:i|we) (?:(?:will|would|am|are|going to|just|also|do|first|still|only|now) )*"
    r"(?:need(?! to (?!(?:\w+ )?(?:know|get|have|verify|confirm|ask|collect|record|take)\b))"
    r"|have to (?:know|get|ask|record|verify)|(?:can )?(?:take|grab) (?:your|that number))"
    r"|all i need|(?:it|that) would (?:help|be helpful|be useful) to (?:know|have|get)"
)
_STATEMENT = (
    r"(?:i|we) \w+|(?:there|here) (?:is|are)|(?:that|it|this) (?:is|was|will|would|comes|costs|has|can|should|usually)"
    r"|you (?:are|will|would|have|can|could)|let me|if (?:you|so|not|there|that|anything)|but|however|please \w+"
    r"|just to (?:confirm|be sure|check|make sure|verify)|(?:one|just a|just one) (?:moment|second|sec|minute)"
)
#: Inside a question these go on describing its subject: "the number we have on file".
_RELATIVE = r"(?:i|we) (?:can|could|should|have on|need|may|might)|you \w+|that \w+|if (?:you|that)|but|please"
#: A stock phrase, after which something new starts.
_STOCK = r"help (?:you )?with that|sorry to hear that|by the way|no problem|got it|of course"
_SUBJECTS = word_set("i we they to not")
_THINGS = word_set("it that this here there which news problem issue reason thing catch")
_EMBEDS = word_set("know me us see check ask confirm verify record understand is on sure of out exactly")
_BINDS = word_set(
    f"{AUX} {WH} if while once until because as after before unless whether since confirm know sure think me".replace(
        "|", " "
    )
)
_LEADS_IN = word_set("and so now also or just then")
_LEADS_WH = word_set("for on at under to in about around roughly approximately from with")
_VERBLESS_END = r"and (?:your|the|a|an)(?: (?!(?:AUX|i|we|you)\b)[a-z]+){1,5}$".replace("AUX", AUX)


def read_clauses(text: str) -> list[tuple[Form, Phrase]]:
    clauses: list[tuple[Form, Phrase]] = []
    for sentence in read_sentences(text):
        for form, phrase in _cut(sentence):
            if clauses and _continues(*clauses[-1], form, phrase):
                clauses[-1] = (clauses[-1][0], clauses[-1][1] + phrase)
            else:
                clauses.append((form, phrase))
    return clauses


def _continues(last_form: Form, last: Phrase, form: Form, phrase: Phrase) -> bool:
    """Whether a clause is a further alternative of a question, or an item of the list that a request announced."""
    if last_form in ("wh", "polar") and phrase.word(0) == "or":
        return True
    announced = any(token.mark == ":" for token in last.tokens) or phrase.tokens[0].starts_item
    return last_form in ("request", "polar", "wh") and form == "fragment" and announced and last.tokens[-1].mark != "?"


def _cut(sentence: Phrase) -> Iterator[tuple[Form, Phrase]]:
    start, index = 0, 0
    form: Form | None = None
    while index < len(sentence):
        found, length = _opening(sentence, index, start, form)
        if found:
            boundary = index
            while boundary > start and _leads_in(sentence, boundary - 1, found):
                boundary -= 1
            if boundary > start:
                yield form or _plain_form(sentence[start:boundary]), sentence[start:boundary]
            start, form = boundary, None if found == "fragment" else found
        index += length
    yield form or _plain_form(sentence[start:]), sentence[start:]


def _leads_in(sentence: Phrase, index: int, form: Form) -> bool:
    word = sentence.word(index)
    if (sentence.word(index - 1), word) in (("right", "now"), ("if", "so")):
        return False
    return word in _LEADS_IN or (form == "wh" and word in _LEADS_WH and not sentence.tokens[index].mark)


def _opening(sentence: Phrase, index: int, start: int, current: Form | None) -> tuple[Form | None, int]:
    """The form of the clause that starts at a token, if one does, and how many tokens show it."""
    rest = sentence[index : index + 14].words
    at_start = bool(re.fullmatch(FILLERS, sentence[start:index].words))
    paused = at_start or bool(sentence.tokens[index - 1].mark)
    before = "" if paused else sentence.word(index - 1)
    asking = current in ("wh", "polar", "request")

    def length(pattern: str) -> int:
        match = re.match(rf"(?:{pattern})\b", rest)
        return len(match[0].split()) if match else 0

    if asking and sentence.word(index - 1) == "or":
        return None, length(_POLAR) or 1
    if (sentence.word(index - 2), before) in (("here", "is"), ("that", "is")) and length(WH):
        return None, 2  # "Here is what is available" asks nothing.
    embedded = before in _EMBEDS and (current == "request" or not length(rf"(?:\w+ ){{1,6}}?(?:{_POLAR})"))
    if not (embedded and before not in ("is", "on", "out", "sure", "me", "us")) and (size := length(_WH_QUESTION)):
        return (None if asking and before in ("me", "us") else "wh"), size
    if (
        at_start
        and length(rf"(?:{WH})(?! (?:i|we|you|it|the|a|that|your|they)\b)")
        and (rest[:8] != "which is" or not index)
    ):
        return "wh", 1
    has_subject = before in _SUBJECTS or (before in _THINGS and length(r"is (?:your|the|that (?:the|your)|\d|[A-Z])"))
    if size := length(_POLAR):
        # "Your total is the best we have" has its subject first. A question in mid-stream follows a finished clause.
        unfinished = not paused and current is None and length(r"(?:is|will|would) (?:the|\d+|[A-Z]+)")
        if not (has_subject or unfinished or (before in ("will", "do", "can") and length("have|do"))):
            is_its_verb = current == "wh" and index - start < 7 and not paused and before != "and"
            return (None if is_its_verb else "polar"), size
    if at_start and length(rf"any (?!of|time)\w+\b(?! (?:{AUX}))"):
        return "polar", 2
    if at_start and length(r"(?:is|are|does|has|did|was|would|will|can|could) (?!not|do|be|you)\w+"):
        return "polar", 2
    governed = (
        before in _SUBJECTS or before in _BINDS or before in ("you", "be", "need", "also", "still", "for", "with")
    )
    if (size := length(_CLIPPED)) and not governed and (paused or not asking):
        return "polar", size
    if size := length(_REQUEST):
        bound = (current in ("wh", "polar") and not paused and before not in ("and", "so")) or before in ("if", "will")
        return (None if bound else "request"), size
    if (size := length(_STATEMENT)) and before not in _BINDS and not (asking and not paused and length(_RELATIVE)):
        return (None if asking and before == "that" and current == "request" else "statement"), size
    unmarked_end = sentence.tokens[-1].mark != "." or paused
    if not asking and not at_start and unmarked_end and re.match(_VERBLESS_END, sentence[index:].words):
        return "fragment", 2
    if index > start and not asking and re.search(rf"\b(?:{_STOCK})$", sentence[start:index].words):
        return "fragment", 1
    return None, 1


def _plain_form(phrase: Phrase) -> Form:
    return "statement" if phrase[:-1].has(rf"{AUX}|i|we") else "fragment"
