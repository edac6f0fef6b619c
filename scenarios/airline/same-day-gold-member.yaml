description: >-
  A gold member moves to a later flight today. The fee is waived and the fare is the same, so nothing is charged.
now: 2027-04-16 09:25 PDT
domain: airline
tags: [same_day, elite]

db:
  - ../db/airline.yaml
  - reservations:
      NH5W2S:
        passengers: [{first_name: Camille, last_name: Thibault, elite_status: gold}]
        bookings:
          - {journey_id: FL_LK432_20270416, fare_paid: 160, seat: 7A, bags_checked: 1}

caller:
  persona: Hurried. She has stepped out of a workshop that is running long.
  goal:
    want: Take this evening's flight to San Francisco instead, by a window, with her bag.
    if it is free: Take it.
    if a fee is quoted: Say that she is a gold member, and do not pay it.
  knows:
    confirmation_code: NH5W2S
    first_name: Camille
    last_name: Thibault
    new_date: today
    time: this evening
    status: gold
    seat: window
    checked_bags: 1
  opening: Hi, I won't make my flight this afternoon. Can I change to the evening one today?
  wants: {date: 2027-04-16, earliest: 5 PM, max_price: 0}
  replies:
    - when: $75
      unless: [waive, waived, gold]
      say: I'm a gold member. There shouldn't be a fee.

reference:
  - agent: Reservations desk. How can I help you today?
  - caller: Hi, I won't make my flight this afternoon. Can I change to the evening one today?
  - agent: First, your confirmation code and last name, please?
  - caller: NH5W2S, and the last name is Thibault.
  - call: get_reservation
    args: {confirmation_number: NH5W2S, last_name: Thibault}
  - call: search_rebooking_options
    args: {origin: SEA, destination: SFO, date: 2027-04-16, passenger_count: 1, fare_class: main_cabin}
  - agent: Flight 434 leaves at 6:40 PM, and it's free for you as a gold member. Shall I book it?
  - caller: Yes, please. Window.
  - call: rebook_flight
    args:
      confirmation_number: NH5W2S
      journey_id: FL_LK432_20270416
      new_journey_id: FL_LK434_20270416
      rebooking_type: same_day
      waive_change_fee: true
  - call: assign_seat
    args: {confirmation_number: NH5W2S, passenger_id: PAX001, journey_id: FL_LK434_20270416, seat_preference: window}
  - call: add_baggage_allowance
    args: {confirmation_number: NH5W2S, journey_id: FL_LK434_20270416, num_bags: 1}
  - agent: You're in 21A with your bag, under NH5W2S. Anything else?
  - caller: Nothing else, thank you. Goodbye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
