import pytest

from pytest_voiceeval import Missing, Record, Scenario, Score
from pytest_voiceeval.metrics.base import Scoring
from pytest_voiceeval.metrics.upstream import upstream_pass


def verdict(source, expect=None, claims=None, said=(), expected=None, final=None, **fields):
    scenario = Scenario(caller={}, source=source and {"id": "1", **source}, expect=expect or {})
    lines = [{"party": party, "start": at, "end": at, "text": text} for at, (party, text) in enumerate(said)]
    db = {"agent": {"expected": expected or {}, "final": final or {}}}
    fields = {"ending": {"reason": "goodbye"}, "utterances": lines, "db": db} | fields
    scoring = Scoring(judge=None, scores={"claims": claims} if claims else {})
    score = upstream_pass(Record(scenario=scenario, agent="a", caller="c", **fields), scoring)
    return score and score.score


def tau2(*basis, **criteria):
    return {"benchmark": "tau2", "reward_basis": list(basis), **criteria}


def call(name, ok=True, **args):
    return {"name": name, "args": args, "ok": ok, "value": None, "at": 0}


def test_it_applies_only_to_imported_scenarios_of_a_known_benchmark():
    assert verdict(None) is None
    with pytest.raises(Missing, match="'other'"):
        verdict({"benchmark": "other"})
    with pytest.raises(Missing, match="reward_basis"):
        verdict({"benchmark": "tau2"})


@pytest.mark.parametrize(
    ("row", "score"),
    [
        ({"n": 1, "to": ["a", "b"]}, 1),
        ({"n": 1.0, "to": ["a", "b"]}, 0),
        ({"n": 1, "to": ["b", "a"]}, 0),
        ({"n": 1, "to": ["a", "b"], "note": None}, 0),
    ],
)
def test_tau2_compares_databases_as_a_hash_would(row, score):
    assert verdict(tau2("DB"), expected={"t": {"r": {"to": ["a", "b"], "n": 1}}}, final={"t": {"r": row}}) == score


def test_tau2_counts_only_its_reward_basis():
    assert verdict(tau2("COMMUNICATE"), expected={"t": 1}, final={"t": 2}) == 1


@pytest.mark.parametrize(
    ("line", "score"),
    [
        (("agent", "It is $1,400."), 1),
        (("agent", "21400"), 1),
        (("agent", "fourteen hundred"), 0),
        (("caller", "1400"), 0),
    ],
)
def test_tau2_searches_the_agents_words_as_plain_text(line, score):
    assert verdict(tau2("COMMUNICATE", communicate_info=["1400"]), said=[line]) == score


@pytest.mark.parametrize(
    ("compare_args", "made", "score"),
    [
        ([], call("pay", ok=False, amount=9), 1),
        ([], call("refund", amount=5), 0),
        (["amount"], call("pay", amount=5, card="b"), 1),
        (["amount"], call("pay", card="a"), 0),
        (None, call("pay", card="a"), 1),
        (None, call("pay", card="a", amount=9), 0),
    ],
)
def test_tau2_actions(compare_args, made, score):
    gold = {"name": "pay", "arguments": {"amount": 5, "card": "a"}, "compare_args": compare_args}
    assert verdict(tau2("ACTION", actions=[gold]), calls=[made]) == score


@pytest.mark.parametrize(("seen", "score"), [({"values": [True]}, 1), ({"values": [False]}, 0), ({"error": "no"}, 0)])
def test_tau2_predicates_are_the_tasks_own(seen, score):
    expect = {"state": [{"predicate": "ours"}, {"predicate": "theirs"}]}
    source = tau2("ENV_ASSERTION", predicates=["theirs"])
    assert verdict(source, expect, observations=[{"values": [False]}, seen]) == score


def test_tau2_claims_need_a_judge():
    source, expect = tau2("NL_ASSERTION"), {"claims": ["Polite.", "Brief."]}
    assert [verdict(source, expect, Score(score=share)) for share in (1, 0.5)] == [1, 0]
    assert verdict(source) == 1
    for unjudged in (None, Score(score=None)):
        with pytest.raises(Missing, match="judge"):
            verdict(source, expect, unjudged)


def test_tau2_fails_a_call_that_nobody_ended_or_that_broke_a_limit():
    assert verdict(tau2("DB"), ending={"reason": "time_limit", "fault": "agent"}) == 0
    assert [verdict(tau2("DB"), calls=[call("look", ok=False)] * count) for count in (9, 10)] == [1, 0]
    assert [verdict(tau2("DB"), calls=[call("look")] * count) for count in (100, 101)] == [1, 0]
    with pytest.raises(Missing, match="provider"):
        verdict(tau2("DB"), ending={"reason": "error", "fault": "provider"})


EVA_ROW = {"fare": 10, "meal": None, "bookings": [{"n": 1}, {"n": 2}], "legs": ["a", "b"], "seat": "A"}


@pytest.mark.parametrize(
    ("change", "score"),
    [
        ({"fare": 10.0, "meal": " None ", "bookings": [{"n": 2.0}, {"n": 1}]}, 1),
        ({"legs": ["b", "a"]}, 0),
        ({"seat": "a"}, 0),
        ({"note": None}, 0),
    ],
)
def test_eva_compares_normalised_databases(change, score):
    assert verdict({"benchmark": "eva"}, expected={"t": {"r": EVA_ROW}}, final={"t": {"r": EVA_ROW | change}}) == score


@pytest.mark.parametrize(
    ("final", "score"), [({"session": {"name": "QUILL", "extra": 1}}, 1), ({"session": {"name": "Quail"}}, 0), ({}, 0)]
)
def test_eva_needs_the_expected_session(final, score):
    assert verdict({"benchmark": "eva"}, expected={"session": {"name": "Quill"}}, final=final) == score
