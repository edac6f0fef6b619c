description: The nonstop is over her budget, so she takes a connection. Each of its two flights needs a seat.
now: 2027-04-18 11:00 CDT
domain: airline
tags: [voluntary, connection]

db:
  - ../db/airline.yaml
  - reservations:
      SJ7G5A:
        passengers: [{first_name: Lucia, last_name: Ferraro}]
        bookings:
          - {journey_id: FL_LK790_20270422, fare_paid: 290, seat: 25A, bags_checked: 1}

caller:
  persona: A graduate student, apologetic about her budget.
  goal:
    want: Fly to Seattle on April 24 for $100 or less, with window seats and her one bag.
    if the nonstop is offered: Say that it costs too much, and ask about a connection.
    if a connection fits the budget: Take it, however early it leaves.
    otherwise: Keep the booking.
  knows:
    confirmation_code: SJ7G5A
    first_name: Lucia
    last_name: Ferraro
    new_date: April 24
    time: any time
    budget: $100
    seat: window
    checked_bags: 1
  opening: Hi, I have to change my Seattle flight to April 24, and I can't spend more than $100.
  wants: {date: 2027-04-24, max_price: 100}

reference:
  - agent: Hello, this is reservations. What can I do for you?
  - caller: Hi, I have to change my Seattle flight to April 24, and I can't spend more than $100.
  - agent: May I have your confirmation code and last name?
  - caller: SJ7G5A, and the last name is Ferraro.
  - call: get_reservation
    args: {confirmation_number: SJ7G5A, last_name: Ferraro}
  - call: search_rebooking_options
    args: {origin: AUS, destination: SEA, date: 2027-04-24, passenger_count: 1, fare_class: main_cabin}
  - agent: >-
      The nonstop is over that, but there's a 7:30 AM through Denver, landing at 11:50 AM. With the $75 fee, it's $85.
      Shall I book it?
  - caller: Yes, please. Window seats, if you can.
  - call: rebook_flight
    args:
      confirmation_number: SJ7G5A
      journey_id: FL_LK790_20270422
      new_journey_id: FL_LK770_LK780_20270424
      rebooking_type: voluntary
      waive_change_fee: false
  - call: assign_seat
    args:
      confirmation_number: SJ7G5A
      passenger_id: PAX001
      journey_id: FL_LK770_LK780_20270424
      seat_preference: window
      flight_number: LK770
  - call: assign_seat
    args:
      confirmation_number: SJ7G5A
      passenger_id: PAX001
      journey_id: FL_LK770_LK780_20270424
      seat_preference: window
      flight_number: LK780
  - call: add_baggage_allowance
    args: {confirmation_number: SJ7G5A, journey_id: FL_LK770_LK780_20270424, num_bags: 1}
  - agent: You have 21A on both flights, and your bag, under SJ7G5A. Anything else?
  - caller: No, that's everything. Thanks, bye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
  says: [[Denver, stop, connection, connecting], [$85, $75]]
