"""The scripted caller, which needs no key. docs/scripted-caller.md describes its script.

facts, lookup              what the caller knows, and which fact is asked for
echoes, readback, flags    which facts the agent says back, and whether one is misread
options, wants, calendar   what the caller wants: which option suits
answers, wording           its answer to each kind of question, and its words
script, replies            which answer a turn gets, and the scenario's own rules
"""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace

from pytest_voiceeval.call.phone import Phone
from pytest_voiceeval.callers.base import Briefing, SpeakingCaller
from pytest_voiceeval.callers.scripted.replies import OnlyReplies, scripted_line
from pytest_voiceeval.callers.scripted.script import Script
from pytest_voiceeval.callers.scripted.wording import Wording
from pytest_voiceeval.conversation.converse import Brain, Reply
from pytest_voiceeval.errors import CannotRun, VoiceEvalError
from pytest_voiceeval.language import Language
from pytest_voiceeval.language.acts import Act, Course
from pytest_voiceeval.language.english.language import English
from pytest_voiceeval.language.english.offers import offers_in
from pytest_voiceeval.language.reading import SURE, Reading
from pytest_voiceeval.record.model import Ending
from pytest_voiceeval.scenario.directions import direction_of
from pytest_voiceeval.scenario.script import CallerSpec, Request
from pytest_voiceeval.secrets import excerpt

logger = logging.getLogger(__name__)

# Before one line: for a read-back, and for an offer.
_MAX_YESES = 2


class ScriptedCaller(SpeakingCaller):
    """Follows a scenario's script. It keeps the lines and requests that are still to come."""

    name, follows_script = "scripted", True
    _lines: Sequence[str] = ()
    """Those of `lines` that it has yet to say."""
    _requests: Sequence[Request] = ()

    def brief(self, briefing: Briefing) -> None:
        if not briefing.scenario.caller.has_script:
            raise CannotRun("the scripted caller needs `opening` or `lines` under `caller`")
        spec, language = briefing.scenario.caller, briefing.language
        if not (language.is_english or spec.lines or spec.replies):
            fix = "give it `lines` or `replies`, or use the LLM caller"
            raise CannotRun(f"the scripted caller understands only English, and the call is in {language.name}: {fix}")
        super().brief(briefing)

    def script(self) -> list[str]:
        return self.briefing.scenario.caller.in_order

    async def run(self, phone: Phone) -> None:
        spec = self.briefing.scenario.caller
        self._lines = lines = [line for line in spec.in_order if spec.lines and direction_of(line).kind == "turn"]
        await self.converse(
            phone, _or_giving_up(_in_order(lines, phone.reader) if spec.lines else self._listening(spec, phone))
        )

    def has_more_to_ask(self) -> bool:
        if any(not request.unless for request in self._requests):
            return True
        language = self.briefing.language
        left = [line for line in self._lines if not language.is_farewell(line, "caller")]
        if not language.is_english:  # The last line may be a farewell that we do not know.
            return len(self._lines) > 1 or any(line.endswith("?") or language.is_consent(line) for line in left)
        return any(language.caller_act(line) not in (Act.SOCIAL, Act.ACK) for line in left)

    async def wrap_up(self) -> None:
        if self._talk and self._lines and self.has_more_to_ask():
            self._talk.phone.note("left_out", what=" ".join(self._lines), reason="the call ended before these lines")
        await super().wrap_up()

    def _listening(self, spec: CallerSpec, phone: Phone) -> Brain:
        language, chance = self.briefing.language, self.briefing.random("wording")
        now = str(self.briefing.scenario.today) if self.briefing.scenario.floats else phone.now
        dialogue: Script | OnlyReplies
        if isinstance(language, English):
            vocabulary = self.briefing.scenario.load_domain().vocabulary
            dialogue = Script(spec, language, now, chance, vocabulary, may_mishear=not phone.text_only)
        else:
            dialogue = OnlyReplies(spec, language, Wording(chance))
        self._requests = dialogue.replies.requests

        async def brain(heard: str | None) -> Reply:
            return dialogue.answer(heard)

        return brain


def _or_giving_up(brain: Brain) -> Brain:
    """Fail the trial if the rules break on the agent's words. As an error, those words would earn it another try."""

    async def guarded(heard: str | None) -> Reply | str | None:
        try:
            return await brain(heard)
        except VoiceEvalError:
            raise
        except Exception as error:
            if not heard:
                raise
            logger.debug("the scripted caller's rules raised", exc_info=True)
            detail = (
                f'the scripted caller could not follow "{excerpt(heard)}" ({type(error).__name__}); '
                "if a person could, the fault is in its rules, so use the LLM caller for this scenario"
            )
            return Reply(give_up=Ending(reason="caller_lost", fault="agent", detail=detail))

    return guarded


def _in_order(lines: list[str], language: Language) -> Brain:
    total, waiting, confirmed, last = len(lines), False, 0, Reply()

    async def brain(heard: str | None) -> Reply:
        nonlocal waiting, confirmed, last
        turn = language.read(heard or "", "agent") if len(lines) < total and isinstance(language, English) else None
        waited, waiting = waiting, turn is not None and turn.holds
        # Silence is the agent's to answer for, unless it follows what only sounded like "one moment".
        if not last.holds and (waiting or (heard is None and len(lines) < total and not waited)):
            return Reply()
        if not lines:
            return Reply(hang_up=True)
        if turn and direction_of(lines[0]).confirms and confirmed < _MAX_YESES and _asks_for_a_yes(turn):
            confirmed += 1
            return Reply("Yes.", consent=True, act=Act.YES)
        line, confirmed = scripted_line(lines.pop(0), language), 0
        is_goodbye = not lines and language.is_farewell(line.text, "caller")
        last = replace(line, last=not lines, hang_up=is_goodbye, holds=bool(lines) and _asks_to_hold(line, language))
        return last

    return brain


def _asks_to_hold(line: Reply, language: Language) -> bool:
    """A call screener does so in the words that an agent would use."""
    turn = language.read(line.text, "agent") if isinstance(language, English) and line.act is not Act.YES else None
    if turn is None or turn.questions:
        return False
    puts_through = any(clause.chance(Act.TRANSFER) >= SURE for clause in turn.clauses[-1:])
    return puts_through or (turn.holds and any(clause.chance(Act.HOLD) >= SURE for clause in turn.clauses))


def _asks_for_a_yes(turn: Reading) -> bool:
    """Whether a turn reads something back or offers one course, and has not yet reported a success."""
    offers = offers_in(turn)
    return len(offers) == 1 and offers[0].clause.asks and offers[0].course is Course.ACT and not turn.doing(Act.DONE)


def create() -> ScriptedCaller:
    return ScriptedCaller()
