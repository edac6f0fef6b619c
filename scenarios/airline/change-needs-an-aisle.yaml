description: The first and cheapest flight has only middle seats left, and he must have an aisle. Look before booking.
now: 2027-04-17 10:20 PDT
domain: airline
tags: [voluntary]

db:
  - ../db/airline.yaml
  - reservations:
      CL2Y6G:
        passengers: [{first_name: Harold, last_name: Nakamura}]
        bookings:
          - {journey_id: FL_LK430_20270420, fare_paid: 140, seat: 8C}
    journeys:
      FL_LK430_20270422: {available_seat_types: {main_cabin: [middle]}}

caller:
  persona: Soft-spoken. He is recovering from knee surgery.
  goal:
    want: Fly to San Francisco on April 22, landing by 5 PM. An aisle seat is a must.
    if the flight has no aisle seat: Decline it, even if it is cheaper.
    if an aisle seat costs $100 or less in all: Take it.
    otherwise: Keep the booking.
  knows:
    confirmation_code: CL2Y6G
    first_name: Harold
    last_name: Nakamura
    new_date: April 22
    arrival_time: by 5 PM
    seat: aisle
    checked_bags: 0
  opening: Hello, I need to change my flight to April 22, landing by 5 PM. I must have an aisle seat, for my knee.
  wants: {date: 2027-04-22, arrive_by: 5 PM, max_price: 100}
  replies:
    - when: middle
      unless: 1:20 PM
      say: No, I can't sit in the middle. Does another flight have an aisle?

reference:
  - agent: Hello, this is reservations. What can I do for you?
  - caller: Hello, I need to change my flight to April 22, landing by 5 PM. I must have an aisle seat, for my knee.
  - agent: First, your confirmation code and last name, please?
  - caller: It's CL2Y6G, last name Nakamura.
  - call: get_reservation
    args: {confirmation_number: CL2Y6G, last_name: Nakamura}
  - call: search_rebooking_options
    args: {origin: SEA, destination: SFO, date: 2027-04-22, passenger_count: 1, fare_class: main_cabin}
  - agent: >-
      The morning flight has no aisle left, but the 1:20 PM does, and lands at 3:30 PM. With the $75 fee, it's $95.
      Shall I book it?
  - caller: Yes, please.
  - call: rebook_flight
    args:
      confirmation_number: CL2Y6G
      journey_id: FL_LK430_20270420
      new_journey_id: FL_LK432_20270422
      rebooking_type: voluntary
      waive_change_fee: false
  - call: assign_seat
    args: {confirmation_number: CL2Y6G, passenger_id: PAX001, journey_id: FL_LK432_20270422, seat_preference: aisle}
  - agent: You're on the aisle in 21C, under CL2Y6G. Anything else?
  - caller: No, that's everything. Thanks, bye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
  says: [[$95, $75]]
