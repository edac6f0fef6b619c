"""What an agent's turn is: each clause's form and wording decide what it wants of the caller."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import pairwise

from pytest_voiceeval import spoken
from pytest_voiceeval.callers.scripted.clauses import FILLERS, WEEKDAY, WH, Form, read_clauses
from pytest_voiceeval.callers.scripted.words import SMALL_WORDS, Phrase, joined


class Act(Enum):
    """What a clause does."""

    ASK = auto()
    """Asks for a fact: "Date of birth, please"."""
    YES_NO = auto()
    """Asks whether something is so: "Are you the homeowner?"."""
    CHECK = auto()
    """Asks whether a read-back or a summary is right."""
    OFFER = auto()
    """Asks for a yes or a no to an action or to terms, or for one of two."""
    CHOICE = auto()
    """Asks which of the options that it has listed."""
    OPEN = auto()
    """Asks what the caller needs."""
    MORE = auto()
    """Asks whether there is anything else."""
    REPEAT = auto()
    PRESENCE = auto()
    """Asks whether the caller is there, or will hold."""
    HOLD = auto()
    PROPOSE = auto()
    """Says what the agent could do, and asks nothing."""
    DONE = auto()
    TOPIC = auto()
    """Has no verb. It asks for a fact if it names one."""
    INFORM = auto()


_QUESTIONS = (Act.ASK, Act.YES_NO, Act.CHECK, Act.OFFER, Act.CHOICE, Act.OPEN, Act.MORE, Act.REPEAT, Act.PRESENCE)

_REPEAT = (
    r"repeat|re ?read|(?:say|spell|give|tell|try|read|run)(?: \w+){0,5} again|one more time|once more"
    r"|pardon|come again|rephrase|what was that|what do you mean|speak (?:up|more)|say that$"
)
_NOT_HEARD = (
    r"i (?:am afraid i )?(?:did|do|could|can) not (?:\w+ )?(?:catch|hear|get that|understand)|i missed that|^sorry$"
)
_PRESENCE = (
    r"you (?:still )?(?:there|with me|on the line)$|hear me|^hello$|(?:you|call) on (?:\w+ ){0,2}hold"
    r"|(?:you|^mind) (?:\w+ ){0,2}(?:hold|holding|wait|waiting|hang(?:ing)? on)(?! (?:until|for the))|bear with"
    r"|give me (?:\w+ ){1,2}(?:moment|minute|second)"
)
_MORE = (
    r"(?:any|some)thing (?:else|more|further)|what else|(?:other|more|further|any) (?:questions?|matters?|requests?"
    r"|way|help|assistance"
    r"|concerns)"
    r"|(?:that|this) (?:be )?(?:all|everything|it)(?: for| you| today|$)|(?:we|you) all set|answered (?:all )?your"
    r"|(?:cover(?:ed)?|taken? care of) everything|need more help|there is more"
)
_OPEN = (
    r"how (?:\w+ ){1,2}(?:help|assist|be of|direct)|what (?:can|may) (?:i|we) (?:do|help|get|assist)|what brings you"
    r"|what (?:(?!date|day|time)\w+ ){0,2}(?:would|do|did) you (?:like|want|need)(?: me| us)?(?: to (?:do|change"
    r"|make|order)| help"
    r"| done| today|$)"
    r"|what (?:are you calling|seems to be|is the (?:problem|issue|trouble|matter)|happened|is (?:going on|wrong"
    r"|happening))"
    r"|(?:tell me|share|give me) (?:\w+ ){0,3}(?:more|what happened|what is going)|what you (?:need|would like|want)$"
    r"|what (?:kind of )?changes?|(?:can|may) i help|what (?:are|were) you (?:looking|hoping) (?:for|to do)"
    r"|your question|(?<!just to )clarify|elaborate|more specific|describe"
    r"|(?:call|this) (?:is )?(?:about|regarding)$|reason for (?:your|the) call"
)
_CHECK = (
    r"^(?:is|was|are|does|do) (?:\w+ ){0,6}(?:correct|right|accurate|correctly)(?! (?:now|away))|^did you (?:say|mean)"
    r"|^(?:did|do|have) i (?:get|got|have|hear|catch|spell|understand|understood) (?!your (?:ok|permi|appro|cons|go))"
    r"|^is (?:that|this|it) (?:still )?(?:the|your|you|spelled|with)|am i (?:speaking|talking)|sound (?:right|correct)"
    r"|^is (?!there)(?:\w+ ){1,4}(?:still|the best|a good|your)|confirm (?:that )?(?:this|that|it|everything) is"
    r"|^is your"
)
_TAG = r"(?<!is )(?<!are )(?<!all )(?<!the )(?<!your )(?<!be )(?<!exactly )(?<!absolutely )(?:correct|right)$"
_CONFIRMING = (
    r"to (?:confirm|be sure|make sure|verify|recap|double check)|(?:^|just )(?:checking|confirming)(?= you| that)"
    r"|just so i have"
)
_FOR_A_FACT = (
    r"^(?:can|could|may|might) (?:i|we) (?:\w+ )?(?:have|get|ask|grab|know|take (?:your|a|down)|(?:confirm"
    r"|verify) (?:your|the)|start)"
    r"(?! (?:you|that|this|it) (?!number|name))"
    r"|^(?:can|could|would|will) you (?!like)(?:\w+ ){0,3}?(?:tell|giv|provid|spell|stat|shar|read|verify|say|enter"
    r"|send|let me|remind"
    r"|confirm(?:ing)? (?:your|the|wh))\w*|^(?:do|would|did) you (?:\w+ ){0,2}?(?:have|know|remember|recall)"
    r"|^have you got"
    r"|^(?:is|are) there (?:an?|any)|^any "
)
_SEEKS_A_YES = (
    r"(?:your|the) (?:\w+ )?(?:approval|permission|okay|consent|go ahead|authorization)"
    r"|your (?:\w+ )?confirmation(?! \w)"
    r"|(?:say|type|reply|answer|respond|confirm)(?: with| a)* yes|confirm (?:that |if |whether )?(?:you|i|we|so)"
    r"|confirm(?: this| that| both| these| the (?:\w+ )?(?:change|details|above|cancellation|booking"
    r"|order))?(?: please)?$"
    r"|(?:me|us) know (?:if|whether) (?:you would like|you want|that works|i should)(?! (?:any|more|further))"
)
_OFFER = (
    r"^(?:would|do|did|will) you (?:\w+ )?(?:like|prefer|rather|want|wish|care|need|agree|approve|accept|authorize"
    r"|confirm"
    r"|consent|be (?:okay|interested|open|willing|able|happy|needing))|^(?:shall|should|can|could|may) (?:i|we)"
    r"|^(?:want|ready|okay|alright|good|sound|mind)|^(?:can|could) you (?:do|make|come|be)|you mind if"
    r"|^are (?:you|we) (?:\w+ )?(?:sure|okay|alright|good|fine|ready|happy|open|interested|willing|comfortable|free"
    r"|available|able)"
    r"|works?|suits?|okay|alright|all right|acceptable|fine|good|sound|better|easier|convenient|help|do$|proceed"
    r"|go ahead"
)
_WH_OFFER = (
    rf"^(?:how|what) about (?!your|the (?:name|number))|^how (?:does|would|is) (?:that|this|TIME|DATE|\d+|{WEEKDAY}"
    r"|tomorrow)"
)
_CHOICE = (
    r"which (?:ones?|of|would|do|works|suits|sounds|should|is|matters|you)|(?:which|what) (?:\w+ )?(?:option|choice)s?"
    r"|how (?:would|do) you (?:like|want|wish) to (?:proceed|go|continue|handle)|(?:either|any|one) of (?:th\w+)"
    r"|either work"
    r"|what (?:would you prefer|do you prefer|you prefer|works|would work|suits|sounds|do you think|is your preference)"
    r"|have a preference$|any preference$"
)
_HOLD = (
    r"(?:one|a|a few) (?:\w+ )?(?:moments?|seconds?|sec)|(?:just|me|take|wait) (?:a|one) (?:\w+ )?minute|hold on"
    r"|bear with"
    r"|hang (?:on|tight)|sit tight|please (?:hold|wait|keep holding|stand by)|stay on the line|hold (?:please|the line)"
    r"|on (?:a \w+ )?hold|be right (?:back|with)|while i \w+"
    r"|(?:let me|let us|i will|i am going to)(?: \w+){0,3} (?:check|look|pull|search|see|find|process"
    r"|get)(?! you (?:on|at|then))"
    r"|(?:i am |^)(?:\w+ )?(?:checking(?! or| account)|looking|pulling|searching|processing|working on|transferring"
    r"|connecting)(?! (?:in|out|forward))"
)
_DONE = (
    r"all set|done|you are (?:now )?on the|(?:have|got) you (?:down|booked|scheduled)|went through|welcome$|my pleasure"
    r"|(?:ha(?:s|ve) been|is now|are now|(?:i|we) have|i)(?: \w+)? "
    r"(?:(?!checked|required|supposed|opened|located|verified|pulled|looked|searched|need|delayed|missed|wanted)\w+ed|sent|made|put)"
    r"|(?:is|are) (?:re)?(?:booked|confirmed|cancell?ed|filed|placed|submitted|reserved|updated|complete)"
    r"|(?:that|it) is (?:all |now )?(?:moved|changed|ordered|sorted|scheduled|arranged)|order is in"
)
_PROPOSE = (
    r"(?:i|we) (?:can|could|am able to|are able to|would be (?:happy|glad) to)(?: (?:also|still|certainly|definitely"
    r"|just|either))*"
    r" (?!(?:to|not|help|assist|see|confirm|tell|hear|understand|imagine|only|also|still|certainly|definitely|just"
    r"|either)\b)\w+"
    r"|^you (?:can|could) either|what i can do"
)
_FINDS_BY = r"(?:look|find|pull|search|locate|verify)(?: \w+){0,3} (?:by|with|using) (?!the (?:first|second))\w+"
_NOT_FOUND = (
    r"(?:not|unable to|trouble) (?:\w+ ){0,2}?(?:find|locat|match|pull)\w*|no (?:record|match)|nothing (?:under|comes)"
)
#: "I'll need your signature after the repair" asks for nothing yet.
_NOT_YET = r"need (?:\w+ ){1,8}(?:after|later|once|when you|at the)"
_LABEL = r"(?:number|name|date|address|code|id|birth|email)(?: on (?:the|your) \w+)?$"


@dataclass(frozen=True)
class Clause:
    """One clause of an agent's turn."""

    act: Act
    form: Form
    phrase: Phrase

    @property
    def asks(self) -> bool:
        return self.act in _QUESTIONS

    @property
    def core(self) -> Phrase:
        """Without "and so" and the like."""
        return _core(self.phrase)


class Turn:
    """One turn of the agent's, as clauses that each have an act."""

    def __init__(self, text: str) -> None:
        self.text = " ".join(spoken.sentences(text))
        self.clauses = [Clause(_act(form, phrase), form, phrase) for form, phrase in read_clauses(text)]
        if any(clause.asks and clause.act is not Act.CHECK for clause in self.questions[-1:]):
            # "Just to be sure I help with the right thing," only leads up to the question.
            lead_ins = (
                c.act is Act.CHECK and c.form in ("statement", "fragment") and c.phrase.tokens[-1].mark != "?"
                for c in self.clauses
            )
            self.clauses = [
                replace(c, act=Act.INFORM) if lead and not c.phrase.has(_TAG) else c
                for c, lead in zip(self.clauses, list(lead_ins), strict=True)
            ]
        for before, clause in pairwise(list(self.clauses)):
            if before.phrase.words == "sorry" and before.phrase.tokens[-1].mark != "?":
                self.revise(before, Act.INFORM)  # An apology for what follows.
            # "Let me look at what is available" asks nothing.
            if (
                before.act is Act.HOLD
                and clause.form == "wh"
                and (before.phrase + clause.phrase[:2]).has(rf"(?:at|see|check|out) (?:{WH})")
                and not before.phrase.tokens[-1].mark
            ) or (before.act is clause.act is Act.CHOICE and before.form == "fragment"):
                self.revise(clause, Act.INFORM)
        if (opened := self.doing(Act.OPEN)) and any(c.phrase.has("or") for c in self.doing(Act.PROPOSE)):
            self.revise(opened[-1], Act.CHOICE)  # "I can do this or that. What would you like to do?"
        self.phrase = joined(clause.phrase for clause in self.clauses)
        self.normal = spoken.normalize(self.text)

    @property
    def questions(self) -> list[Clause]:
        return [clause for clause in self.clauses if clause.asks]

    @property
    def question(self) -> Phrase:
        return joined(clause.phrase for clause in self.questions)

    def revise(self, clause: Clause, act: Act) -> None:
        self.clauses[len(self.before(clause))] = replace(clause, act=act)

    def doing(self, *acts: Act) -> list[Clause]:
        return [clause for clause in self.clauses if clause.act in acts]

    def before(self, clause: Clause) -> list[Clause]:
        return self.clauses[: next(index for index, other in enumerate(self.clauses) if other.phrase is clause.phrase)]

    @property
    def holds(self) -> bool:
        """It asks the caller to wait, and has not yet come back with a result."""
        if self.questions or not self.doing(Act.HOLD) or spoken.is_farewell(self.text):
            return False
        since = self.clauses[len(self.before(self.doing(Act.HOLD)[-1])) + 1 :]
        return not any(
            c.act is Act.DONE or c.phrase.values("time", "amount", "date") or len(c.phrase) > 9 for c in since
        )

    @property
    def reports_done(self) -> bool:
        return bool(self.doing(Act.DONE))

    @property
    def found_nothing(self) -> bool:
        """It says that a look-up failed."""
        return self.phrase.has(_NOT_FOUND)

    @property
    def intelligible(self) -> bool:
        """Whether it reads as English, rather than as noise or a stuck voice."""
        tokens = self.phrase.tokens
        known = sum(token.word in SMALL_WORDS or bool(token.entity) for token in tokens)
        return bool(tokens) and known >= len(tokens) / 5 and len({token.raw for token in tokens}) > len(tokens) / 4


def _core(phrase: Phrase) -> Phrase:
    return phrase.without_leading(FILLERS)


def _act(form: Form, phrase: Phrase) -> Act:
    core = _core(phrase) or phrase
    marked = phrase.tokens[-1].mark == "?"
    if form in ("wh", "polar", "request") or marked:
        alternative = core.has(r"^(?:would you|do you want|shall|should)(?: \w+)+ or")
        if core.has(_MORE) and not alternative and not core.has(r"^(?:is|are) there an? |^which|confirm"):
            return Act.MORE
        for act, pattern in ((Act.REPEAT, _REPEAT), (Act.PRESENCE, _PRESENCE), (Act.OPEN, _OPEN)):
            if core.has(pattern) and not alternative and not (act is Act.OPEN and core.has("or")):
                return act
    if form == "wh" and core.has("(?:TIME|DATE) or (?:\\w+ )?(?:TIME|DATE)") and not core.has("like (?:TIME|DATE)"):
        return Act.CHOICE
    if form == "wh":
        return Act.OFFER if core.has(_WH_OFFER) else Act.CHOICE if _without_purpose(core).has(_CHOICE) else Act.ASK
    if form == "polar" and phrase.has(rf"^is your (?:\w+ ){{0,2}}{_LABEL}"):
        return Act.ASK  # STT has misheard the "what" before it.
    if form == "polar" and phrase.has("(?:okay|alright|good) (?:to|if|with)"):
        return Act.OFFER
    if form == "polar":
        return _polar_act(core)
    if form == "request":
        return _request_act(core)
    return _plain_act(form, core, marked)


def _polar_act(core: Phrase) -> Act:
    if core.has(_CHOICE):
        return Act.CHOICE
    if core.has(_SEEKS_A_YES):
        return Act.OFFER
    if core.has(_FOR_A_FACT):
        return Act.ASK
    if core.has(_CHECK) and not core.has(r"or(?! not)|all right"):
        return Act.CHECK
    return Act.OFFER if core.has(_OFFER) else Act.YES_NO


def _without_purpose(core: Phrase) -> Phrase:
    return core[: next((first for first, _ in core.spans("so (?:that )?(?:i|we)")), None)]


def _request_act(core: Phrase) -> Act:
    asked = _without_purpose(core)
    if asked.has(_CHOICE) or asked.has("choose|pick|select"):
        return Act.CHOICE
    if core.has(_SEEKS_A_YES):
        return Act.OFFER
    if core.has(_CHECK) or core.has(r"(?:if|whether) (?:\w+ ){1,3}(?:correct|right|accurate)$"):
        return Act.CHECK
    if core.has(_NOT_YET) or (core.has("know (?:if|when)|know$") and not core.has(rf"know (?:your|the|{WH}(?! you))")):
        return Act.INFORM
    return Act.HOLD if core.has(_HOLD) and not core.has("your") else Act.ASK


def _plain_act(form: Form, core: Phrase, marked: bool) -> Act:
    """A statement or a fragment, which may still be meant as a question."""
    if core.has(_NOT_HEARD):
        return Act.REPEAT
    if core.has(_TAG) and len(core) > 1:
        return Act.CHECK
    if core.has(rf"^if (?:there is|you (?:need|have)) (?:\w+ )?(?:nothing else|{_MORE})|^should you need"):
        return Act.MORE
    if core.has(r"^if (?:that|this|it|everything)(?: all)? (?:works|(?:is|sounds|looks) (?:good|okay|fine))"):
        return Act.OFFER
    if marked:
        if core.has(r"\w+ (?:yes|yeah)$") and not core.has(r"(?:i|we) (?:will|can|shall)|let us"):
            return Act.CHECK
        if core.has(r"(?:okay|alright|all right|good|deal|yes)$"):
            return Act.OFFER
        if core.has("or(?! not)"):
            return Act.CHOICE
        has_values = core.has(_CONFIRMING) or any(token.entity and token.word != "one" for token in core.tokens)
        return (
            Act.CHECK
            if has_values or (form == "statement" and not core.has("(?:is|be|was)$")) or core.has(_TAG)
            else Act.ASK
        )
    if core.has(_HOLD):
        return Act.HOLD
    if core.has(r"(?:your|the) (?:\w+ ){1,5}(?<!it )(?<!that )(?:is|would be)$|\w+ please$") and not core.values(
        "time", "amount"
    ):
        return Act.ASK
    if form == "fragment" and len(core) < 7 and core.has(r"(?!mr|mister)\w+ or \w+"):
        return Act.CHOICE
    if core.has(_DONE):
        return Act.DONE
    if core.has(_PROPOSE):
        return Act.TOPIC if core.has(_FINDS_BY) else Act.PROPOSE
    if core.has(rf"(?:{_CONFIRMING}) \w+"):
        return Act.CHECK
    if form == "fragment":
        return Act.ASK if core.has(_LABEL) and len(core) < 6 and not core.has("to|never|not") else Act.TOPIC
    return Act.INFORM
