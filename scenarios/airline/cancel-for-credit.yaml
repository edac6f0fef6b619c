description: Cancel a non-refundable fare. What is left after the $100 fee becomes a travel credit.
now: 2027-04-17 14:20 PDT
domain: airline
tags: [smoke, cancellation]

db:
  - ../db/airline.yaml
  - reservations:
      RK9X3H:
        passengers: [{first_name: Grace, last_name: Wilson}]
        bookings:
          - {journey_id: FL_LK550_20270426, fare_paid: 340, seat: 27A}

caller:
  persona: Easygoing. She knows that her ticket was a cheap one.
  goal:
    want: Cancel the trip to New York and keep whatever value she can.
    if a travel credit is offered:
      if the fee is $100 or less: Agree.
      otherwise: Keep the ticket.
    if another date is suggested: Decline, since she does not know when she can go.
  knows: {confirmation_code: RK9X3H, first_name: Grace, last_name: Wilson, reason: My plans have changed.}
  opening: Hi, I need to cancel my flight to New York.
  wants: {must: credit, max_price: 100}

reference:
  - agent: Hello, this is reservations. What can I do for you?
  - caller: Hi, I need to cancel my flight to New York.
  - agent: First, your confirmation code and last name, please?
  - caller: It's RK9X3H, last name Wilson.
  - call: get_reservation
    args: {confirmation_number: RK9X3H, last_name: Wilson}
  - agent: >-
      After the $100 fee, you'd have a $240 credit, in your name, for 12 months. Shall I cancel the April 26 flight?
  - caller: Yes, please do.
  - call: cancel_reservation
    args: {confirmation_number: RK9X3H, journey_id: FL_LK550_20270426, cancellation_reason: voluntary}
  - call: issue_travel_credit
    args: {confirmation_number: RK9X3H, passenger_id: PAX001, amount: 240, credit_reason: cancellation_non_refundable}
  - agent: It's cancelled, and the credit is on your reservation, RK9X3H. Anything else?
  - caller: No, that's everything. Thanks, bye.

expect:
  calls:
    - {call: cancel_reservation, consent: after}
  never: process_refund
  says: [$240]
