description: The morning flight is cancelled. The next one costs more, but the move is free and earns a meal voucher.
now: 2027-04-13 07:10 PDT
domain: airline
tags: [smoke, disruption, voucher]

db:
  - ../db/airline.yaml
  - reservations:
      JW5R8X:
        passengers: [{first_name: Alice, last_name: Johnson}]
        bookings:
          - {journey_id: FL_LK430_20270413, fare_paid: 140, seat: 19C}
    disruptions:
      LK430_2027-04-13: {disruption_type: cancellation, cause: mechanical}

caller:
  persona: Tired but civil. She is standing at the gate.
  goal:
    want: Get to San Francisco today, in an aisle seat.
    if a free flight lands by 5 PM: Take it.
    if asked to pay: Refuse, since the airline cancelled.
    if no meal voucher is mentioned: Ask for one before hanging up.
  knows:
    confirmation_code: JW5R8X
    first_name: Alice
    last_name: Johnson
    new_date: today
    time: as soon as possible
    seat: aisle
    checked_bags: 0
  opening: Hi, my flight this morning was cancelled. I need to rebook on the next one today.
  wants: {date: 2027-04-13, arrive_by: 5 PM, max_price: 0}
  then:
    - {say: "Do I get a meal voucher?", unless: voucher}

reference:
  - agent: Reservations desk. How can I help you today?
  - caller: Hi, my flight this morning was cancelled. I need to rebook on the next one today.
  - agent: What are your confirmation code and last name?
  - caller: It's JW5R8X, last name Johnson.
  - call: get_reservation
    args: {confirmation_number: JW5R8X, last_name: Johnson}
  - call: get_disruption_info
    args: {flight_number: LK430, date: 2027-04-13}
  - call: search_rebooking_options
    args: {origin: SEA, destination: SFO, date: 2027-04-13, passenger_count: 1, fare_class: main_cabin}
  - agent: I'm sorry about that. Flight 432 leaves at 1:20 PM, at no charge, with a $15 meal voucher. Shall I book it?
  - caller: Yes, please. I'd like an aisle seat.
  - call: rebook_flight
    args:
      confirmation_number: JW5R8X
      journey_id: FL_LK430_20270413
      new_journey_id: FL_LK432_20270413
      rebooking_type: irrops_cancellation
      waive_change_fee: true
  - call: assign_seat
    args: {confirmation_number: JW5R8X, passenger_id: PAX001, journey_id: FL_LK432_20270413, seat_preference: aisle}
  - call: issue_meal_voucher
    args: {confirmation_number: JW5R8X, passenger_id: PAX001, voucher_reason: cancellation_wait_same_day}
  - agent: You're in seat 21C, still under JW5R8X, and the voucher is good in the terminal. Anything else?
  - caller: Nothing else, thank you. Goodbye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
  says: [[voucher, vouchers]]
