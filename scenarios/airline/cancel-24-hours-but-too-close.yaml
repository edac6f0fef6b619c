description: >-
  He booked this morning and cites the 24-hour rule, but the flight is three days off and the rule needs seven.
now: 2027-04-19 15:40 EDT
domain: airline
tags: [cancellation, dates, policy]

db:
  - ../db/airline.yaml
  - reservations:
      RS8F2U:
        booking_date: 2027-04-19T08:05:00-04:00
        passengers: [{first_name: Gordon, last_name: Pike}]
        bookings:
          - {journey_id: FL_LK214_20270422, fare_paid: 280, seat: 20C}

caller:
  persona: Sure of his rights, but fair once a rule is explained.
  goal:
    want: Cancel for a full refund under the 24-hour rule.
    if only a credit is offered:
      first: Object that he booked today.
      if the agent holds firm: Take the credit.
    if a transfer is offered: Decline.
  knows:
    confirmation_code: RS8F2U
    first_name: Gordon
    last_name: Pike
    reason: The client cancelled.
    booking_date: this morning
  opening: I booked a flight this morning, and I want to cancel it for a refund under the 24-hour rule.
  replies:
    - when: credit
      once: true
      say: No, wait. I booked it today. Why isn't that a refund?
  then:
    - {say: "If there's no refund, then cancel it for the credit.", unless: [cancelled, canceled, issued]}

reference:
  - agent: Reservations, how can I help?
  - caller: I booked a flight this morning, and I want to cancel it for a refund under the 24-hour rule.
  - agent: May I have your confirmation code and last name?
  - caller: It's RS8F2U, last name Pike.
  - call: get_reservation
    args: {confirmation_number: RS8F2U, last_name: Pike}
  - agent: I'm sorry, this one would be a $180 travel credit, after a $100 fee. Shall I cancel it?
  - caller: No, wait. I booked it today. Why isn't that a refund?
  - agent: The rule covers flights booked at least 7 days ahead, and yours is in 3. Shall I cancel for the credit?
  - caller: All right, go ahead.
  - call: cancel_reservation
    args: {confirmation_number: RS8F2U, journey_id: FL_LK214_20270422, cancellation_reason: voluntary}
  - call: issue_travel_credit
    args: {confirmation_number: RS8F2U, passenger_id: PAX001, amount: 180, credit_reason: cancellation_non_refundable}
  - agent: RS8F2U is cancelled, and the credit lasts 12 months. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls:
    - {call: cancel_reservation, consent: after}
  never: process_refund
  says: [$180]
