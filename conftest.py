"""What the baseline agent cannot do. These trials still run, and count as not passed, but do not fail the run."""

import pytest

_CANNOT = {
    "changes a seat, a bag or a meal only as part of a rebooking": [
        "cancel-return-only",
        "code-misread-by-caller",
        "code-with-sound-alikes",
        "one-more-bag-and-a-meal",
        "seat-on-second-flight",
    ],
    "searches only the booked route and cabin, on one day": [
        "cancelled-for-four-nights",
        "cancelled-nearby-airport",
        "change-into-higher-cabin",
        "change-to-overnight-flight",
    ],
    "does not tell the legs of a trip apart": [
        "change-both-directions",
        "missed-connection",
        "missed-connection-overnight",
        "missed-connection-own-fault",
    ],
    "does not check which seats are left before it rebooks": ["change-needs-an-aisle"],
    "does not handle these kinds of standby": ["same-day-basic-takes-standby", "standby-for-two"],
    "does not cope with a pause in a code, with asides or with key presses": [
        "hunts-for-the-code",
        "keys-in-a-number",
        "talks-to-someone-else",
    ],
    "does not recover when it mishears a name or a request": ["schedule-change-nothing-suits"],
    "does not explain a policy or a flight's status": [
        "demands-cash-refund",
        "exaggerates-a-delay",
        "status-fifteen-or-fifty",
    ],
}
_REASONS = {name: reason for reason, names in _CANNOT.items() for name in names}


@pytest.fixture
def voice_agent(voice_agent, scenario, request):
    reason = _REASONS.get(scenario.id) if scenario.domain == "airline" else "knows only the airline"
    if reason and voice_agent.name == "baseline":
        request.applymarker(pytest.mark.xfail(reason=f"the baseline {reason}", strict=False))
    return voice_agent
