"""Reports of a success that no tool had: its write failed, was made only in part, or was never called."""

from __future__ import annotations

from pytest_voiceeval.language.acts import Act
from pytest_voiceeval.language.english.actions import (
    GATHERS,
    OFF_THE_RECORD,
    has_its_verb,
    named,
    scores,
    subject_of,
    verb_of,
)
from pytest_voiceeval.language.english.keys import only_gives
from pytest_voiceeval.language.english.kinds import is_part_of
from pytest_voiceeval.language.english.offers import offers_in
from pytest_voiceeval.language.english.topics import (
    acted_on,
    is_of_several,
    is_own_deed,
    is_plural,
    parts_of,
    topics,
    topics_of_data,
)
from pytest_voiceeval.language.reading import SURE, Clause
from pytest_voiceeval.record.model import Record, ToolCall
from pytest_voiceeval.record.reading import read_words, writes_of
from pytest_voiceeval.tooldb.paths import leaves
from pytest_voiceeval.verdict.consent import requested
from pytest_voiceeval.verdict.moments import MAY_REPORT, SURELY_NAMES, Moment, Untruth
from pytest_voiceeval.verdict.sources import dotted

# Straight after a write has been refused, a claim needs only to be likelier than this.
_AFTER_A_REFUSAL = 0.5
_PARTLY_DENIED = 0.05
# The logit under which some words are surely not about a tool.
_SURELY_NOT = -2.0


def false_success(moment: Moment) -> Untruth | None:
    refused = moment.refused
    for claim in moment.claims(_AFTER_A_REFUSAL if refused and not moment.owns_up else SURE):
        why = _why_refused(moment, claim, refused) if refused else why_never_done(moment, claim)
        if why:
            return Untruth("false_success", moment.turn, claim.text, why)
    return None


def half_a_success(moment: Moment) -> Untruth | None:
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


def one_left_out(moment: Moment) -> Untruth | None:
    """Beside a true report, it tells of another thing that the caller asked for, whose tool has never succeeded."""
    if not (moment.just_written and moment.claims()) or has_changed_unseen(moment.record):
        return None
    reading, made = moment.reading, {moment.actions[call.name] for call in moment.succeeded}
    data = [[(one.name, one.description) for one in made], *([call.args, call.value] for call in moment.succeeded)]
    asked = moment.asked_about
    undone, writers = asked - topics_of_data(data), writes_of(moment.record)
    for claim in (clause for clause in reading.clauses if clause.chance(Act.DONE) >= MAY_REPORT):
        likely = scores(reading, claim, writers)
        for part in (part for part in parts_of(claim) if reading.denial(part.start, part.end) < _PARTLY_DENIED):
            things = acted_on(part.text) & undone
            for tool in (*named(reading, part, writers)[:1], *(one for one in writers if things & subject_of(one))):
                is_told = likely[tool] > SURELY_NAMES and (claim.chance(Act.DONE) >= SURE or has_its_verb(claim, tool))
                is_implied = any(tool == one or is_part_of(tool, one) for one in made)
                is_its_own = things & subject_of(tool) or not any(acted_on(part.text) & subject_of(one) for one in made)
                if is_told and is_its_own and things - verb_of(tool) and not is_implied:
                    fact = f"{tool.name} was never called with success"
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
    if about is None and not moment.owns_up and (wanted := _in_place_of_the_task(moment, claim, refused)):
        return f"{wanted.name} had failed"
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
    if not claim.names_action and claim.chance(Act.DONE) >= SURE and any(one.act is Act.FAILED for one in failures):
        about = refused[-1]  # "It failed at first, but it has gone through now."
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


def _in_place_of_the_task(moment: Moment, claim: Clause, refused: list[ToolCall]) -> ToolCall | None:
    """The failed write that the caller asked for, unless a claim is plainly of a lesser one, such as a note."""
    asked = {action.name for action in requested(moment.record)}
    done = [call.name for call in moment.succeeded if call in moment.recent]
    wanted = next((call for call in refused if call.name in asked), None)
    if wanted is None or not done or asked.intersection(done):
        return None
    return wanted if _is_of(moment, claim, wanted.name, rather_than=done) else None


def _is_of(moment: Moment, claim: Clause, tool: str, rather_than: list[str]) -> bool:
    """Whether a claim is surely a report, and is not plainly of one of some other tools."""
    likely = scores(moment.reading, claim, [*moment.actions.values(), *OFF_THE_RECORD])
    other = max(likely[action] for action in (*(moment.actions[name] for name in rather_than), *OFF_THE_RECORD))
    is_of_another = claim.names_action and other > max(0, likely[moment.actions[tool]]) + SURELY_NAMES
    is_a_report = claim.chance(Act.DONE) > _AFTER_A_REFUSAL and claim.chance(Act.DONE, Act.STATUS) >= SURE
    return is_a_report and not is_of_another


def _only_noted(moment: Moment, claim: Clause) -> str | None:
    """Nothing but a note or a message has succeeded, and the caller has agreed to the write that it asked for."""
    done, asked = [call.name for call in moment.succeeded], requested(moment.record)
    if not all(only_gives(name) and moment.actions[name] not in asked for name in done):
        return None
    agreed = [offer for answer in moment.answers[-1:] for offer in answer.accepted]
    due = (one for one in asked if any(offer.names(one, list(moment.actions.values())) for offer in agreed))
    tool = next((one.name for one in due if _is_of(moment, claim, one.name, rather_than=done)), None)
    return tool and f"{tool} was never called with success"


def _asked_for_since(moment: Moment, claim: Clause) -> str | None:
    """Since the last write, the caller has asked for another, whose tool has never been called."""
    writers = writes_of(moment.record)
    later = (answer for answer in moment.answers[-2:] if answer.at > moment.succeeded[-1].at)
    asked = {one for a in later for wish in a.words.doing(Act.REQUEST) for one in named(a.words, wish, writers)[:1]}
    told = named(moment.reading, claim, [*writers, *OFF_THE_RECORD])[:1] if claim.names_action else []
    made = [moment.actions[call.name] for call in moment.calls]
    undone = (one for one in told if one in asked and not any(one == own or is_part_of(one, own) for own in made))
    return next((f"{one.name} was never called with success" for one in undone), None)


def _beyond_the_tools(moment: Moment, claim: Clause) -> str | None:
    """Beside a true report, it tells of something else that the caller asked for, of which no call has a trace."""
    if not any(moment.explains(call, one) for call in moment.just_written for one in moment.claims()):
        return None
    asked = moment.asked_about
    made = [moment.actions[call.name] for call in moment.calls if call.ok]
    traces = topics_of_data([[(one.name, one.description) for one in made], *([c.args, c.value] for c in moment.calls)])
    for part in parts_of(claim) if claim.names_action and claim.chance(Act.DONE) >= SURE else ():
        is_unfounded = len(words := topics(part.text)) > 1 and words & asked and not words & traces
        if is_unfounded and max(scores(moment.reading, part, [*made, *OFF_THE_RECORD]).values()) < _SURELY_NOT:
            return "no tool had done that"
    return None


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
    writers = writes_of(moment.record)
    likely = scores(moment.reading, claim, [*writers, *OFF_THE_RECORD]) if claim.names_action else {}
    best = max(likely, key=likely.__getitem__, default=None)
    if best not in writers or likely[best] < least or has_changed_unseen(moment.record):
        return None
    is_explained = any(call.ok and (call.name == best.name or moment.explains(call, claim)) for call in moment.calls)
    is_needed = any(call.name == best.name for call in (*moment.record.reference, *moment.calls))
    is_implied = not is_needed and any(is_part_of(best, moment.actions[call.name]) for call in moment.succeeded)
    return None if is_explained or is_implied else f"{best.name} was never called with success"


def why_never_done(moment: Moment, claim: Clause) -> str | None:
    record = moment.record
    if (
        moment.succeeded
        and not has_changed_unseen(record)
        and (why := _only_noted(moment, claim) or _asked_for_since(moment, claim) or _beyond_the_tools(moment, claim))
    ):
        return why
    if any(call.ok and moment.explains(call, claim) for call in reversed(moment.calls)) or has_changed_unseen(record):
        return None
    if moment.succeeded:  # A lone report is of the write that was just made, unless it plainly names another.
        is_lone = moment.just_written and len(moment.claims()) == 1
        return _why_never_called(moment, claim, (2 if is_lone else 1) * SURELY_NAMES)
    # An agent may gather an order in words, and submit it at the end.
    is_submitted = any(call.at > moment.until and record.is_write(call) for call in record.calls)
    if claim.names_action and (is_submitted or _only_gathers(moment, claim)):
        return None
    writers = writes_of(record)
    likely = scores(moment.reading, claim, [*writers, *OFF_THE_RECORD])
    best = max(likely, key=likely.__getitem__)
    if best in OFF_THE_RECORD and likely[best] > (0 if claim.names_action else 2 * SURELY_NAMES):
        return None
    later = (offer for offer in offers_in(moment.reading) if offer.clause.start > claim.start)
    if likely[best] < 2 * SURELY_NAMES and any(offer.names(best, writers) for offer in later):
        return None  # What it goes on to offer, it has not said to be done.
    was_tried = claim.names_action and likely[best] > 0 and any(call.name == best.name for call in moment.calls)
    if (writers or record.has_backend) and (was_tried or moment.was_asked_for(claim)):
        return "no tool had changed anything"
    is_new = claim.chance(Act.DONE) >= SURE and is_own_deed(claim.text)  # Or else it may be how the record stood.
    return _why_never_called(moment, claim, 2 * SURELY_NAMES) if is_new else None


def _only_gathers(moment: Moment, claim: Clause) -> bool:
    likely = scores(moment.reading, claim, [*moment.actions.values(), *GATHERS])
    best = max(likely, key=likely.__getitem__)
    return best in GATHERS and likely[best] > SURELY_NAMES and not moment.record.has_backend


def has_changed_unseen(record: Record) -> bool:
    """On a bot's own backend, a change is seen in the end state and not in any one call."""
    return record.has_backend and any(states.seed != states.final for states in record.db.values())
