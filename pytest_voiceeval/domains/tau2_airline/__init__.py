"""tau2-bench's airline: 14 tools that behave as the benchmark's do. `voiceeval import tau2` brings data and policy.

The tools do not enforce the policy: whether a change is allowed is for the agent to decide.
"""

from __future__ import annotations

from pytest_voiceeval.domains import _tau2
from pytest_voiceeval.domains.tau2_airline import flights, reservations
from pytest_voiceeval.tooldb.copy_on_write import State
from pytest_voiceeval.tooldb.domain import Domain
from pytest_voiceeval.tooldb.tool import Side


def _fill_defaults(seed: State, side: Side) -> State:
    if "reservations" not in seed:
        return seed
    return seed | {"reservations": {key: _tau2.with_nulls(row, "status") for key, row in seed["reservations"].items()}}


domain = Domain(
    "tau2_airline",
    prepare=_fill_defaults,
    synonyms={"bag": ["baggage", "luggage", "suitcase", "suitcases"]},
    codes={"flight number": "HAT[0-9]{3}", "reservation id": "[A-Z0-9]{6}", "airport": "[A-Z]{3}"},
    compare={
        "unordered": ["reservations.*.passengers", "reservations.*.payment_history", "users.*.reservations"],
        # New reservations and certificates are numbered in the order in which they are made.
        "generated": [
            "reservations.*",
            "reservations.*.reservation_id",
            "users.*.payment_methods.*",
            "users.*.payment_methods.*.id",
        ],
        "spoken": ["reservations.*.passengers"],
    },
)

domain.tool(authenticates=True)(reservations.get_user_details)
for _tool in (
    reservations.get_reservation_details,
    flights.get_flight_status,
    flights.list_all_airports,
    flights.search_direct_flight,
    flights.search_onestop_flight,
    reservations.book_reservation,
    reservations.cancel_reservation,
    reservations.update_reservation_flights,
    reservations.update_reservation_baggages,
    reservations.update_reservation_passengers,
    reservations.send_certificate,
    _tau2.calculate,
):
    domain.tool(_tool)
domain.tool(transfer=True)(_tau2.transfer_to_human_agents)
domain.predicate(reservations.net_payments)
