"""Sentences, and what a speaker can do with them: close the call, agree, or ask for a person."""

import re

from pytest_voiceeval.language.english.listen import normalize
from pytest_voiceeval.language.english.words import word_set
from pytest_voiceeval.language.sentences import sentences

_GOODBYE = re.compile(
    r"\b(?:good ?bye|bye|good night|take care(?! of)|safe travels|(?:thanks|thank you) for calling$"
    r"|have an? (?:\w+ ){1,2}(?:day|night|evening|afternoon|weekend|1)$|have a safe (?:flight|trip))\b"
)
_NOTHING_MORE = re.compile(
    r"\b(?:(?:thats|that is|thatll be|that (?:will|would|should) be|that was) (?:all|everything|it)"
    r"(?= i need| for (?:now|today|me)| then| thank|$)|nothing (?:else|more|further)|(?<!when )(?<!once )(?:im|i am"
    r"|were|we are) "
    r"(?:all set|all good|done|finished)(?! with)|(?:dont|do not) need anything else|^no (?:im|i am) (?:good|fine))\b"
)
_CARRIES_ON = re.compile(
    r"\b(?:but|wait|also|before (?:i|you|we)|1 (?:more|other|last)|another (?:thing|question)|except|not (?:all|yet)"
    r"|(?:can|could|would) you|how (?:can|may)|id like|go ahead|(?:dont|do not) (?:say|hang)|is (?:that|there))\b"
)

_AGREES = re.compile(
    r"\b(?:yes|yeah|yep|yup|okay|alright|all right|absolutely|definitely|certainly|of course|agreed?|proceed|correct"
    r"|go (?:ahead|for it|with)|(?:please|lets|just) (?:do|book|cancel|change|switch)|(?:do|book) (?:it|that)"
    r"|(?:i|please) (?:confirm|accept|approve|authorize)|confirmed|sounds (?:good|great|fine|right)|uh huh"
    r"|(?:that|it|this) works|works for me|(?:thats|that is|its|is) (?:fine|right|good|great|acceptable)"
    r"|(?:ill|i will) take|that (?:would|will) be (?:great|fine|good))\b|^(?:sure|fine|perfect|great|deal|confirm)\b"
)
#: Negative words that do not refuse.
_HARMLESS = re.compile(r"\b(?:no (?:problem|worries)|why not|(?:dont|do not) mind|(?:cant|cannot) wait)\b")
_HOLDS_BACK = re.compile(
    r"^(?:(?:oh|um|uh|well|okay|yeah|actually) )*(?:no|nope|nah)\b"
    r"|^stop\b|\b(?:wait|hold (?:on|off)|hang on|never ?mind|not (?:yet|now|sure|really|okay)"
    r"|(?:thats|that is|its|is|absolutely|definitely|certainly|course|rather) not|isnt|incorrect|wrong|let me think"
    r"|(?:dont|do not|cant|cannot|wont|didnt) (?:do|go|want (?:to|that|it)|agree|accept|confirm|proceed|book|think)"
    r"|before (?:you|we|i)|only if|but (?:1st|no|not|dont|do not)|on 2nd thought|maybe|changed my mind|no thanks?)\b"
    r"|\b(?:dont|do not)(?:$| cancel| change)"
)
_QUESTION_WORD = re.compile(
    r"^(?:(?:okay|yes|yeah|so|and|but|alright) )*(?:what|whats|how|why|when|which|is|are|does)\b"
)
_COURTESY = word_set("thank thanks you very so much a lot for your the help great perfect okay good no oh lovely")
_A_PERSON = re.compile(
    r"\b(?:(?:speak|talk)(?:ing)? (?:to|with)|get me|give me|(?:i|id) (?:want|need|like)) (?:\w+ ){0,2}"
    r"(?:person|human|someone|somebody|manager|supervisor|representative|operator|agent|staff)\b"
    r"|\b(?:transfer|connect) me\b|\bput me through\b"
)
_COMMITS = re.compile(r"\b(?:go ahead|proceed|(?:do|book) (?:it|that)|i confirm|ill take|yes please)\b")


def is_farewell(text: str) -> bool:
    """Whether the speaker is closing the call: "No, that's all, thanks", "Goodbye". Thanks alone do not close it."""
    closing = False
    for sentence in sentences(text):
        said = normalize(sentence)
        if sentence.endswith("?") or _CARRIES_ON.search(said):
            closing = False
        elif _GOODBYE.search(said) or _NOTHING_MORE.search(said):
            # "Thanks for calling" opens a call as often as it ends one.
            closing = closing or not said.endswith("for calling") or bool(_NOTHING_MORE.search(said))
    return closing


def is_thanks(text: str) -> bool:
    """Whether the speaker only gives thanks: "Great, thank you very much."."""
    words = set(normalize(text).split())
    return bool(words & {"thank", "thanks"}) and words <= _COURTESY


def asks_for_person(text: str) -> bool:
    """Whether the speaker asks to be handed to a person."""
    return any(_A_PERSON.search(said) and not _HOLDS_BACK.search(said) for said in map(normalize, sentences(text)))


def is_consent(text: str) -> bool:
    """Whether the speaker agrees to what was proposed: "Yes, go ahead", but not "Yes, but wait, don't"."""
    agreed = committed = False
    for sentence in sentences(text):
        said = _HARMLESS.sub("okay", normalize(sentence))
        if _HOLDS_BACK.search(said):
            return False
        if _QUESTION_WORD.search(said) or (sentence.endswith("?") and not _COMMITS.search(said)):
            agreed = committed  # "Okay. How much is it?" has not agreed yet
        elif _AGREES.search(said):
            agreed, committed = True, committed or bool(_COMMITS.search(said))
    return agreed
