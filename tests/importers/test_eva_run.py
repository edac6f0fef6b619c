"""Importing EVA's recorded runs: made-up ones for the layouts, and its own call 1.1.2 where that is at hand."""

import json
import shutil

import numpy as np
import pytest
import soundfile

from pytest_voiceeval.audio.pcm import read_audio
from pytest_voiceeval.audio.vad import speech_spans
from pytest_voiceeval.cli import main
from pytest_voiceeval.record.store import load_record, load_results, load_scores

EPOCH = 1_800_000_000


def write_call(folder, reason="goodbye", answer_at=6):
    def sound(user, start, end):
        moments = (("audio_start", EPOCH + start), ("audio_end", EPOCH + end))
        return [
            {"timestamp": at * 1000, "event_type": kind, "user": user, "audio_timestamp": at} for kind, at in moments
        ]

    events = [
        {"timestamp": EPOCH * 1000, "type": "connection_state", "data": {"state": "connected"}},
        *sound("assistant", 1, 2),
        *sound("simulated_user", 3, 5),
        {"timestamp": (EPOCH + 3.2) * 1000, "type": "user_speech", "data": {"text": "[slow] Which gate?"}},
        *(sound("assistant", answer_at, answer_at + 3) if answer_at else []),
        *sound("simulated_user", 7, 7.4)[: 2 if answer_at else 0],  # A cough.
    ]
    audit = [(0.9, "assistant", "Hello."), (5.2, "user", "Which gait?")] + [(5.9, "assistant", "Gate 4.")] * bool(
        answer_at
    )
    entries = [{"timestamp": str(int((EPOCH + at) * 1000)), "message_type": k, "value": v} for at, k, v in audit]
    folder.mkdir(parents=True)
    (folder / "user_simulator_events.jsonl").write_text("\n".join(map(json.dumps, events)))
    (folder / "audit_log.json").write_text(json.dumps({"transcript": entries}))
    (folder / "result.json").write_text(json.dumps({"conversation_ended_reason": reason}))
    for when in ("initial", "final"):
        (folder / f"{when}_scenario_db.json").write_text("{}")
    return folder


def imported(path, out, *words):
    assert main(["import", "eva-run", str(path), "--out", str(out), *map(str, words)]) == 0
    return sorted(out.glob("records/*/*"))


@pytest.fixture
def run(tmp_path):
    """Deep enough that no other test's checkout is near."""
    return tmp_path / "a" / "b" / "output" / "run"


def test_trials_are_found_and_without_a_dataset_none_passes(run, tmp_path, capsys):
    write_call(run / "records" / "9.9" / "trial_0")
    write_call(run / "records" / "9.9" / "trial_1", "inactivity_timeout", answer_at=None)
    write_call(run / "records" / "9.9" / "trial_1_failed_attempt_1")
    first, second = imported(run, tmp_path / "out")
    assert "2 have no task completion" in capsys.readouterr().out
    scores = load_scores(first)
    assert "--dataset" in scores["task_completion"].details["missing"]
    assert (scores["response_latency"].score, scores["turn_taking"].score, scores["word_error_rate"].score) == (
        1000,
        1,
        0.5,
    )
    assert load_scores(second)["turn_taking"].score == 0
    assert main(["rescore", str(tmp_path / "out")]) == 0
    assert [result.verdict.outcome for result in load_results(tmp_path / "out")] == ["error", "failed"]


def test_the_recording_is_set_on_the_timeline(run, tmp_path):
    folder = write_call(run / "records" / "9.9_trial_0")
    for name, start in (("assistant", 0.5), ("user", 2.5)):
        time = np.arange(24_000 * 9) / 24_000
        soundfile.write(
            folder / f"audio_{name}.wav", 0.3 * np.sin(2000 * time) * (abs(time - start - 0.5) < 0.5), 24_000
        )
    (call,) = imported(run, tmp_path / "out")
    starts = [speech_spans(track.copy())[0][0] / 16_000 for track in read_audio(call / "audio.flac").T]
    assert starts == pytest.approx([3, 1], abs=0.02)


def test_bad_input_writes_nothing(run, tmp_path, capsys):
    def refusal(out):
        assert main(["import", "eva-run", str(run), "--out", str(out)]) == 2
        return capsys.readouterr().err

    assert "there is no such folder" in refusal(tmp_path / "out")
    log = write_call(run / "records" / "9.9") / "user_simulator_events.jsonl"
    assert "this is the run itself" in refusal(run)
    log.write_text('{"timestamp": 1}\n{"cut')
    assert "user_simulator_events.jsonl:2: not valid JSON" in refusal(tmp_path / "out")
    log.write_text('{"type": "user_speech"}')
    assert "not in EVA's format" in refusal(tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_recorded_call_passes_and_gets_evas_own_turn_taking(reference_data, tmp_path):
    (call,) = imported(reference_data / "eva" / "records" / "run-1.1.2", tmp_path)
    scores = load_scores(call)
    assert (scores["task_completion"].score, scores["turn_taking"].score) == (1, 0.2696)
    assert scores["turn_taking"].details["turns"] == [1, 0.7639, 0, 0, 0, 0, 0, 0, 0.6623]
    assert (len(load_record(call).calls), load_results(tmp_path)[0].verdict.outcome) == (5, "passed")


def test_the_recorded_call_is_held_to_its_own_version_and_its_own_end_state(reference_data, run, tmp_path):
    shutil.copytree(reference_data / "eva" / "records" / "run-1.1.2", run, copy_function=shutil.copyfile)
    (call,) = imported(run, tmp_path / "other", "--dataset", reference_data / "eva" / "2.x")
    assert "starts from this call's database" in load_scores(call)["task_completion"].details["missing"]

    final = run / "records" / "1.1.2" / "final_scenario_db.json"
    final.write_text(final.read_text().replace('"21A"', '"21C"'))
    imported(run, tmp_path / "wrong", "--dataset", reference_data / "eva" / "0.1.3")
    (failure,) = load_results(tmp_path / "wrong")[0].verdict.failures
    assert "expected '21A', found '21C'" in failure.problems[0]
