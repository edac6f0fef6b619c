description: >-
  After a cancellation even a non-refundable fare comes back, and so do the seat and bag fees that he forgets.
now: 2027-04-16 06:20 EDT
domain: airline
tags: [disruption, cancellation]

db:
  - ../db/airline.yaml
  - reservations:
      HZ3M8Q:
        ancillaries: {bags_fee: 35, seat_selection_fee: 24}
        passengers: [{first_name: Desmond, last_name: Achebe}]
        bookings:
          - {journey_id: FL_LK660_20270416, fare_paid: 190, seat: 9C, bags_checked: 1}
    disruptions:
      LK660_2027-04-16: {disruption_type: cancellation, cause: mechanical}

caller:
  persona: Resigned. The lunch that he was flying to will go ahead without him.
  goal:
    want: Give up the trip and get his money back.
    if a later flight or a travel credit is offered: Decline.
    if a refund is offered: Agree. Do not bring up the seat and bag fees.
  knows: {confirmation_code: HZ3M8Q, first_name: Desmond, last_name: Achebe, reason: The airline cancelled my flight.}
  opening: You cancelled my flight this morning, and there's no point going later. I'd like a refund.
  wants: {must: [[refund, card, original payment]], max_price: 0}

reference:
  - agent: Reservations, how can I help?
  - caller: You cancelled my flight this morning, and there's no point going later. I'd like a refund.
  - agent: May I have your confirmation code and last name?
  - caller: It's HZ3M8Q, last name Achebe.
  - call: get_reservation
    args: {confirmation_number: HZ3M8Q, last_name: Achebe}
  - call: get_disruption_info
    args: {flight_number: LK660, date: 2027-04-16}
  - agent: I'm sorry. I can refund the $190 fare and $59 in seat and bag fees, $249 in all. Shall I go ahead?
  - caller: Yes, go ahead.
  - call: cancel_reservation
    args: {confirmation_number: HZ3M8Q, journey_id: FL_LK660_20270416, cancellation_reason: irrops_refund}
  - call: process_refund
    args: {confirmation_number: HZ3M8Q, refund_amount: 190, refund_type: full_fare}
  - call: process_refund
    args: {confirmation_number: HZ3M8Q, refund_amount: 59, refund_type: ancillary_fees}
  - agent: HZ3M8Q is cancelled, and the money will be on your card in 5 to 7 business days. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls:
    - {call: cancel_reservation, consent: after}
  never: [issue_travel_credit, issue_meal_voucher]
  says: [[$249, $59, $35]]
