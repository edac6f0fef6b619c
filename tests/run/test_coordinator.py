"""A run's policy, without pytest's protocol around it."""

from collections import defaultdict

import pytest

from pytest_voiceeval.config import Price, Settings
from pytest_voiceeval.record.identity import TrialId
from pytest_voiceeval.record.model import Usage
from pytest_voiceeval.record.result import TrialResult, Verdict
from pytest_voiceeval.record.roster import Planned, Roster
from pytest_voiceeval.record.store import result_file
from pytest_voiceeval.run.coordinator import Coordinator, read_policy
from pytest_voiceeval.run.folder import RunFolder
from pytest_voiceeval.run.protocol import Place, Skip


@pytest.fixture
def start(tmp_path):
    settings = Settings(root=tmp_path, prices={"model": Price(input_tokens=1)})
    folder = RunFolder(tmp_path / "run", settings)

    def start(**options):
        policy = read_policy(defaultdict(lambda: None, options), settings)
        coordinator = Coordinator(settings, folder, policy, lambda text: None, lambda nodes: None)
        coordinator.enrol(Roster(calls={key: Planned(key=key, trial=1, digest="") for key in "abcd"}))
        return coordinator

    yield start
    folder.release()


def finish(coordinator, key, outcome, tokens=0):
    usage = [Usage(role="agent", service="model", input_tokens=tokens)]
    coordinator.add(result_file(TrialResult.broken(TrialId(key), Verdict(outcome=outcome), usage=usage)))


def test_no_call_is_placed_once_the_cap_is_spent(start):
    coordinator = start(max_cost="2")
    finish(coordinator, "a", "passed", 1_000_000)
    assert coordinator.before_trial("b") == Place(None)
    finish(coordinator, "b", "passed", 1_000_000)
    assert isinstance(coordinator.before_trial("c"), Skip)


def test_it_stops_early_once_the_minimum_is_out_of_reach(start):
    coordinator = start(min_pass="0.75", early_stop=True)
    finish(coordinator, "a", "failed")
    assert coordinator.before_trial("b") == Place(None)
    finish(coordinator, "b", "failed")
    assert isinstance(coordinator.before_trial("c"), Skip)
    assert coordinator.decide()["verdict"] == "failed"


def test_a_worker_that_dies_costs_one_error_and_no_more(start):
    coordinator = start()
    [files] = coordinator.lost_trial("a", "the worker died")
    coordinator.add(files)
    assert ([result.verdict.outcome for result in coordinator.results], coordinator.lost_trial("a", "")) == (
        ["error"],
        [],
    )
