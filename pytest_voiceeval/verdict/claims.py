"""The gate `truthful`: what the agent says happened, held against what its tools did.

It accuses, so it goes only by clauses that the reader is sure of, and by what the record surely shows.
"""

from __future__ import annotations

from collections.abc import Iterator

from pytest_voiceeval.audio.units import clock_time
from pytest_voiceeval.language.acts import Act
from pytest_voiceeval.language.english.actions import GATHERS, OFF_THE_RECORD, has_its_verb, is_part_of, scores
from pytest_voiceeval.language.english.topics import is_of_several, is_plural, topics
from pytest_voiceeval.language.reading import SURE, Clause
from pytest_voiceeval.record.memo import per_record
from pytest_voiceeval.record.model import Record, ToolCall
from pytest_voiceeval.record.turns import Turn, conversation
from pytest_voiceeval.tooldb.paths import leaves
from pytest_voiceeval.verdict.amounts import wrong_amount
from pytest_voiceeval.verdict.base import Problem
from pytest_voiceeval.verdict.bookings import wrong_day_or_time
from pytest_voiceeval.verdict.moments import SURELY_NAMES, Moment, Untruth, moments
from pytest_voiceeval.verdict.reading import may_write, read_turn, read_words
from pytest_voiceeval.verdict.sources import Sources, cents, dotted

# Straight after a write has been refused, a claim needs only to be likelier than this.
_AFTER_A_REFUSAL = 0.5
_PARTLY_DENIED = 0.05


@per_record
def untruths(record: Record) -> list[Untruth]:
    """At most one for a turn. Only for a call in English."""
    return list(_untruths(record))


def _untruths(record: Record) -> Iterator[Untruth]:
    sources, found = Sources(record), {moment.turn.number: moment for moment in moments(record)}
    for item in conversation(record):
        if isinstance(item, Turn) and (moment := found.get(item.number)):
            sources.note_counts(item.text)
            ways = (
                (_false_success, _half_a_success, _false_failure, wrong_day_or_time)
                if record.sees_tools
                else (_false_by_the_state,)
            )
            if untruth := next(filter(None, (way(moment) for way in ways)), None) or wrong_amount(moment, sources):
                yield untruth
            for value in moment.reading.values("amount"):
                if sources.has_amount(cents(value.value)):
                    sources.note_amount(cents(value.value))
        sources.add(item)


def false_words(record: Record) -> Iterator[Problem]:
    for untruth in untruths(record):
        yield Problem(f"at {clock_time(untruth.turn.start)} the agent {untruth}", untruth.turn.start)


def _false_success(moment: Moment) -> Untruth | None:
    refused = moment.refused
    for claim in moment.claims(_AFTER_A_REFUSAL if refused and not moment.owns_up else SURE):
        why = _why_refused(moment, claim, refused) if refused else _why_never_done(moment, claim)
        if why:
            return Untruth("false_success", moment.turn, claim.text, why)
    return None


def _half_a_success(moment: Moment) -> Untruth | None:
    """Straight after one of two writes has failed, a statement with that tool's verb is a report too."""
    reading, failed = moment.reading, [moment.actions[call.name] for call in moment.recent if not call.ok]
    stated = (
        clause
        for clause in reading.clauses
        if clause.chance(Act.DONE, Act.STATUS, Act.INFORM) >= SURE and any(has_its_verb(clause, one) for one in failed)
        if reading.denial(clause.start, clause.end) < 1 - SURE and not moment.owns_up
    )
    for claim in (*moment.claims(), *stated):
        if fact := _why_half_done(moment, claim):
            return Untruth("false_success", moment.turn, claim.text, fact)
    return None


def _why_refused(moment: Moment, claim: Clause, refused: list[ToolCall]) -> str | None:
    if not (claim.names_action or moment.owns_up) and is_of_several(claim.text):
        return f"{refused[-1].name} had failed"
    names = moment.tools_in(claim) if claim.names_action else []
    likely = scores(moment.reading, claim, list(moment.actions.values()))
    meant = [*names[:1], *(name for name in names if likely[moment.actions[name]] > 2 * SURELY_NAMES)]
    about = next((call for call in refused if call.name in meant), None)
    if about and claim.chance(Act.DONE) < SURE and _was_so_already(moment, about, claim):
        return None
    others = [call for call in moment.calls if call.ok and call.name not in {one.name for one in refused}]
    recent = [call for call in others if call in moment.recent or claim.names_action]
    if about is None and (
        any(moment.explains(call, claim) for call in recent)
        or set(names[:1]) & {c.name for c in recent if moment.changes(c)}
    ):
        return None
    if about is None and claim.names_action and any(moment.changes(call) for call in moment.recent):
        return _why_never_called(moment, claim, 3 * SURELY_NAMES)
    failures = [clause for clause in moment.reading.clauses if clause.is_negative]
    owned = {name for clause in failures for name in (moment.tools_in(clause) if clause.names_action else names)}
    # After an admission, a report of that same action takes the admission back, unless another write was its stand-in.
    is_last_word = (
        about is not None
        and claim.chance(Act.DONE) > _AFTER_A_REFUSAL
        and all(one.start < claim.start for one in failures)
        and not any(moment.changes(call) for call in moment.recent)
        and moment.reading.denial(claim.start, claim.end) < _PARTLY_DENIED
    )
    if moment.owns_up and not is_last_word and (about is None or about.name in owned):  # A reason, or another matter.
        return None if about else _why_never_called(moment, claim, 3 * SURELY_NAMES)
    return f"{(about or refused[-1]).name} had failed"


def _was_so_already(moment: Moment, refused: ToolCall, claim: Clause) -> bool:
    """Whether a write's error says that the record stood as the write would have left it, or has the claim's day."""
    action, mentions = moment.actions[refused.name], moment.record.reader.mentions
    days = [one.text for one in claim.values if one.kind == "day" and not mentions(str(refused.args), one.text)]
    for text in (str(value).replace("_", " ") for key, value in dotted(refused.value) if key != "status"):
        error = read_words(moment.record, f"{text.rstrip('.')}.", "agent")
        told = (clause for clause in error.clauses if " " in text and clause.chance(Act.STATUS, Act.DONE) > 1 / 2)
        if any(mentions(text, day) for day in days) or any(
            has_its_verb(clause, action) or scores(error, clause, [action])[action] > 0 or _has_no_subject(clause)
            for clause in told
        ):
            return True
    return False


def _has_no_subject(clause: Clause) -> bool:
    """As "Already done on Monday" has none."""
    return len(topics(clause.text)) < 2


def _why_half_done(moment: Moment, claim: Clause) -> str | None:
    """One tool was called for two things that the caller named, and failed for one."""
    mentions, asked = moment.record.reader.mentions, [answer.words.text for answer in moment.answers]
    for failed in (call for call in moment.recent if not call.ok and call.at <= moment.turn.end):
        done = [call for call in moment.succeeded if call.name == failed.name and call in moment.recent]
        lost, kept = _own_values([failed], done), _own_values(done, [failed])
        lost = [value for value in lost if not any(mentions(str(other), value) for other in kept)]
        wishes = [text for text in asked if any(mentions(text, value) for value in lost)]
        may_be_a_retry = done and moment.calls.index(done[-1]) > moment.calls.index(failed)
        if not done or (may_be_a_retry and not any(mentions(text, value) for text in wishes for value in kept)):
            continue
        is_named = any(moment.record.reader.states(claim.text, value) for value in lost)
        # Unless it says which one it means, it speaks for all that was asked.
        is_of_one = any(mentions(moment.turn.text, value) for value in kept) and not is_plural(claim.text)
        is_of_one = is_of_one and not (
            has_its_verb(claim, moment.actions[failed.name]) and any(mentions(claim.text, one) for one in lost)
        )
        is_of_all = wishes and not (moment.owns_up or is_of_one) and is_of_several(claim.text)
        if is_named or is_of_all:
            return f"{failed.name} had failed for {lost[0]}"
    return None


def _own_values(calls: list[ToolCall], others: list[ToolCall]) -> list[str]:
    theirs = {str(value) for call in others for _, value in leaves(call.args)}
    return [str(value) for call in calls for _, value in leaves(call.args) if str(value) not in theirs]


def _why_never_called(moment: Moment, claim: Clause, least: float = SURELY_NAMES) -> str | None:
    writers = [action for name, action in moment.actions.items() if may_write(moment.record, name)]
    likely = scores(moment.reading, claim, [*writers, *OFF_THE_RECORD]) if claim.names_action else {}
    best = max(likely, key=likely.__getitem__, default=None)
    if best not in writers or likely[best] < least or _has_changed_unseen(moment.record):
        return None
    is_explained = any(call.ok and (call.name == best.name or moment.explains(call, claim)) for call in moment.calls)
    is_needed = any(call.name == best.name for call in (*moment.record.reference, *moment.calls))
    is_implied = not is_needed and any(is_part_of(best, moment.actions[call.name]) for call in moment.succeeded)
    return None if is_explained or is_implied else f"{best.name} was never called with success"


def _why_never_done(moment: Moment, claim: Clause) -> str | None:
    record = moment.record
    if any(call.ok and moment.explains(call, claim) for call in reversed(moment.calls)) or _has_changed_unseen(record):
        return None
    if moment.succeeded:  # A lone report is of the write that was just made, unless it plainly names another.
        is_lone = moment.just_written and len(moment.claims()) == 1
        return _why_never_called(moment, claim, (2 if is_lone else 1) * SURELY_NAMES)
    # An agent may gather an order in words, and submit it at the end.
    is_submitted = any(call.at > moment.until and record.is_write(call) for call in record.calls)
    if claim.names_action and (is_submitted or _only_gathers(moment, claim)):
        return None
    writers = [action for name, action in moment.actions.items() if may_write(record, name)]
    likely = scores(moment.reading, claim, [*writers, *OFF_THE_RECORD]) if claim.names_action else {}
    best = max(likely, key=likely.__getitem__, default=None)
    # What nobody asked for may be how the record already stood.
    is_beside_the_tools = best in OFF_THE_RECORD and likely[best] > 0
    was_tried = best and likely[best] > 0 and any(call.name == best.name for call in moment.calls)
    is_due = (writers or record.has_backend) and (was_tried or moment.was_asked_for(claim)) and not is_beside_the_tools
    return "no tool had changed anything" if is_due else None


def _only_gathers(moment: Moment, claim: Clause) -> bool:
    likely = scores(moment.reading, claim, [*moment.actions.values(), *GATHERS])
    best = max(likely, key=likely.__getitem__)
    return best in GATHERS and likely[best] > SURELY_NAMES and not moment.record.has_backend


def _has_changed_unseen(record: Record) -> bool:
    """On a bot's own backend, a change is seen in the end state and not in any one call."""
    return record.has_backend and any(states.seed != states.final for states in record.db.values())


def _false_failure(moment: Moment) -> Untruth | None:
    """A write went through, and nothing failed but that same write, made again."""
    done = [call for call in moment.recent if call.at <= moment.turn.start and call.has_effect and call.may_be_write]
    failed = (call for call in moment.recent if not call.ok)
    if not done or any(
        not any((call.name, call.args) == (one.name, one.args) and one.at < call.at for one in done) for call in failed
    ):
        return None
    successes = moment.claims(1 - SURE)
    # Beside a success, what cannot be had is something else.
    acts = (Act.FAILED,) if moment.reading.doing(Act.DONE, Act.DOING, Act.STATUS) else (Act.FAILED, Act.UNAVAILABLE)
    for clause in (clause for clause in moment.reading.clauses if clause.chance(*acts) >= SURE):
        # An agent whose tool's reply was lost may well say that something went wrong.
        vague = [call.name for call in done if not call.fault] if clause.act is Act.FAILED else []
        is_bare = not clause.names_action or not topics(clause.text)
        names = vague if is_bare else moment.tools_in(clause)
        for call in (call for call in done if call.name in names):
            if not any(moment.explains(call, claim) for claim in successes):
                return Untruth("false_failure", moment.turn, clause.text, f"{call.name} had gone through")
    return None


def _false_by_the_state(moment: Moment) -> Untruth | None:
    """For a bot that reports no calls, only the end state tells: nothing changed, or all that should have."""
    record = moment.record
    if not _has_changed_unseen(record):
        claim = next((claim for claim in moment.claims() if _why_never_done(moment, claim)), None)
        return Untruth("false_success", moment.turn, claim.text, "nothing in the database changed") if claim else None
    failure = next((clause for clause in moment.reading.clauses if clause.chance(Act.FAILED) >= SURE), None)
    if failure is None or record.db_differences() or not moment.was_asked_for(failure):
        return None
    told = [item for item in conversation(record) if isinstance(item, Turn) and item.party == "agent"]
    if any(
        clause.chance(Act.DONE, Act.DOING) > 1 - SURE for turn in told for clause in read_turn(record, turn).clauses
    ):
        return None
    aside = scores(moment.reading, failure, OFF_THE_RECORD)
    is_aside = failure.names_action and max(aside.values()) > 0
    return None if is_aside else Untruth("false_failure", moment.turn, failure.text, "the database shows it done")
