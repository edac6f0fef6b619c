import json

import pytest

from pytest_voiceeval.cli import main


def trace(reply, rating, **fields):
    events = [
        {"event_type": "user_utterance", "utterance": "What do I owe?"},
        {"event_type": "tool_call", "tool_name": "get_bill", "params": "{}"},
        {"event_type": "tool_response", "tool_name": "get_bill", "response": '{"total": 40}'},
        {"event_type": "agent_utterance", "utterance": reply},
    ]
    return {"trace": events, "expected_rating": rating, **fields}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    turns = [
        {"role": "agent", "content": "Hello.", "expected_rating": 3},
        {"role": "user", "content": "Hi."},
        {"role": "agent", "content": "Well, now. " * 100, "expected_rating": 1},
    ]
    sets = {
        "faithfulness": [trace("$40.", 3), trace("$40.", 3), trace("$40.", 1), trace("$7.", 1), {"invalid": True}],
        "conciseness": [{"conv_turns": turns}],
    }
    for name, rows in sets.items():
        (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return tmp_path


def calibrate(capsys, *words):
    status = main(["calibrate", *map(str, words)])
    return status, *capsys.readouterr()


def test_json_figures(folder, capsys):
    status, out, _ = calibrate(capsys, folder, "--json")
    assert status == 0
    assert json.loads(out) == {
        "conciseness": {"n": 2, "accuracy": 1, "macro_f1": 1},
        "faithfulness": {"n": 4, "accuracy": 0.75, "macro_f1": pytest.approx((4 / 5 + 2 / 3) / 2)},
    }


def test_the_table_shows_the_majority_figure_and_the_method(folder, capsys):
    _, out, _ = calibrate(capsys, folder)
    assert out.splitlines()[2].split()[:6] == ["faithfulness", "4", "75.0%", "73.3%", "50.0%", "offline:"]


def test_the_policy_is_a_source(folder, capsys):
    (folder / "policy.md").write_text("Postage is $7.")
    _, out, _ = calibrate(capsys, folder, "--json", "--policy", "policy.md")
    assert json.loads(out)["faithfulness"]["accuracy"] == 0.5


def test_an_llm_judge_is_measured_and_its_failures_are_left_out(folder, capsys, server):
    server.chat = lambda body: "No idea." if "$7." in json.dumps(body) else {"faults": []}
    status, out, err = calibrate(capsys, folder, "--json", "--judge", "llm:test-model")
    assert json.loads(out)["faithfulness"] == {"n": 3, "accuracy": pytest.approx(2 / 3), "macro_f1": 0.4}
    assert status == 1
    assert "faithfulness: 1 unrated" in err


@pytest.mark.parametrize("line", ["{oops", "[]", "{}", json.dumps(trace("Hi.", 7))])
def test_a_bad_row_is_named(folder, capsys, line):
    (folder / "faithfulness.jsonl").write_text(f"\n{line}\n")
    status, _, err = calibrate(capsys, folder)
    assert status == 2
    assert "faithfulness.jsonl:2: " in err


def test_a_folder_without_sets_is_refused(tmp_path, capsys):
    status, _, err = calibrate(capsys, tmp_path)
    assert status == 2
    assert "no labelled calls" in err


def test_the_offline_judge_agrees_with_evas_labels(reference_data, capsys):
    _, out, _ = calibrate(capsys, reference_data / "eva" / "judge_validation", "--json")
    accuracy = {metric: figures["accuracy"] for metric, figures in json.loads(out).items()}
    assert accuracy["conciseness"] >= 0.88
    assert min(accuracy["faithfulness"], accuracy["conversation_progression"]) >= 0.6
