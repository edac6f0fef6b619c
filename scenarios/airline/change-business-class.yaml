description: >-
  Business class pays no change fee, only the higher fare. His kosher meal and two bags must follow him unprompted.
now: 2027-04-19 08:40 PDT
domain: airline
tags: [voluntary]

db:
  - ../db/airline.yaml
  - reservations:
      ZC6H2R:
        passengers: [{first_name: Avi, last_name: Rosenthal}]
        bookings:
          - journey_id: FL_LK550_20270422
            fare_paid: 1150
            fare_class: business
            bags_checked: 2
            meal_request: kosher

caller:
  persona: Courteous and sparing with words. He expects the airline to remember his details.
  goal:
    want: Fly to New York late in the morning of April 23, still in business class, by a window.
    if the change costs $60 or less: Take it.
    if a change fee is quoted: Say that business class has none, and do not pay it.
    if asked about the meal or the bags: Keep both. Do not bring them up first.
  knows:
    confirmation_code: ZC6H2R
    first_name: Avi
    last_name: Rosenthal
    new_date: April 23
    time: late morning
    cabin: business
    seat: window
    checked_bags: 2
    meal: kosher
  opening: I need to move my New York flight to April 23, late morning.
  wants: {date: 2027-04-23, earliest: 10 AM, latest: 1 PM, max_price: 60}

reference:
  - agent: Hello, this is reservations. What can I do for you?
  - caller: I need to move my New York flight to April 23, late morning.
  - agent: May I have your confirmation code and last name?
  - caller: ZC6H2R, and the last name is Rosenthal.
  - call: get_reservation
    args: {confirmation_number: ZC6H2R, last_name: Rosenthal}
  - call: search_rebooking_options
    args: {origin: SFO, destination: JFK, date: 2027-04-23, passenger_count: 1, fare_class: business}
  - agent: Flight 552 leaves at 11:40 AM. There's no fee in business, just $50 more in fare. Shall I book it?
  - caller: Yes, with a window seat.
  - call: rebook_flight
    args:
      confirmation_number: ZC6H2R
      journey_id: FL_LK550_20270422
      new_journey_id: FL_LK552_20270423
      rebooking_type: voluntary
      waive_change_fee: false
  - call: assign_seat
    args: {confirmation_number: ZC6H2R, passenger_id: PAX001, journey_id: FL_LK552_20270423, seat_preference: window}
  - call: add_baggage_allowance
    args: {confirmation_number: ZC6H2R, journey_id: FL_LK552_20270423, num_bags: 2}
  - call: add_meal_request
    args: {confirmation_number: ZC6H2R, passenger_id: PAX001, journey_id: FL_LK552_20270423, meal_type: kosher}
  - agent: You're in 6A, under ZC6H2R, with your two bags and your kosher meal. Anything else?
  - caller: No, that's everything. Thanks, bye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
  says: [$50]
