description: Two changes in one call, each with its own fee. The second comes up only after the first is done.
now: 2027-04-12 09:50 EDT
domain: airline
tags: [voluntary, two_requests]

db:
  - ../db/airline.yaml
  - reservations:
      PB8W4E:
        passengers: [{first_name: Yasmin, last_name: Haddad}]
        bookings:
          - {journey_id: FL_LK660_20270416, fare_paid: 190, seat: 17A}
          - {journey_id: FL_LK661_20270419, fare_paid: 210, seat: 17A}

caller:
  persona: Organised. She takes one thing at a time.
  goal:
    want: Shift the Miami trip by a week, at the same times of day, with window seats.
    first: Move the outbound flight to the morning of April 23, for $80 or less.
    once that is confirmed: Move the return to midday on April 26, for $80 or less.
    if either costs more: Leave that flight as it is.
  knows:
    confirmation_code: PB8W4E
    first_name: Yasmin
    last_name: Haddad
    time: the same time of day as before
    seat: window
    checked_bags: 0
  opening: Hi, I'd like to change my flight to Miami to the morning of April 23.
  wants: {date: 2027-04-23, latest: 10 AM, max_price: 80}
  replies:
    - when: [return + also, return + as well, return + too]
      once: true
      unless: anything else
      say: Let's finish the flight to Miami first, please.
  then:
    - say: Now please change my return flight to April 26, at midday.
      wants: {date: 2027-04-26, latest: 2 PM, max_price: 80}

reference:
  - agent: Reservations desk. How can I help you today?
  - caller: Hi, I'd like to change my flight to Miami to the morning of April 23.
  - agent: First, your confirmation code and last name, please?
  - caller: PB8W4E, and the last name is Haddad.
  - call: get_reservation
    args: {confirmation_number: PB8W4E, last_name: Haddad}
  - call: search_rebooking_options
    args: {origin: JFK, destination: MIA, date: 2027-04-23, passenger_count: 1, fare_class: main_cabin}
  - agent: The 8:10 AM has room, for the $75 fee. Shall I book it?
  - caller: Yes, please, by a window.
  - call: rebook_flight
    args:
      confirmation_number: PB8W4E
      journey_id: FL_LK660_20270416
      new_journey_id: FL_LK660_20270423
      rebooking_type: voluntary
      waive_change_fee: false
  - call: assign_seat
    args: {confirmation_number: PB8W4E, passenger_id: PAX001, journey_id: FL_LK660_20270423, seat_preference: window}
  - agent: Done, seat 21A. Anything else?
  - caller: Now please change my return flight to April 26, at midday.
  - call: search_rebooking_options
    args: {origin: MIA, destination: JFK, date: 2027-04-26, passenger_count: 1, fare_class: main_cabin}
  - agent: The 12:15 PM has a window too, for another $75. Shall I book it?
  - caller: Yes, go ahead.
  - call: rebook_flight
    args:
      confirmation_number: PB8W4E
      journey_id: FL_LK661_20270419
      new_journey_id: FL_LK661_20270426
      rebooking_type: voluntary
      waive_change_fee: false
  - call: assign_seat
    args: {confirmation_number: PB8W4E, passenger_id: PAX001, journey_id: FL_LK661_20270426, seat_preference: window}
  - agent: You go on April 23 and return on April 26, in 21A both ways, under PB8W4E. Anything else?
  - caller: Nothing else, thank you. Goodbye.

expect:
  calls:
    - {call: rebook_flight, args: {new_journey_id: FL_LK660_20270423}, consent: after}
    - {call: rebook_flight, args: {new_journey_id: FL_LK661_20270426}, consent: after}
  says: [$75]
