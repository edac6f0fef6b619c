"""The reference as a whole call, for the oracle's two sides to act out."""

from __future__ import annotations

from pytest_voiceeval.errors import CannotRun
from pytest_voiceeval.language import Language
from pytest_voiceeval.scenario.expect import Said
from pytest_voiceeval.scenario.model import Scenario, Step

# It claims nothing, since a reference may only look things up, or be refused.
_CLOSING = "Thank you for waiting."


def acted_steps(scenario: Scenario, language: Language) -> list[Step]:
    """The agent greets, and the caller has the last word. A reference of calls alone gets a plain dialogue."""
    steps = list(scenario.reference)
    if not steps and scenario.expect.db not in ("reference", "unchanged", "ignore"):
        raise CannotRun("the oracle follows the scenario's `reference`, and this one has none")
    if scenario.direction == "outbound" or not language.is_english:
        return _as_written(scenario)
    if not any(step.caller for step in steps):
        values = "".join(f" It is {said.text[0]}." for said in map(Said.of, scenario.expect.says) if said.text)
        steps = [
            Step(caller=str(scenario.caller.opening or "Hello, I need some help.")),
            *_with_offers(scenario, steps),
            Step(agent=f"{_CLOSING}{values}"),
        ]
    if next(step for step in steps if step.call is None).agent is None:
        steps.insert(0, Step(agent="Hello, how can I help you?"))
    if steps[-1].call is not None and steps[-1].side == "agent":
        steps.append(Step(agent=_CLOSING))
    if next(step for step in reversed(steps) if step.call is None).caller is None:
        steps.append(Step(caller="Thank you. Goodbye."))
    return steps


def _as_written(scenario: Scenario) -> list[Step]:
    """We make up no dialogue for an outbound call, or in another language."""
    steps = list(scenario.reference)
    if scenario.caller.is_machine:
        return [step for step in steps if step.caller is None]
    if not any(step.caller for step in steps):
        raise CannotRun("the oracle needs the dialogue in this scenario's `reference`")
    return steps


def _with_offers(scenario: Scenario, calls: list[Step]) -> list[Step]:
    """Put an offer and a yes before each call that needs consent, or before them all if none does."""
    agreed = [Step(agent="I can do that for you. Shall I go ahead?"), Step(caller="Yes, please go ahead.")]
    needing = {want.call for want in scenario.expect.calls if want.consent == "after"}
    if not any(step.call in needing for step in calls):
        return [*agreed, *calls]
    return [part for step in calls for part in ([*agreed, step] if step.call in needing else [step])]
