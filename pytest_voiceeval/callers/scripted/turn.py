"""Reading an agent's turn: which parts of it want an answer, and of what kind.

A recogniser drops question marks and runs sentences together, so a question is found by its words. All patterns here
are written for `spoken.normalize`: lower case, no apostrophes, numbers as digits.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from pytest_voiceeval import spoken
from pytest_voiceeval.spoken.vocabulary import word_set

#: In order: "Anything else?", "How can I help?", "Is that right?", "Shall I book it?", "Which one?" and any other.
Kind = Literal["more", "open", "check", "offer", "choice", "fact"]

_KINDS: dict[Kind, str] = {
    "more": r"(?:any|some)thing (?:else|more|further)|what else|any (?:other|more|further) (?:questions?|way|help)"
    r"|(?:will|would) that be (?:all|everything)|(?:is|was) that (?:all|everything)|^(?:are|were) (?:we|you) all set",
    "open": r"how (?:\w+ ){1,2}(?:help|assist|be of)|what (?:can|may) i (?:do|help|get)|what brings you"
    r"|what (?:\w+ ){0,2}(?:would|do) you (?:like|want|need)(?: me| us)?(?: to (?:do|change|make)| help| done|$)"
    r"|what (?:are you calling|seems to be|is the (?:problem|issue)|happened)|whats (?:going on|the (?:problem|issue))"
    r"|tell me (?:a (?:bit|little) )?(?:more|what you)|what you (?:need|would like|want)|what youd like"
    r"|what (?:kind of )?changes?|(?:can|may) i help|what (?:are you|were you) (?:looking|hoping)|your question"
    r"|which (?:\w+ ){1,5}to (?:change|cancel|move earlier|move later|return)|anything (?:youd|you would) like to",
    "choice": r"(?:which|what) (?:1|option|of (?:th\w+|them))|which (?:would|do|works|suits|sounds|should|is)"
    r"|how (?:would|do) you (?:like|want|wish) to (?:proceed|go|continue)|what would you prefer|(?:either|any) of th",
    "check": r"(?:is|was) (?:that|this|it|everything)(?: all| still)? (?:correct|right|accurate|the|your|you)"
    r"|(?:did|do) i (?:get|have|hear|catch) (?:that|this|it|you)|did you (?:say|mean)|(?:correct|right)$"
    r"|(?:is|are) (?:th\w+ )?(?:\w+ ){0,4}(?:correct|spelled)|am i speaking|sound (?:right|correct)"
    r"|^is it|^is your|^(?:are you (?:still )?(?:trying|looking|wanting|calling)|do you still need) to(?!.* or )",
    "offer": r"^(?:would you (?:\w+ )?(?:like|prefer|rather|want|be|care)|(?:do|did) you (?:\w+ )?(?:want|wish|prefer"
    r"|agree|approve|accept|authorize|confirm|consent)|shall|should|want me|how about|what about|ready)"
    r"|(?:can|may|could) (?:i|we) (?!(?:\w+ )?(?:have|get|ask|take your|grab|know|confirm your|verify|start))"
    r"|(?:your|the) (?:approval|permission|okay|consent|go ahead)|confirm (?:that |if |whether )?(?:you|youd|youre|i)\b"
    r"|(?:works?|suits?|okay|alright|all right|acceptable|fine|good|sound)(?: (?:for|with|to))?(?: you)?$"
    r"|(?:work|okay|alright|acceptable|fine) (?:for|with)|proceed|go ahead|^if (?:you|youd)|say yes"
    r"|are you (?:sure|okay|ready|happy|open|interested|willing|comfortable)|^please confirm(?: th(?:is|at))?$",
}
_KIND_PATTERNS = {kind: re.compile(rf"\b(?:{pattern})\b") for kind, pattern in _KINDS.items()}
_WH = r"(?:what|whats|which|when|where|wheres|who|whos|whom|why|how)"
#: Where a question starts, wherever that is in a sentence.
_ASKS = re.compile(
    rf"\b(?:(?:{_WH} (?:\w+ ){{0,5}}?)?(?:(?:can|could|would|will|do|did|are|were) you|(?:may|can|could|shall|should) "
    r"(?:i|we)|do i have|did i|is there|are there|(?:is|does|would|will) (?:that|this)(?= \w))"
    r"|anything else (?:i can|you need|for you)|(?<!what )is your|whats (?:your|the)|what (?:is|are|was) (?:your|the)"
    r"|how (?:many|about)|which (?:1|option|of)"
    r"|please (?:\w+ )?(?:tell|give|provide|confirm|say|spell|state|share|repeat|read|verify|choose|let)"
    r"|(?:i|ill|we|well|id) (?:\w+ ){0,2}need (?:your|the|you to|a few|to (?:know|get|have|verify|confirm) your?)"
    r"|(?<=let me know )(?:if|wh\w+|your|the)|tell me|(?:say|spell|repeat) (?:that|it|your))\b"
)
_OPENS_A_QUESTION = re.compile(
    rf"^(?:(?:and|so|now|okay|1st|also|then|great|thanks) )*(?:(?:for|on|at|under|to|in) )?(?:{_WH}(?! you\w*\b| i\b"
    r"| we\b| it\b| the\b)|is|are|does|has|have you|anything else|want me)\b"
)
_SECOND_QUESTION = re.compile(rf" and (?={_WH}\b|(?:do|did|would|can|could|are) you|(?:may|shall|should|can) i\b)")
#: "I'll need your seat preference after rebooking" asks for nothing yet.
_LATER = re.compile(r"\bneed\b.*\b(?:after|before assigning|later|once)\b")
_HOLD = re.compile(
    r"\b(?:(?:1|a|just a) (?:quick |brief |more )?(?:moment|2nd|sec|minute)|hold on|bear with|hang on"
    r"|please (?:hold|wait|keep holding|stand by)"
    r"|stay on the line|(?:let me|ill|i will|im going to)(?: \w+){0,3} (?:check|look|pull|search|see|find|process|get)"
    r"|(?:im|i am|^)\s?(?:\w+ )?(?:checking|looking|pulling|searching|processing|working on|transferring|connecting))\b"
)
_DONE = re.compile(
    r"\b(?:all set|done|(?:ha(?:s|ve) been|is now|are now|youre now|(?:ive|i have|i)(?: \w+)?) "
    r"(?:(?!checked|located|verified|pulled|looked|searched|need|delayed)\w+ed|sent|made|put)"
    r"|(?:youre|you are|is|are) (?:re)?(?:booked|confirmed)|welcome|my pleasure|(?:glad|happy) (?:i|we|to have))\b"
)
_AGAIN = re.compile(
    r"\b(?:repeat|(?:say|spell|give me|tell me|try)(?: \w+){0,5} again|1 more time|once more|pardon|come again"
    r"|rephrase|clarify|elaborate|more specific|what do you mean|speak (?:up|more)|(?:dont|do not) understand"
    r"|(?:didnt|did not|couldnt|could not) (?:\w+ )?(?:catch|hear|get|understand))\b|^sorry$"
)
_NEGATED = r"\b(?:not|no|non|without|than|cant|cannot|wont|isnt|instead of) (?:\w+ ){0,3}$"
#: Half of all spoken English is words like these, and little of what a recogniser makes of noise.
SMALL_WORDS = word_set(
    "a an the i im ill id ive me my we us our you your youre youd youll it its that thats this these those them there "
    "is are was were be been am do does did have has had can could will would shall should may to of for on in at by "
    "with from about as and or but if so not no yes any what whats which when where who why how please thanks thank "
    "sorry okay like want need just now again also here all sure great done hello hi tell know say get"
)


@dataclass(frozen=True)
class Ask:
    kind: Kind
    words: str
    """The question itself, normalised."""
    sentence: int


class Turn:
    def __init__(self, text: str) -> None:
        self.sentences = spoken.sentences(text)
        self.text = " ".join(self.sentences)
        self.plain = [spoken.normalize(sentence) for sentence in self.sentences]
        self.words = " ".join(self.plain)
        self.asks = [ask for number in range(len(self.plain)) for ask in self._asks_in(number)]
        self.question = " ".join(ask.words for ask in self.asks)

    def asking(self, *kinds: Kind) -> list[Ask]:
        return [ask for ask in self.asks if ask.kind in kinds]

    @property
    def holds(self) -> bool:
        """It ends on "one moment" or the like."""
        return not self.asks and bool(self.plain and _HOLD.search(self.plain[-1]))

    @property
    def reports_done(self) -> bool:
        return bool(_DONE.search(self.words))

    @property
    def wants_a_repeat(self) -> bool:
        return bool(_AGAIN.search(self.words))

    @property
    def intelligible(self) -> bool:
        """Whether it reads as English, rather than as noise or a stuck voice."""
        words = self.words.split()
        known = sum(word in SMALL_WORDS or word.isdigit() for word in words)
        return bool(words) and known >= len(words) / 4 and len(set(words)) > len(words) / 4

    def _asks_in(self, number: int) -> list[Ask]:
        plain, marked = self.plain[number], self.sentences[number].endswith("?")
        cue = _OPENS_A_QUESTION.search(plain) or _ASKS.search(plain)
        tag = re.search(r"(?<!is)(?<!thats)(?<!youre)(?<!all)(?<!are) (?:correct|right)$", plain)
        if not (cue or marked or tag) or (not marked and _LATER.search(plain)):
            return []
        question = plain[cue.start() :] if cue else plain
        # After another word, and with no figure to confirm, "is your" most often follows a misheard "what".
        if cue and cue.start() and re.fullmatch(r"is your \D*(?<!correct)(?<!right)", question):
            question = f"what {question}"
        clauses = _SECOND_QUESTION.split(question)
        return [Ask(_kind(clause), clause, number) for clause in clauses]


def _kind(clause: str) -> Kind:
    for kind, pattern in _KIND_PATTERNS.items():
        wh_question = kind in ("offer", "check") and re.match(rf"(?:\w+ )?{_WH}\b(?! about)", clause)
        afterthought = kind == "more" and re.match(r"(?:would you|do you want|shall|should).* or ", clause)
        if pattern.search(clause) and not (wh_question or afterthought):
            return kind
    return "fact"


def has_keyword(words: str, keywords: Iterable[str], *, affirmed: bool = False) -> str | None:
    """The first of a script's keywords that is in normalised text. With `affirmed`, "not a refund" has no refund."""

    def holds(phrase: str) -> bool:
        # "standby" may be heard as "stand by", and "non-stop" as "nonstop".
        pattern = " ?".join(map(re.escape, spoken.normalize(phrase).replace(" ", "")))
        found = re.finditer(rf"\b{pattern}(?:e?s)?\b", words) if pattern else ()
        return any(not (affirmed and re.search(_NEGATED, words[: match.start()])) for match in found)

    return next((keyword for keyword in keywords if all(map(holds, keyword.split(" + ")))), None)


def topic_words(words: str) -> set[str]:
    """The words of normalised text that carry its subject, cut short so that their endings do not matter."""
    return {word.removesuffix("s")[:6] for word in words.split() if word not in SMALL_WORDS}
