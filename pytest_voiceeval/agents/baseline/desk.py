"""The baseline's call, from authentication to the last request. Nothing is written before the caller has agreed."""

from __future__ import annotations

import datetime
import re
from typing import Any

from pytest_voiceeval.agents.baseline import hearing
from pytest_voiceeval.agents.baseline.steps import Row, Steps, ToolUse, authenticate, failed, propose, use
from pytest_voiceeval.language import Language

# The policy's figures, in dollars.
_CHANGE_FEE, _BASIC_SAME_DAY_FEE, _CANCELLATION_FEE = 75, 199, 100
_MEAL_VOUCHERS = {
    "delay_over_2_hours": 12,
    "delay_over_4_hours": 15,
    "cancellation_wait_same_day": 15,
    "irrops_overnight": 25,
}
_MAX_HOTEL_NIGHTS = 3
_LAST_CHANGE_MINUTES = 30
#: Nobody wants to hear more flights than this.
_MAX_OFFERS = 5
_NO_CHANGE = "Then I'll leave your booking as it is."
_FAILED = "Sorry, that did not go through."


class Desk:
    """The baseline's airline rules, as steps of a conversation."""

    reservation: Row
    booking: Row
    """The journey that the current request is about."""
    disruption: Row

    def __init__(self, now: str | None, language: Language) -> None:
        self._language = language
        date, *clock = re.findall(r"\d{4}-\d\d-\d\d|\d\d?:\d\d", now or str(datetime.datetime.now()))
        self.now = datetime.datetime.fromisoformat(date) + datetime.timedelta(minutes=_minutes(*clock[:1] or ["0:00"]))
        self.today = self.now.date()
        self.vouchers_given = False

    def serve(self, request: str) -> Steps[None]:
        reservation = yield from authenticate(request)
        if reservation is None:
            while True:
                yield "Sorry, I can't find your booking, so I can't help with it. Is there anything else?"
        self.reservation = reservation
        while outcome := (yield from self._handle(request)):
            request = yield f"{outcome} Is there anything else?"
            if not hearing.intent(request) and re.match(r"no\b|nothing|thats", hearing.ENGLISH.normalize(request)):
                return
            fresh = yield self._use("get_reservation", last_name=self._passenger["last_name"])
            self.reservation = fresh["reservation"]
        yield "Please hold for a live agent."
        while True:
            yield ""

    def _handle(self, request: str) -> Steps[str]:
        """Deal with one request and say how it came out; nothing, if the caller was handed over."""
        intent = hearing.intent(request)
        if intent == "person" or not self._bookings:
            return (yield from self._hand_over(request))
        yield from self._choose_booking(request)
        if intent is None:
            news = f"{_describe(self.disruption)} " if self.disruption else ""
            request += " " + (yield f"{news}What would you like to do?")
            intent = hearing.intent(request) or ("change" if self.disruption else None)
        if intent == "change":
            return (yield from self._change(request))
        if intent == "cancel":
            return (yield from self._cancel())
        if intent == "standby":
            return (yield from self._standby(request))
        if intent == "voucher" or (intent == "keep" and self.disruption):
            return (yield from self._compensate())
        return (yield from self._hand_over(request))

    def _choose_booking(self, request: str) -> Steps[None]:
        ahead = [booking for booking in self._bookings if _date(booking) >= str(self.today)] or self._bookings
        self.booking, self.disruption = ahead[-1 if hearing.means_the_return(request) else 0], {}
        for segment in self.booking["segments"]:
            found = yield use("get_disruption_info", flight_number=segment["flight_number"], date=segment["date"])
            if not failed(found) and found["disruption"].get("is_irrops"):
                self.disruption = found["disruption"]

    def _hand_over(self, request: str) -> Steps[str]:
        agreed, _ = yield from propose("A live agent has to handle that. Shall I transfer you?")
        if not agreed:
            return "Then I'm afraid I can't help with that."
        result = yield self._use("transfer_to_agent", transfer_reason="needs a live agent", issue_summary=request)
        return _FAILED if failed(result) else ""

    # Flights

    def _change(self, request: str) -> Steps[str]:
        booked = [_date(booking) for booking in self._bookings]
        if not hearing.new_date(request, self.today, booked, self._language):
            request += " " + (yield "What day and time would you like to fly?")
            if hearing.means_the_return(request) and self.booking is not self._bookings[-1]:
                yield from self._choose_booking(request)
        date = hearing.new_date(request, self.today, booked, self._language) or max(
            _date(self.booking), str(self.today)
        )
        offered: list[Row] = []
        for _ in range(_MAX_OFFERS):
            flights = yield from self._search(date, self.booking["fare_class"])
            flight = _best(flights, hearing.times(request), offered)
            if flight is None:
                lacking = "other flights" if flights else "flights"
                request = yield f"I have no {lacking} on {_day(date)}. What day would suit you?"
                if (another := hearing.new_date(request, self.today, [date], self._language)) in (None, date):
                    break
                date = another or date
                continue
            agreed, request = yield from propose(self._offer(flight, date, again=flight in offered))
            if agreed:
                return (yield from self._rebook(flight, date, request))
            offered.append(flight)
            date = hearing.new_date(request, self.today, booked, self._language) or date
        return _NO_CHANGE

    def _search(self, date: str, cabin: str) -> Steps[list[Row]]:
        first, last = self.booking["segments"][0], self.booking["segments"][-1]
        route = {"origin": first.get("origin"), "destination": last.get("destination"), "date": date}
        party = len(self.reservation["passengers"])
        found = yield use("search_rebooking_options", **route, passenger_count=party, fare_class=cabin)
        soonest = _minutes(f"{self.now:%H:%M}") + _LAST_CHANGE_MINUTES if date == str(self.today) else 0
        return [
            flight
            for flight in found.get("options", [])
            if flight["journey_id"] != self.booking["journey_id"]
            and flight["fare"] is not None
            and _minutes(flight["departure_time"]) >= soonest
        ]

    def _offer(self, flight: Row, date: str, *, again: bool) -> str:
        leaves, arrives = _clock(flight["departure_time"]), _clock(flight["arrival_time"])
        stops = f"a flight with {flight['num_stops']} stop" if flight["num_stops"] else "a nonstop flight"
        # Said in other words the second time, in case the line garbled the first.
        times = f"It departs at {leaves}." if again else f"It leaves at {leaves}, and arrives at {arrives}."
        fee, difference = self._fee(date), flight["fare"] - self.booking["fare_paid"]
        cost = 0 if self.disruption else fee + max(0, difference)
        price = f"The total cost is {_money(cost)}." if cost else "There is no charge."
        if difference < 0 and not self.disruption:
            price += f" You get {_money(-difference)} back as a credit."
        if vouchers := self._vouchers(date):
            price += f" You also get {' and '.join(vouchers)}."
        return f"I have {stops} on {_day(date)}. {times} {price} Shall I book it?"

    def _fee(self, date: str) -> int:
        cabin, status = self.booking["fare_class"], self._passenger.get("elite_status")
        if self.disruption or status == "platinum":
            return 0
        if date == str(self.today):
            return 0 if status == "gold" else _BASIC_SAME_DAY_FEE if cabin == "basic_economy" else _CHANGE_FEE
        return 0 if cabin in ("business", "first") else _CHANGE_FEE

    def _rebook(self, flight: Row, date: str, consent: str) -> Steps[str]:
        kind = "same_day" if date == str(self.today) else "voluntary"
        if self.disruption:
            cause = self.disruption["disruption_type"]
            kind = f"irrops_{cause if cause in ('cancellation', 'schedule_change') else 'delay'}"
        journey, old = flight["journey_id"], self.booking["segments"][0]
        change = {"new_journey_id": journey, "rebooking_type": kind, "waive_change_fee": not self._fee(date)}
        result = yield self._use("rebook_flight", journey_id=self.booking["journey_id"], **change)
        if failed(result):
            return _FAILED
        if (credit := result["cost_summary"]["credit_due"]) and not self.disruption:
            yield self._give("issue_travel_credit", amount=credit, credit_reason="fare_difference_negative")
        if old.get("bags_checked"):
            yield self._use("add_baggage_allowance", journey_id=journey, num_bags=old["bags_checked"])
        if old.get("meal_request"):
            yield self._give("add_meal_request", journey_id=journey, meal_type=old["meal_request"])
        vouchers = yield from self._issue_vouchers(date)
        seat = yield from self._seat(flight, consent)
        return f"You're all set. {seat} {vouchers}".strip()

    def _seat(self, flight: Row, consent: str) -> Steps[str]:
        kinds = hearing.seats(consent) if "seat" in consent else []
        for question in ("Would you like a window or an aisle seat?", "Sorry, which seat would you like?"):
            kinds = kinds or hearing.seats((yield question))
        seats, apology = [], ""
        for segment in flight["segments"]:
            leg = {"journey_id": flight["journey_id"], "flight_number": segment["flight_number"]}
            for kind in (*kinds, "no_preference"):
                if not failed(result := (yield self._give("assign_seat", **leg, seat_preference=kind))):
                    seats.append(result["seat_assigned"])
                    break
                apology = apology or f"No {kind.replace('no_preference', 'other')} seat was left. "
        return f"{apology}Your seat is {', then '.join(seats)}." if seats else "You'll get your seat at the gate."

    def _standby(self, request: str) -> Steps[str]:
        if _date(self.booking) != str(self.today):
            return "Sorry, standby is only for the day of your flight."
        mine = self.booking["segments"][0]["scheduled_departure"]
        listed = [entry["journey_id"] for entry in self.reservation.get("standby_list", [])]
        flights = yield from self._search(str(self.today), "any")
        flights = [f for f in flights if f["departure_time"] < mine and f["journey_id"] not in listed]
        offered: list[Row] = []
        while len(offered) < _MAX_OFFERS and (flight := _best(flights, hearing.times(request), offered)):
            offer = f"Standby is free. A flight leaves at {_clock(flight['departure_time'])}."
            agreed, request = yield from propose(f"{offer} Shall I put you on standby for it?")
            if agreed:
                party = [passenger["passenger_id"] for passenger in self.reservation["passengers"]]
                result = yield self._use("add_to_standby", journey_id=flight["journey_id"], passenger_ids=party)
                return _FAILED if failed(result) else "You're on the standby list, and you keep your own seat too."
            offered.append(flight)
        return "Sorry, I have no other earlier flight."

    # Money and vouchers

    def _cancel(self) -> Steps[str]:
        fare, extras, reason = self.booking["fare_paid"], 0, "voluntary"
        # The booking's time has a zone and `now` only a zone's name, so both are taken as local.
        bought = datetime.datetime.fromisoformat(self.reservation["booking_date"]).replace(tzinfo=None)
        notice = datetime.date.fromisoformat(_date(self.booking)) - bought.date()
        if self.disruption.get("passenger_entitled_to", {}).get("refund_option"):
            reason, extras = "irrops_refund", round(sum(self.reservation.get("ancillaries", {}).values()), 2)
        elif self.now - bought <= datetime.timedelta(hours=24) and notice.days >= 7:
            reason = "24_hour_rule"
        if reason != "voluntary" or self.reservation["fare_type"] == "refundable":
            terms = f"You get a full refund of {_money(fare + extras)}."
        elif fare > _CANCELLATION_FEE:
            terms = f"The fee is ${_CANCELLATION_FEE}. You get a travel credit of {_money(fare - _CANCELLATION_FEE)}."
        else:
            terms = "The cancellation fee takes the whole fare, so you get nothing back."
        agreed, heard = yield from propose(f"Your flight is on {_day(_date(self.booking))}. {terms} Shall I cancel it?")
        if not agreed:
            return (yield from self._change(heard)) if hearing.intent(heard) == "change" else _NO_CHANGE
        result = yield self._use(
            "cancel_reservation", journey_id=self.booking["journey_id"], cancellation_reason=reason
        )
        if failed(result):
            return _FAILED
        if refund := result["refund_amount_eligible"]:
            yield self._use("process_refund", refund_amount=refund, refund_type="full_fare")
            if extras:
                yield self._use("process_refund", refund_amount=extras, refund_type="ancillary_fees")
            return "Your flight is cancelled. The refund takes up to seven business days."
        if credit := result["credit_amount_eligible"]:
            yield self._give("issue_travel_credit", amount=credit, credit_reason="cancellation_non_refundable")
            return "Your flight is cancelled. The credit is good for twelve months."
        return "Your flight is cancelled."

    def _compensate(self) -> Steps[str]:
        date = _date(self.booking)
        if not (vouchers := self._vouchers(date)):
            return f"Sorry, there is no {'other ' if self.vouchers_given else ''}voucher that I can give you."
        offer = f"{_describe(self.disruption)} You qualify for {' and '.join(vouchers)}. Shall I issue it?"
        agreed, _ = yield from propose(offer)
        return (yield from self._issue_vouchers(date)) if agreed else "All right."

    def _vouchers(self, date: str) -> dict[str, ToolUse]:
        """What a disrupted passenger who flies on that day is owed, as it is said and as it is issued."""
        if not self.disruption or self.vouchers_given:
            return {}
        nights = (datetime.date.fromisoformat(date) - datetime.date.fromisoformat(_date(self.booking))).days
        if nights > 0:
            reason = "irrops_overnight"
        elif self.disruption["disruption_type"] == "cancellation":
            reason = "cancellation_wait_same_day"
        else:
            reason = f"delay_over_{4 if (self.disruption.get('delay_minutes') or 0) >= 4 * 60 else 2}_hours"
        owed = {}
        if self.disruption.get("passenger_entitled_to", {}).get("meal_voucher"):
            owed[f"a ${_MEAL_VOUCHERS[reason]} meal voucher"] = self._give("issue_meal_voucher", voucher_reason=reason)
        if nights > 0 and _date(self.booking) <= str(self.today):
            owed["a hotel voucher"] = self._give("issue_hotel_voucher", num_nights=min(nights, _MAX_HOTEL_NIGHTS))
        return owed

    def _issue_vouchers(self, date: str) -> Steps[str]:
        issued = []
        for name, call in self._vouchers(date).items():
            if not failed((yield call)):
                issued.append(name)
        self.vouchers_given |= bool(issued)
        return f"I've issued {' and '.join(issued)}." if issued else ""

    @property
    def _bookings(self) -> list[Row]:
        return [booking for booking in self.reservation["bookings"] if booking["status"] != "cancelled"]

    @property
    def _passenger(self) -> Row:
        return dict(self.reservation["passengers"][0])

    def _use(self, tool: str, **args: Any) -> ToolUse:
        return use(tool, confirmation_number=self.reservation["confirmation_number"], **args)

    def _give(self, tool: str, **args: Any) -> ToolUse:
        return self._use(tool, passenger_id=self._passenger["passenger_id"], **args)


def _best(flights: list[Row], times: list[tuple[str, ...]], offered: list[Row]) -> Row | None:
    """The flight nearest to a time that the caller named. One that they declined comes again only if they name it."""

    def distance(flight: Row) -> int:
        gaps = (abs(_minutes(flight["departure_time"]) - _minutes(time)) for readings in times for time in readings)
        return min(gaps, default=0)

    fresh = [f for f in flights if f not in offered or (times and not distance(f) and offered.count(f) == 1)]
    return min(fresh, key=distance, default=None)


def _describe(disruption: Row) -> str:
    news = {"cancellation": "was cancelled", "schedule_change": "was rescheduled"}
    return f"I'm sorry, your flight {news.get(disruption['disruption_type'], 'is delayed')}."


def _date(booking: Row) -> str:
    return str(booking["segments"][0]["date"])


def _minutes(time: str) -> int:
    hour, minute = re.findall(r"\d+", time)[:2]
    return int(hour) * 60 + int(minute)


def _day(date: str) -> str:
    try:
        day = datetime.date.fromisoformat(date)
    except ValueError:
        return "that day"
    return f"{day:%B} {day.day}"


def _clock(time: str) -> str:
    hour, minute = divmod(_minutes(time), 60)
    return f"{hour % 12 or 12}{f':{minute:02}' if minute else ''} {'AM' if hour < 12 else 'PM'}"


def _money(amount: float) -> str:
    return f"${amount:.2f}".removesuffix(".00")
