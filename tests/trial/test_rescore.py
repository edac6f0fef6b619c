"""`voiceeval rescore`, on a run that is written as the plugin writes one."""

import json
import sys

import pytest

from pytest_voiceeval.cli import main, rescore
from pytest_voiceeval.config import Settings
from pytest_voiceeval.metrics.base import METRICS
from pytest_voiceeval.metrics.scoring import all_metrics
from pytest_voiceeval.record.identity import TrialId
from pytest_voiceeval.record.result import Failure, Score, TrialResult, Verdict
from pytest_voiceeval.record.store import load_results, load_scores, result_file, save_files, trial_files, trial_folder
from pytest_voiceeval.run.folder import start_run
from pytest_voiceeval.trial.results import summarize_trial
from tests.support.faults import airline, changed_call
from tests.support.openai_server import OpenAIServer


@pytest.fixture
async def run(tmp_path, monkeypatch):
    """Five trials: a pass, a failure by an outdated score, one by a hook, an error in a test, and one with no call."""
    all_metrics()
    known = dict(METRICS)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "pytest.ini").write_text("[pytest]\n")
    folder = tmp_path / "run"
    start_run(folder, Settings(count=5))
    for number in (1, 2, 3, 4):
        trial = await changed_call(airline("change-date", metrics={"conciseness": ">= 0.9"}), trial=number)
        if number == 2:
            trial.scores["conciseness"] = Score(score=0.2, details={"method": "old rules"})
            trial.verdict = Verdict(outcome="failed", failures=[Failure(gate="conciseness", problems=["low"])])
        elif number == 3:
            trial.fail(Failure(gate="hook", problems=["rude"]))
        elif number == 4:
            trial.verdict = Verdict(outcome="error", fault="harness", error="KeyError: 'x'")
        result = summarize_trial(trial.record, trial.scores, trial.verdict, judge="offline", path="a.yaml")
        save_files(trial_folder(folder, result.key, number), trial_files(trial.record, trial.scores, result))
    save_files(
        trial_folder(folder, "change-date", 5),
        result_file(TrialResult.broken(TrialId("change-date", trial=5), "no fixture")),
    )
    yield folder
    METRICS.clear()
    METRICS.update(known)
    sys.modules.pop("own_scores", None)


def outcomes(run):
    return [result.verdict.outcome for result in load_results(run)]


def add_metrics(run, source):
    (run.parent / "pytest.ini").write_text("[pytest]\nvoice_modules = own_scores\n")
    (run.parent / "own_scores.py").write_text(f"from pytest_voiceeval import metric\n{source}")


def test_verdicts_and_the_summary_follow_the_new_scores_and_keep_what_tests_added(run, capsys):
    assert main(["rescore", str(run)]) == 0
    assert outcomes(run) == ["passed", "passed", "failed", "error", "error"]
    assert load_results(run)[2].verdict.failures[0].problems == ["rude"]
    assert load_results(run)[0].path == "a.yaml"
    counts = json.loads((run / "summary.json").read_text())["scenarios"]["change-date"]
    assert (counts["trials"], counts["passes"], counts["errors"]) == (3, 2, 2)
    assert "1 changed their outcome" in capsys.readouterr().out


def test_another_judge_can_change_a_verdict(run, monkeypatch):
    wordy = {"evidence": "Too long.", "kind": "verbosity_or_filler", "turn": 1, "tool_call": None, "severity": "major"}
    monkeypatch.setenv("VOICEEVAL_CACHE", str(run.parent / "cache"))
    with OpenAIServer(lambda body: {"faults": [wordy]}) as server:
        server.set_env(monkeypatch)
        assert main(["rescore", str(run), "--metrics", "conciseness", "--judge", "llm"]) == 0
    first = load_results(run)[0]
    assert (first.judge, first.verdict.outcome, first.scores["conciseness"]) == ("llm", "failed", 0.75)
    assert [usage.role for usage in first.usage] == ["judge"]


def test_a_metric_of_the_users_own_is_added_and_the_others_stay(run):
    add_metrics(run, "@metric\ndef tool_calls(record):\n    return len(record.calls)\n")
    assert main(["rescore", str(run), "--metrics", "tool_calls"]) == 0
    scores = load_scores(trial_folder(run, "change-date", 2))
    assert (scores["tool_calls"].score, scores["conciseness"].score) == (5, 0.2)
    assert outcomes(run)[1] == "failed"


def test_a_score_that_cannot_be_computed_now_keeps_its_value(run, capsys):
    add_metrics(run, "@metric\ndef conciseness(record):\n    return 1 / 0\n")
    assert main(["rescore", str(run)]) == 1
    assert outcomes(run)[:2] == ["passed", "failed"]
    assert "Kept the earlier conciseness of 4 calls: the metric raised ZeroDivisionError" in capsys.readouterr().err


def test_an_interruption_while_scoring_changes_no_file(run):
    add_metrics(
        run, "@metric\ndef slow(record):\n    if record.trial == 3:\n        raise KeyboardInterrupt\n    return 1\n"
    )
    files = {path: path.read_bytes() for path in run.rglob("*.json*")}
    assert main(["rescore", str(run)]) == 130
    assert {path: path.read_bytes() for path in run.rglob("*.json*")} == files


def test_an_interruption_while_writing_leaves_a_summary_of_what_is_there(run, monkeypatch):
    def save_two(folder, files):
        if folder.name == "3":
            raise KeyboardInterrupt
        save_files(folder, files)

    monkeypatch.setattr(rescore, "save_files", save_two)
    assert main(["rescore", str(run)]) == 130
    assert json.loads((run / "summary.json").read_text())["passes"] == outcomes(run).count("passed") == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [(["--metrics", "concisenes"], "did you mean 'conciseness'"), (["--judge", "wise"], "there is no judge 'wise'")],
)
def test_unknown_names(run, capsys, words, message):
    assert main(["rescore", str(run), *words]) == 2
    assert message in capsys.readouterr().err


def test_a_folder_that_is_no_run(tmp_path, capsys):
    assert main(["rescore", str(tmp_path)]) == 2
    assert "found no finished trials" in capsys.readouterr().err
