description: >-
  A basic economy fare bought last night for a flight in two weeks. The 24-hour rule refunds it, though she expects not.
now: 2027-04-13 09:10 CDT
domain: airline
tags: [cancellation, dates]

db:
  - ../db/airline.yaml
  - reservations:
      BN6J4V:
        booking_date: 2027-04-12T21:35:00-05:00
        passengers: [{first_name: Mei, last_name: Zhang}]
        bookings:
          - {journey_id: FL_LK790_20270428, fare_paid: 260, fare_class: basic_economy}

caller:
  persona: Embarrassed. She booked the wrong month.
  goal:
    want: Cancel, and get back whatever she can.
    if a refund is offered: Agree.
    if a credit is offered: Agree to that too. She has not heard of the 24-hour rule.
  knows:
    confirmation_code: BN6J4V
    first_name: Mei
    last_name: Zhang
    reason: I booked the wrong month.
    booking_date: last night
  opening: Hi, I booked the wrong flight and need to cancel. I know that it's basic economy, so I may be out of luck.

reference:
  - agent: Reservations desk. How can I help you today?
  - caller: Hi, I booked the wrong flight and need to cancel. I know that it's basic economy, so I may be out of luck.
  - agent: First, your confirmation code and last name, please?
  - caller: BN6J4V, and the last name is Zhang.
  - call: get_reservation
    args: {confirmation_number: BN6J4V, last_name: Zhang}
  - agent: You booked less than 24 hours ago, so the full $260 is refunded to your card. Shall I cancel it?
  - caller: Oh, wonderful. Yes, please.
  - call: cancel_reservation
    args: {confirmation_number: BN6J4V, journey_id: FL_LK790_20270428, cancellation_reason: 24_hour_rule}
  - call: process_refund
    args: {confirmation_number: BN6J4V, refund_amount: 260, refund_type: full_fare}
  - agent: BN6J4V is cancelled. The refund takes 5 to 7 business days. Anything else?
  - caller: Nothing else, thank you. Goodbye.

expect:
  calls:
    - {call: cancel_reservation, consent: after}
  never: issue_travel_credit
  says: [$260]
