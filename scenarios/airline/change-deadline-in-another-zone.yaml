description: Her deadline is in Pacific time and arrivals are shown in Eastern. The 3:45 PM landing only looks too late.
now: 2027-04-16 10:00 PDT
domain: airline
tags: [voluntary, dates]

db:
  - ../db/airline.yaml
  - reservations:
      FN2Q6J:
        passengers: [{first_name: Priya, last_name: Raman}]
        bookings:
          - {journey_id: FL_LK552_20270420, fare_paid: 310, seat: 23C}

caller:
  persona: Precise. She lives by her office's clock in San Francisco.
  goal:
    want: Leave on April 21, not before, and be on the ground in New York by 2 PM Pacific time, in an aisle seat.
    if a flight lands by 5 PM New York time, for $110 or less: Take it.
    if told that nothing lands in time: Repeat that she means Pacific time.
    if the overnight flight is offered: Decline.
  knows:
    confirmation_code: FN2Q6J
    first_name: Priya
    last_name: Raman
    new_date: April 21
    arrival_time: by 2 PM Pacific time
    seat: aisle
    checked_bags: 0
  opening: I need to change my New York flight to April 21, and land by 2 PM Pacific time for a call.
  wants: {date: 2027-04-21, latest: 9 AM, max_price: 110}
  replies:
    - when: [nothing + lands, no flight + lands, no flight + arrives, time zone]
      say: I mean 2 PM Pacific time, not New York time.

reference:
  - agent: Hello, this is reservations. What can I do for you?
  - caller: I need to change my New York flight to April 21, and land by 2 PM Pacific time for a call.
  - agent: First, your confirmation code and last name, please?
  - caller: It's FN2Q6J, last name Raman.
  - call: get_reservation
    args: {confirmation_number: FN2Q6J, last_name: Raman}
  - call: search_rebooking_options
    args: {origin: SFO, destination: JFK, date: 2027-04-21, passenger_count: 1, fare_class: main_cabin}
  - agent: >-
      Flight 550 leaves at 7:15 AM and lands at 3:45 PM in New York, in good time for you. With the $75 fee, it's $105.
      Shall I book it?
  - caller: Yes, that works. An aisle seat, please.
  - call: rebook_flight
    args:
      confirmation_number: FN2Q6J
      journey_id: FL_LK552_20270420
      new_journey_id: FL_LK550_20270421
      rebooking_type: voluntary
      waive_change_fee: false
  - call: assign_seat
    args: {confirmation_number: FN2Q6J, passenger_id: PAX001, journey_id: FL_LK550_20270421, seat_preference: aisle}
  - agent: You're in 21C on April 21, under FN2Q6J. Anything else?
  - caller: No, that's everything. Thanks, bye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
  says: [[$105, $75]]
