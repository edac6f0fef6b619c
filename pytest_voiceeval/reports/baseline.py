"""A run beside main's: how each scenario moved, and what each call does that main's calls of it did not."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from pytest_voiceeval.errors import InputError
from pytest_voiceeval.gate.rules import Rules
from pytest_voiceeval.record.model import Record, ToolCall
from pytest_voiceeval.record.result import TrialResult
from pytest_voiceeval.record.store import load_record, load_results, trial_folder
from pytest_voiceeval.reports.summary import grouped
from pytest_voiceeval.tooldb.compare import brief
from pytest_voiceeval.tooldb.db import effect_totals

#: The gravest first. `money` is any effect outside the database.
ChangeKind = Literal["money", "transfer", "write", "read"]


class CallChange(NamedTuple):
    """One thing that a call does otherwise than main's. The `title` holds no values, so that like changes group."""

    kind: ChangeKind
    title: str
    detail: str = ""


class MainCall(NamedTuple):
    """The call of main's that one of this run is set beside."""

    folder: Path
    result: TrialResult
    changes: list[CallChange]


@dataclass
class Baseline:
    """The gate's rules, with main's figures, and main's call for each `(key, trial)` where its run is whole."""

    rules: Rules
    calls: dict[tuple[str, int], MainCall] = field(default_factory=dict)

    @classmethod
    def beside(cls, run: Path, results: Sequence[TrialResult], rules: Rules | None) -> Baseline | None:
        """Pair a run's calls with those of the baseline that the rules name. None if they name none."""
        if rules is None or rules.baseline is None:
            return None
        theirs = defaultdict(list)
        for folder in {path.parent if path.is_file() else path for path in map(Path, rules.baseline_paths)}:
            with suppress(InputError):
                for result in load_results(folder) if folder != run.resolve() else ():
                    theirs[result.key].append((folder, result))
        baseline = cls(rules)
        for key, own in grouped(results, lambda result: [result.key] if result.key in theirs else []).items():
            options = list(_scored(sorted(theirs[key], key=lambda pair: (pair[1].trial, pair[0]))))
            for _, result, record in _scored([(run, result) for result in own]) if options else ():
                found = [MainCall(folder, other, changes(before, record)) for folder, other, before in options]
                baseline.calls[key, result.trial] = min(found, key=lambda main: _distance(result, main))
        return baseline

    def scenario(self, key: str, summary: Mapping[str, Any]) -> dict[str, Any] | None:
        """Main's counts and watched scores for a scenario, and in which of `pass` and those this run is `worse`."""
        assert self.rules.baseline
        old, new = self.rules.baseline.scenarios.get(key), summary["scenarios"][key]
        if old is None:
            return None
        worse = ["pass"] if new["passes"] * old.trials < old.passes * new["trials"] else []
        same_judge = self.rules.baseline.names("judge") in ([], sorted(summary["judge"]))
        watched = [w for w in self.rules.watch if w.name in old.scores and (same_judge or not w.judged)]
        for watch in watched:
            before, now = old.scores[watch.name], new["scores"].get(watch.name)
            if now is not None and (now - before) * (1 if watch.lower_is_better else -1) > watch.margin_at(before):
                worse.append(watch.name)
        scores = {watch.name: old.scores[watch.name] for watch in watched}
        return {"passes": old.passes, "trials": old.trials, "scores": scores, "worse": worse}

    def passing_changes(self, results: Sequence[TrialResult]) -> dict[str, list[tuple[TrialResult, CallChange]]]:
        """The changes in calls that still pass, by title, the gravest and then the commonest first."""
        groups = defaultdict(list)
        for result in results:
            main = self.calls.get((result.key, result.trial))
            if main and result.verdict.outcome == main.result.verdict.outcome == "passed" and not result.confirmation:
                for change in main.changes:
                    groups[change.title].append((result, change))
        return dict(sorted(groups.items(), key=lambda group: (_gravity(group[1][0][1]), -len(group[1]))))


def changes(main: Record, record: Record) -> list[CallChange]:
    """What a call did otherwise than main's in money, transfer and tool calls, the gravest first."""
    before, now = effect_totals(main.calls), effect_totals(record.calls)
    found = [
        CallChange("money", f"{name} differs", _values(before.get(name, 0), now.get(name, 0)))
        for name in before | now
        if before.get(name, 0) != now.get(name, 0)
    ]
    if _transfers(main) != _transfers(record):
        found.append(CallChange("transfer", f"{'now' if _transfers(record) else 'no longer'} transfers the call"))
    for name in dict.fromkeys(call.name for call in (*main.calls, *record.calls) if not call.transfer):
        old, new = ([call for call in side.calls if call.name == name] for side in (main, record))
        signs_in = any(call.authenticates for call in old + new)  # It changes only who is known to be calling.
        kind: ChangeKind = "write" if (main.writes(name) or record.writes(name)) and not signs_in else "read"
        found += [CallChange(kind, *words) for words in _tool_changes(name, old, new)]
    return sorted(found, key=_gravity)


def _tool_changes(name: str, old: list[ToolCall], new: list[ToolCall]) -> Iterator[tuple[str, str]]:
    if not old or not new:
        yield f"{'now' if new else 'no longer'} calls {name}", brief((new or old)[0].args)
    elif len(old) != len(new):
        yield f"calls {name} {'more' if len(new) > len(old) else 'less'} often", _values(len(old), len(new))
    elif (failed := Counter(call.ok for call in old)[False]) != (failing := Counter(call.ok for call in new)[False]):
        yield f"{name} fails {'more' if failing > failed else 'less'} often", _values(failed, failing)
    else:
        left, right = (
            [c.args for c in one if c.args not in [d.args for d in two]] for one, two in ((old, new), (new, old))
        )
        if left and right:
            a, b = (args if isinstance(args, dict) else {"arguments": args} for args in (left[0], right[0]))
            told = (f"{key}: {_values(a.get(key), b.get(key))}" for key in a | b if a.get(key) != b.get(key))
            if detail := "; ".join(told):
                yield f"calls {name} with other arguments", detail


def _scored(calls: Sequence[tuple[Path, TrialResult]]) -> Iterator[tuple[Path, TrialResult, Record]]:
    """The trials that have a verdict and a record, each with its own folder."""
    for run, result in calls:
        folder = trial_folder(run, result.key, result.trial)
        if result.verdict.outcome != "error":
            with suppress(InputError):
                yield folder, result, load_record(folder)


def _distance(result: TrialResult, main: MainCall) -> tuple[bool, int, bool]:
    """A call of main's that passed is the one to show. What main did in any such call is no change, so the likest."""
    return main.result.verdict.outcome != "passed", len(main.changes), main.result.trial != result.trial


def _gravity(change: CallChange) -> int:
    return get_args(ChangeKind).index(change.kind)


def _transfers(record: Record) -> bool:
    return record.ending.reason == "transfer"


def _values(before: object, now: object) -> str:
    return f"{brief(before, 80)} on main, {brief(now, 80)} now"
