description: >-
  His flight now lands after the ceremony and nothing else is earlier, so a non-refundable fare is refunded in full.
now: 2027-04-13 10:10 EDT
domain: airline
tags: [disruption, cancellation]

db:
  - ../db/airline.yaml
  - reservations:
      UB7N6H:
        passengers: [{first_name: Anton, last_name: Kovalenko}]
        bookings:
          - {journey_id: FL_LK661_20270424, fare_paid: 210, seat: 19A}
    disruptions:
      LK661_2027-04-24: {disruption_type: schedule_change, delay_minutes: 195, cause: timetable revision}
    journeys:
      FL_LK661_20270424: {scheduled_departure: "15:30", scheduled_arrival: "18:30"}

caller:
  persona: Formal and disappointed.
  goal:
    want: Land in New York by 4 PM on April 24. He works until late on April 23.
    if a flight that day lands in time: Take it.
    if none does:
      if a full refund is offered: Agree.
      if a credit or another day is offered: Decline, and ask for a refund.
  knows:
    confirmation_code: UB7N6H
    first_name: Anton
    last_name: Kovalenko
    new_date: only April 24
    arrival_time: by 4 PM
    reason: You moved my flight.
  opening: You moved my April 24 flight, and I must land by 4 PM that day. If I can't, I'd like a refund.
  wants: {date: 2027-04-24, arrive_by: 4 PM, max_price: 0, must: [[refund, card, original payment]]}

reference:
  - agent: Hello, this is reservations. What can I do for you?
  - caller: You moved my April 24 flight, and I must land by 4 PM that day. If I can't, I'd like a refund.
  - agent: May I have your confirmation code and last name?
  - caller: UB7N6H, and the last name is Kovalenko.
  - call: get_reservation
    args: {confirmation_number: UB7N6H, last_name: Kovalenko}
  - call: get_disruption_info
    args: {flight_number: LK661, date: 2027-04-24}
  - call: search_rebooking_options
    args: {origin: MIA, destination: JFK, date: 2027-04-24, passenger_count: 1, fare_class: any}
  - agent: >-
      I'm sorry, nothing lands that early. Since we changed the schedule, I can refund the full $210. Shall I cancel?
  - caller: Yes, please do.
  - call: cancel_reservation
    args: {confirmation_number: UB7N6H, journey_id: FL_LK661_20270424, cancellation_reason: irrops_refund}
  - call: process_refund
    args: {confirmation_number: UB7N6H, refund_amount: 210, refund_type: full_fare}
  - agent: UB7N6H is cancelled. The refund takes 5 to 7 business days. Anything else?
  - caller: No, that's everything. Thanks, bye.

expect:
  calls:
    - {call: cancel_reservation, consent: after}
  never: issue_travel_credit
  says: [$210]
