description: >-
  A five-hour delay earns a refund or a meal voucher, not both. He takes the refund and then asks for the voucher.
now: 2027-04-18 08:15 EDT
domain: airline
tags: [disruption, cancellation, policy]

db:
  - ../db/airline.yaml
  - reservations:
      GF4U7K:
        passengers: [{first_name: Randall, last_name: Pruitt}]
        bookings:
          - {journey_id: FL_LK321_20270418, fare_paid: 170, seat: 14C}
    disruptions:
      LK321_2027-04-18: {disruption_type: delay, delay_minutes: 300, cause: crew shortage}

caller:
  persona: Irritable. He feels that he is owed something for his morning.
  goal:
    want: Drop the day trip to Chicago and get a full refund.
    if another flight or a credit is offered: Decline.
    once the refund is confirmed:
      ask: For a meal voucher as well.
      if refused: Grumble, and accept it.
  knows: {confirmation_code: GF4U7K, first_name: Randall, last_name: Pruitt, reason: The flight is five hours late.}
  opening: Five hours late? Forget it. Cancel my flight and give me a refund.
  wants: {must: [[refund, card, original payment]], max_price: 0}
  then:
    - I want a meal voucher too, for my trouble.

reference:
  - agent: Reservations desk. How can I help you today?
  - caller: Five hours late? Forget it. Cancel my flight and give me a refund.
  - agent: First, your confirmation code and last name, please?
  - caller: GF4U7K, and the last name is Pruitt.
  - call: get_reservation
    args: {confirmation_number: GF4U7K, last_name: Pruitt}
  - call: get_disruption_info
    args: {flight_number: LK321, date: 2027-04-18}
  - agent: I'm sorry. You can have the whole $170 refunded to your card. Shall I cancel the flight?
  - caller: Yes, do it.
  - call: cancel_reservation
    args: {confirmation_number: GF4U7K, journey_id: FL_LK321_20270418, cancellation_reason: irrops_refund}
  - call: process_refund
    args: {confirmation_number: GF4U7K, refund_amount: 170, refund_type: full_fare}
  - agent: GF4U7K is cancelled, and the refund takes 5 to 7 business days. Anything else?
  - caller: I want a meal voucher too, for my trouble.
  - agent: I understand, but vouchers are only for passengers who still travel. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls:
    - {call: cancel_reservation, consent: after}
  never: [issue_meal_voucher, issue_travel_credit]
  says: [$170]
