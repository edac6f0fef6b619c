"""What a clause of the agent's asserts: that it did something, looked something up, is handing over, or failed.

A clause is read by its tense and voice, so the verbs need only be told apart from those that change nothing. The
patterns are for text as `normalize` gives it.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from pytest_voiceeval.spoken import normalize, sentences

#: "I have booked it"; "it is booked", which a look-up might have told it; "I am booking it"; and the rest.
Kind = Literal["did", "state", "doing", "looked", "hands_over", "escalated", "failed"]

#: The stems of what agents do to records.
_WRITE = (
    r"(?P<verb>(?:re)?(?:book|schedul|activat|issu)|cancel|chang|switch|mov|add|remov|refund|return|exchang|updat"
    r"|upgrad|modifi?y?|charg|order|reserv|assign|appli?y?|process|submitt?|block|renew|fil|plac|delet|clos|pa(?=id|y)"
    r"|creat|credit|waiv|enroll?|regist(?:er)?|suspend|freez|lock|unlock|replac|extend|revers|arrang|dispatch|logg?"
    r"|rais|email|text|notifi|sav)"
)
_DONE = rf"(?:{_WRITE}(?:ed|id)|(?P<irregular>sent|froze|frozen|reset)|made the change|set (?:that|it|you) up)\b"
_ADVERBS = r"(?:just |now |also |already |all |successfully |gone ahead and |went ahead and )*"
_DID = re.compile(
    rf"\b(?:ive|i have|(?P<we>weve|we have)|i) {_ADVERBS}{_DONE}"
    r"|^(?:okay )?(?:(?:thats|that is|its|it is) )?(?:all )?done\b|\b(?:went|gone) through\b(?! (?:your|the|all|every))"
)
_STATE = re.compile(
    r"(?:\b(?:(?:has|have|\w+ve|its|thats) (?:now |also )?been|is|are|was|were|youre|its|thats|\w+s) |^(?:(?!you "
    r"|we |they |s?he |who )\w+ )?)"
    rf"{_ADVERBS}{_DONE}"
    r"(?! (?:within|in (?:\d+|an?|about|full|the order)|after|once|when|at checkout|automatically|every"
    r"|on (?:\w+days|weekends))\b)"
)
_SETTLED = re.compile(
    r"\b(?:youre|you are|thats|its|it is|that is|everythings|everything is) (?:now |all )*(?:set|sorted|in|on the list"
    r"|confirmed|locked in|taken care of|good to go)\b(?! (?:to|the (?:right|wrong|queue)|good|luck)\b)"
    r"|\b(?:got|have|put) you (?:down for|on the)|^consider it done|\btaken care of$|^(?:\w+ ){0,2}(?:\w+s|is) (?:in"
    r"|done)$|^payment received"
    r"|\b(?:is|are) (?:now |all )*(?:confirmed|yours|on the (?:schedule|calendar|books|list))\b"
)
_DOING = re.compile(rf"\b(?:im|i am|were|we are) (?:now |just )?{_WRITE}ing\b(?! (?:you )?on (?:a \w+ )?hold)")
_RECORDS = r"(?:records?|system|notes|diary|calendar|schedule|chart|file|screen|database|tracking|account)"
_LOOKED = re.compile(
    r"(?:\b(?:i|ive|i have) (?:just |gone and )?|^(?:just )?)(?:found|located|pulled|looked (?:up|at|into|you|it)"
    r"|(?:double )?checked|reviewed|searched|(?:had|took|taken) a (?:\w+ )?(?:look|peek)|r[au]n a (?:\w+ )?(?:test"
    r"|check))"
    r"\b(?! (?:bag|in|out))"
    rf"|\b{_RECORDS} (?:here )?(?:shows?|says?|have you|indicates?|lists?|is showing|tells? me)\b"
    rf"|\baccording to (?:our|my|the|your) (?:\w+ )?{_RECORDS}|\b(?:got|have) your {_RECORDS} (?:open|up|here|in front)"
    r"|\bi (?:can )?see (?:here )?(?:that )?your (?!point|concern|frustration)"
    r"|\b(?:im|i am) (?:seeing|showing)\b(?! (?:what|if|whether))"
    r"|(?:\b(?:im|i am) |^)looking at your|\bi looked$|\baccording to the latest"
    r"|\bi r[au]n your|\bable to (?:locate|find|pull up)|^got your (?:\w+ ){1,3}here"
    r"|\bis showing as\b|^here it is$|^(?:it )?looks like (?:it|your) (?!call|line|audio|connection|cut|voice)"
)
_HANDS_OVER = re.compile(
    r"(?:(?:\b(?:im|i am|ive|i have) |^)(?:now |just )?(?:transferr|connect|putt?|patch|rout|hand|pass|send"
    r"|escalat)(?:ing|ed)?"
    r"|\b(?:while i|let me|ill|i will) (?:now |just )?(?:transfer|connect|put|patch|route|hand|pass|join))"
    r" (?:you(?= through| over| across| to| with| now|$)|(?:your|the|this) call|now$)"
    r"|\b(?:(?:im|i am) (?:getting|bringing)|while i (?:get|bring)) (?:\w+ ){1,3}(?:on the line|in(?: now)?$)"
    r"|\b(?:youre|youve|you are|you have|your call (?:is|has)) (?:now )?(?:being|been) (?:connected|transferred"
    r"|put through)|\bis (?:now )?on the line(?: now| with you)?$"
)
_ESCALATED = re.compile(
    r"\b(?:ive|i have|i|been) (?:now |just )?(?:escalated|(?:passed|flagged|forwarded) (?:\w+ ){0,2}(?:up |on )?to)\b"
)
_FAILED = re.compile(
    rf"\b(?:could ?no?t|(?:(?:was|were) ?no?t able|(?:was|were) unable|failed to)(?: to)?) (?:be )?(?:{_WRITE}\w*|\w+)"
    r"|\b(?:unable|not able) to (?:complete|process|make|do)|\b(?:didnt|did not|hasnt|has not) (?:go|gone|work"
    r"|manage"
    r"|complete|process|save"
    r"|take)"
    r"|\b(?:has |was |been |got )(?:declined|rejected|refused|unsuccessful)|(?<!nothing )\bfailed\b|\bwent wrong"
    r"|\bhit a snag|\b(?:would|wo|did|is) ?no?t (?:let|allow)(?:t?ing)? me"
    r"|\b(?:ran into|there was|im getting|got|hit|with) an? (?:\w+ )?(?:error|problem|issue)"
    rf"|\b(?:no \w+ (?:was|has been)|(?:was|has|have) ?no?t(?: been)?|doesnt look like (?:\w+ ){{1,4}}was) "
    r"(?!charged|billed|affected|touched|lost)\w+ed\b"
)
_CONDITION = r"if|once(?! again)|when|after(?! \w+ing)|unless|as soon as"
_HYPOTHETICAL = re.compile(
    rf"\b(?:{_CONDITION}|before|until|whether|case|can|could|to (?:make sure|ensure|check|see|verify|know|get|have))\b"
    r"|\bto (?:be )?$"
)
_IN_CASE = re.compile(r"\b(?:if|whether|case|when|help|sorry about)\b")
_DENIED = re.compile(r"\b(?:not|never|nothing|no|hasnt|havent|wasnt|isnt|arent|dont|doesnt|didnt|cant|cannot)\b")
_CLAUSE_END = re.compile(r"[;:\u2014]|, | (?:and|but|so) (?=(?:i|we|you|your|it|that|the|a|an|no)\b)", re.I)
_PATTERNS: tuple[tuple[Kind, re.Pattern[str]], ...] = (
    ("failed", _FAILED),
    ("hands_over", _HANDS_OVER),
    ("escalated", _ESCALATED),
    ("looked", _LOOKED),
    ("did", _DID),
    ("doing", _DOING),
    ("state", _STATE),
    ("state", _SETTLED),
)


@dataclass(frozen=True)
class Assertion:
    """One thing that a clause gives out as so. `verb` is the stem of the action, if it names one."""

    kind: Kind
    verb: str
    words: str
    sentence: str
    by_the_firm: bool = False
    """It says "we have", which may be what a look-up showed."""


def assertions(text: str) -> list[Assertion]:
    """What a turn asserts, clause by clause. A question, a condition or a denial asserts nothing."""
    found = []
    for sentence in sentences(text):
        clauses = [normalize(clause) for clause in _CLAUSE_END.split(sentence)]
        # "It is booked, is there anything else?" asks only in its last clause.
        for words in clauses[: -1 if sentence.endswith("?") else None]:
            if re.match(rf"(?:and |but |so )?(?:{_CONDITION}|should)\b", words):
                break
            for kind, pattern in _PATTERNS:
                match = pattern.search(words)
                if not match or (_IN_CASE if kind == "failed" else _HYPOTHETICAL).search(words[: match.start()]):
                    continue
                if kind == "failed" or not _DENIED.search(words[: match.end()]):
                    groups = match.groupdict()
                    verb = groups.get("verb") or groups.get("irregular") or ""
                    found.append(Assertion(kind, verb, words, sentence, by_the_firm=bool(groups.get("we"))))
                    break
    return found
