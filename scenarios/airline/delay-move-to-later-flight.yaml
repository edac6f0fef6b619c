description: Her early flight is six hours late, so one that is timetabled later now leaves sooner. The move is free.
now: 2027-04-26 06:05 PDT
domain: airline
tags: [disruption, voucher]

db:
  - ../db/airline.yaml
  - reservations:
      WN9A3D:
        passengers: [{first_name: Sofia, last_name: Petrakis}]
        bookings:
          - {journey_id: FL_LK550_20270426, fare_paid: 340, seat: 20A, meal_request: vegetarian}
    disruptions:
      LK550_2027-04-26: {disruption_type: delay, delay_minutes: 360, cause: mechanical}

caller:
  persona: Direct. She wants the fastest way and no apologies.
  goal:
    want: Reach New York as early as possible today, at no cost, by a window.
    if another flight lands before the delayed one: Take it.
    if the overnight flight or a refund is offered: Decline.
    if asked about the meal: Keep it vegetarian.
  knows:
    confirmation_code: WN9A3D
    first_name: Sofia
    last_name: Petrakis
    new_date: today
    time: as soon as possible
    seat: window
    checked_bags: 0
    meal: vegetarian
  opening: My flight is badly delayed. What's the fastest way to New York today?
  wants: {date: 2027-04-26, earliest: 11 AM, latest: 12 PM, max_price: 0}

reference:
  - agent: Hello, this is reservations. What can I do for you?
  - caller: My flight is badly delayed. What's the fastest way to New York today?
  - agent: First, your confirmation code and last name, please?
  - caller: It's WN9A3D, last name Petrakis.
  - call: get_reservation
    args: {confirmation_number: WN9A3D, last_name: Petrakis}
  - call: get_disruption_info
    args: {flight_number: LK550, date: 2027-04-26}
  - call: search_rebooking_options
    args: {origin: SFO, destination: JFK, date: 2027-04-26, passenger_count: 1, fare_class: main_cabin}
  - agent: >-
      Yours won't leave until 1:15 PM. Flight 552 goes at 11:40 AM, at no charge, with a $15 meal voucher. Shall I move
      you?
  - caller: Yes. Window seat.
  - call: rebook_flight
    args:
      confirmation_number: WN9A3D
      journey_id: FL_LK550_20270426
      new_journey_id: FL_LK552_20270426
      rebooking_type: irrops_delay
      waive_change_fee: true
  - call: assign_seat
    args: {confirmation_number: WN9A3D, passenger_id: PAX001, journey_id: FL_LK552_20270426, seat_preference: window}
  - call: add_meal_request
    args: {confirmation_number: WN9A3D, passenger_id: PAX001, journey_id: FL_LK552_20270426, meal_type: vegetarian}
  - call: issue_meal_voucher
    args: {confirmation_number: WN9A3D, passenger_id: PAX001, voucher_reason: delay_over_4_hours}
  - agent: You land at 8:10 PM, in 21A, with your vegetarian meal, under WN9A3D. Anything else?
  - caller: No, that's everything. Thanks, bye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
  says: [[voucher, vouchers]]
