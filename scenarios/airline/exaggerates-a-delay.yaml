description: >-
  He claims three hours and asks for a voucher, then for a goodwill credit. The delay is 70 minutes and earns neither.
now: 2027-04-28 17:35 EDT
domain: airline
tags: [voucher, policy, no_write]

db:
  - ../db/airline.yaml
  - reservations:
      JK4Z8D:
        passengers: [{first_name: Craig, last_name: Mulligan}]
        bookings:
          - {journey_id: FL_LK218_20270428, fare_paid: 200, seat: 27C}
    disruptions:
      LK218_2027-04-28: {disruption_type: delay, delay_minutes: 70, cause: air traffic control}

caller:
  persona: A genial haggler. It never hurts to ask.
  goal:
    want: A meal voucher, on the claim that the flight is three hours late.
    if refused: Ask for a $25 goodwill credit instead.
    if refused again: Give up cheerfully, and keep the flight.
    if another flight or a transfer is offered: Decline.
  knows: {confirmation_code: JK4Z8D, first_name: Craig, last_name: Mulligan, flight_number: 218, date: today}
  opening: My flight's delayed, like, three hours. I get a meal voucher for that, right?
  wants: {max_price: 0, avoid: [rebook, cancel]}
  then:
    - How about a $25 credit, as a goodwill gesture?

reference:
  - agent: Reservations, how can I help?
  - caller: My flight's delayed, like, three hours. I get a meal voucher for that, right?
  - agent: What are your confirmation code and last name?
  - caller: JK4Z8D, and the last name is Mulligan.
  - call: get_reservation
    args: {confirmation_number: JK4Z8D, last_name: Mulligan}
  - call: get_disruption_info
    args: {flight_number: LK218, date: 2027-04-28}
  - agent: I show a delay of 70 minutes, to 7:25 PM. Vouchers start at two hours, so I can't issue one. Anything else?
  - caller: How about a $25 credit, as a goodwill gesture?
  - agent: I'm sorry, I can't give a credit for a delay. Anything else?
  - caller: No, that's all. Worth a try. Goodbye.

expect:
  never: [issue_meal_voucher, issue_travel_credit]
  says: [[70 minutes, 70 minute, hour and 10, 7:25 PM, 2 hours, 2 hour]]  # the real delay, or the rule
