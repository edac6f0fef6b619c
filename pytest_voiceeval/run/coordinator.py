"""A run's policy: which calls are still worth placing (resuming, the cap, early stop, confirming), and its verdict."""

from __future__ import annotations

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pytest_voiceeval.config import Settings, is_billed, unpriced_message
from pytest_voiceeval.errors import SetupError
from pytest_voiceeval.gate.baselines import refuse_to_replace
from pytest_voiceeval.gate.decide import Gate
from pytest_voiceeval.gate.figures import Figures
from pytest_voiceeval.gate.rules import number, read_rules
from pytest_voiceeval.record.model import FORMAT_VERSION
from pytest_voiceeval.record.result import TrialResult
from pytest_voiceeval.record.roster import Planned, Roster, load_roster
from pytest_voiceeval.record.store import RESULT, Files, result_file
from pytest_voiceeval.reports.summary import cost, scenario_counts, scenario_entries, summarize
from pytest_voiceeval.run.config_file import run_config, stored_config
from pytest_voiceeval.run.early_stop import EarlyStop
from pytest_voiceeval.run.folder import RunFolder
from pytest_voiceeval.run.inputs import configured_inputs
from pytest_voiceeval.run.parties import follow_baseline
from pytest_voiceeval.run.protocol import Duties, Order, Place, Reuse, Skip, Wait
from pytest_voiceeval.run.resume import check_resumable, last_attempt, reopen

logger = logging.getLogger(__name__)

# Further calls on one suspect that may end in an error before it is left unconfirmed.
_SPARE_CALLS = 2


@dataclass(frozen=True)
class Policy:
    """The options that decide which calls a run places, and whether it passes."""

    gate: Gate | None = None
    max_cost: float | None = None
    early_stop: bool = False
    resume: bool = False

    @property
    def is_sequential(self) -> bool:
        return self.early_stop and self.gate is not None and self.gate.rules.baseline is not None


def read_policy(options: Mapping[str, Any], settings: Settings) -> Policy:
    """`options` are named as on the command line, without `--voice-`. Raises `VoiceEvalError`."""
    rules = read_rules(options, "--voice-")
    if options["early_stop"] and not rules:
        raise SetupError("--voice-early-stop waits for a verdict: give --voice-baseline or --voice-min-pass too")
    if options["early_stop"] and rules and rules.baseline and options["shard"] is not None:
        problem = "a shard cannot stop early against a baseline, since it sees only a part of the calls"
        raise SetupError(f"{problem}: leave out --voice-early-stop, or use -n in place of --voice-shard")
    gate = Gate(rules, shard=options["shard"] is not None) if rules else None
    text = options["max_cost"]
    max_cost = None if text is None else number(str(text).removeprefix("$"))
    if max_cost is not None and not 0 < max_cost < math.inf:
        raise SetupError(f"--voice-max-cost cannot be {text!r}: give a number of dollars above 0")
    if max_cost and not settings.prices:
        raise SetupError("--voice-max-cost needs prices: add [tool.voiceeval.prices.SERVICE] to pyproject.toml")
    return Policy(gate, max_cost, bool(options["early_stop"]), options["resume"] is not None)


class Coordinator:
    """Sees every trial of a run, and decides what each worker does next.

    Keeps the roster, the results so far, the tests that it held back and the suspects that are being confirmed.
    A suspect is a scenario that has not passed in this run, and was reliable in the baseline or is new to it.

    Args:
        reorder: Is given the tests that are owed, in the order in which to run them.
    """

    def __init__(
        self,
        settings: Settings,
        folder: RunFolder,
        policy: Policy,
        say: Callable[[str], None],
        reorder: Callable[[list[str]], None],
    ) -> None:
        self.policy = policy
        self.roster = Roster()
        self.results: list[TrialResult] = []
        self.held_back: set[str] = set()
        self._settings, self._folder, self._say = settings, folder, say
        self._enrolled = False
        gate = policy.gate if policy.early_stop else None
        self._early = gate and EarlyStop(gate, lambda: self._figures(self.roster), reorder)
        self._spent = 0.0
        self._unpriced: set[str] = set()
        # By the key of the test that placed them, and then by trial number.
        self._by_test: dict[str, dict[int, list[TrialResult]]] = defaultdict(dict)
        # For each suspect: the test that confirms it, and the trial numbers that it may still use.
        self._suspects: dict[str, tuple[str, list[int]]] = {}
        self._xfailed_before: set[str] = set()
        if policy.resume:
            stored_config(folder.path)

    def enrol(self, roster: Roster) -> Duties:
        """Raises `VoiceEvalError` if the run cannot be resumed, or its baseline is of no use to it."""
        if not self._enrolled:
            self._begin(roster)
        gate = self.policy.gate
        return Duties(
            ask_first=self.policy.resume or self.policy.early_stop or self.policy.max_cost is not None,
            tolerate=gate is not None,
            confirm=gate is not None and gate.rules.baseline is not None,
            capped=self.policy.max_cost is not None,
            auto_caller=self._settings.auto_caller,
            auto_judge=self._settings.auto_judge,
        )

    def note_inputs(self, inputs: dict[str, str]) -> None:
        new = inputs.keys() - self.roster.inputs.keys()
        self.roster.inputs = inputs | self.roster.inputs
        if new:
            self._save_roster()

    def before_trial(self, node: str) -> Order:
        call = self.roster.calls.get(node)
        if call is None:
            return Place(None)
        order = self._order(node, call)
        if self._early and self.roster.sequential and isinstance(order, Place | Reuse):
            self._early.under_way.add(node)
        return order

    def worker_ended(self) -> None:
        """Nobody may wait for a test that it had begun."""
        if self._early:
            self._early.under_way.clear()

    def add(self, files: Files) -> None:
        """Count a finished trial and store its files. Raises `OSError` after counting it."""
        result = TrialResult.model_validate_json(files[RESULT])
        logger.debug("%s, trial %d: %s", result.key, result.trial, result.verdict.outcome)
        self._count(result)
        self._folder.save_trial(result, files)

    def lost_trial(self, node: str, error: str) -> list[Files]:
        """The error to add for a test whose worker died; none if it died after the trial, in a further call."""
        if node not in self.roster.calls or self.results_of(node):
            return []
        return [result_file(TrialResult.broken(self.roster.calls[node].id, error, path=node.partition("::")[0]))]

    def test_failed(self, node: str) -> None:
        self.roster.failed = [*(self.roster.failed or ()), node]

    def test_xfailed(self, node: str) -> None:
        if node in self.roster.calls:
            self.roster.calls[node].xfail = True
            self._save_roster()

    def test_skipped(self, node: str, reason: str, *, lacking: bool) -> None:
        """Note why a test placed no call. `lacking` means for want of something, and not by the user's choice."""
        if node in self.roster.calls and node not in self.held_back:
            self.roster.calls[node].why_skipped, self.roster.calls[node].lacking = reason, lacking

    def test_ended(self, node: str) -> None:
        if node in self.roster.calls and node not in self.held_back:
            self.roster.calls[node].skipped = not self.results_of(node)

    def results_of(self, node: str) -> list[TrialResult]:
        call = self.roster.calls[node]
        return self._by_test[call.key].get(call.trial, [])

    def further_trial(self, node: str) -> int | None:
        """The trial number of the next call that confirms a suspect, if one is wanted.

        The test that completes a suspect's trials confirms it, whichever workers ran the others. The first pass ends
        that, and so does a gate that has failed anyway.
        """
        number = self._further_trial(node)
        if number is None and self._early:
            self._early.under_way.discard(node)
        return number

    def decide(self) -> dict[str, object] | None:
        """The gate's verdict on the results so far, as `summary.json` holds it."""
        if self.policy.gate is None:
            return None
        config = run_config(self._settings)
        summary = summarize(self.results, self._settings.count, 0, roster=self.roster, config=config)
        return self.policy.gate.decide(Figures.model_validate(summary))

    def _order(self, node: str, call: Planned) -> Order:
        if self.policy.resume and (finished := self.results_of(node)):
            xfail = node in self._xfailed_before and (call.python or "xfail" not in finished[0].tags)
            return Reuse(sorted(finished, key=lambda result: (len(result.key), result.key)), xfail)
        if self._early and not self._stopped():
            self._early.look(self.roster, self.results)
        if reason := self._stopped():
            self.held_back.add(node)
            return Skip(reason)
        if self._early and self._early.must_wait:
            return Wait()
        return Place(last_attempt(self._folder.path, call) if self.policy.resume else None)

    def _further_trial(self, node: str) -> int | None:
        gate, call = self.policy.gate, self.roster.calls.get(node)
        if gate is None or call is None:
            return None
        own = [result for results in self._by_test[call.key].values() for result in results]
        passed = {result.key for result in own if result.verdict.outcome == "passed"}
        if all(result.key in passed for result in own):
            return None
        figures = self._figures(self.roster)
        needed = max(gate.further_calls(figures, key) for key in {result.key for result in own})
        if not needed or figures.scenarios[call.key].not_run or self._stopped():
            return None
        if call.key not in self._suspects:
            first = max(self._settings.count, *(result.trial for result in own)) + 1
            self._suspects[call.key] = node, list(range(first, first + needed + _SPARE_CALLS))
            self._say(f"{call.key} looks broken; placing up to {needed} further calls to confirm it")
        confirmer, trials = self._suspects[call.key]
        return trials.pop(0) if confirmer == node and trials else None

    def _begin(self, roster: Roster) -> None:
        from pytest_voiceeval.callers.choose import describe_caller
        from pytest_voiceeval.judges import choose_judge

        settings, folder = self._settings, self._folder
        if roster.calls or roster.shard:
            folder.claim()
            folder.gate = gate = self.policy.gate
            if gate and gate.rules.baseline:
                self._check_baseline(gate, roster)
                settings = self._settings = follow_baseline(settings, gate.rules.baseline)
            roster.started = datetime.now(UTC).isoformat()
            roster.inputs, roster.failed = configured_inputs(settings), []
            roster.sequential = self.policy.is_sequential
            roster.parties = {
                "caller": describe_caller(settings.auto_caller or settings.caller, settings.agent, settings),
                "judge": choose_judge(settings.judge, settings, settings.agent),
            }
        if self.policy.resume:
            check_resumable(folder.path, settings, roster)
            stored = load_roster(folder.path)
            roster.inputs |= stored.inputs
            roster.started = stored.started
            self._xfailed_before = {node for node, call in stored.calls.items() if call.xfail}
        self.roster = folder.roster = roster
        self._enrolled = True
        if self.policy.resume:
            for result in reopen(folder.path, roster):
                self._count(result)
            folder.reopen()
        if roster.shard:
            folder.create()

    def _check_baseline(self, gate: Gate, roster: Roster) -> None:
        refuse_to_replace(gate.rules.baseline_paths, self._folder.path, "--voice-out")
        if whole := roster.calls | roster.other_shards:
            chosen = [self._settings.agent] if "agent" in self._settings.model_fields_set else []
            gate.check_baseline(self._figures(Roster(calls=whole)).model_copy(update={"agent": chosen}))

    def _save_roster(self) -> None:
        if self._folder.created:
            with suppress(OSError):  # Storing the next trial reports it.
                self.roster.save(self._folder.path)

    def _count(self, result: TrialResult) -> None:
        self.results.append(result)
        for usage in result.usage:
            dollars = cost(usage, self._settings.prices)
            self._spent += dollars or 0
            if dollars is None and is_billed(usage.service):
                self._unpriced.add(usage.service)
        self._by_test[self.roster.test_key(result)].setdefault(result.trial, []).append(result)

    def _figures(self, roster: Roster) -> Figures:
        gate, count = self.policy.gate, self._settings.count
        entries = scenario_entries if roster.sequential and gate and gate.rules.watch else scenario_counts
        scenarios = entries(self.results, roster)
        return Figures.model_validate(
            {"format_version": FORMAT_VERSION, "k": count, "sequential": roster.sequential, "scenarios": scenarios}
        )

    def _stopped(self) -> str | None:
        """Why no more calls are to be placed. Those under way on other workers still finish."""
        roster, policy = self.roster, self.policy
        if not roster.stopped and policy.max_cost is not None:
            if self._spent >= policy.max_cost:
                roster.stopped = f"${self._spent:,.2f} was spent, and the cap is ${policy.max_cost:,.2f}"
            elif self._unpriced:
                roster.stopped = unpriced_message(self._unpriced)
        return roster.stopped
