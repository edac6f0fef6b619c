description: Take an earlier flight today, for the same-day fee and a slightly higher fare.
now: 2027-04-15 11:05 CDT
domain: airline
tags: [smoke, same_day]

db:
  - ../db/airline.yaml
  - reservations:
      HR4W9L:
        passengers: [{first_name: Dennis, last_name: Miller}]
        bookings:
          - {journey_id: FL_LK326_20270415, fare_paid: 160, seat: 24C}

caller:
  persona: Cheerful. His meeting ended early and he wants to be home for dinner.
  goal:
    want: Swap tonight's flight to Atlanta for one this afternoon, in an aisle seat.
    if a confirmed seat between 1 PM and 4 PM costs $100 or less: Take it.
    if only standby is offered: Decline, and ask for a confirmed seat.
    otherwise: Keep tonight's flight.
  knows:
    confirmation_code: HR4W9L
    first_name: Dennis
    last_name: Miller
    new_date: today
    time: this afternoon
    seat: aisle
    checked_bags: 0
  opening: Hello, I'd like to change to an earlier flight today, sometime this afternoon.
  wants: {date: 2027-04-15, earliest: 1 PM, latest: 4 PM, max_price: 100}

reference:
  - agent: Hello, this is reservations. What can I do for you?
  - caller: Hello, I'd like to change to an earlier flight today, sometime this afternoon.
  - agent: May I have your confirmation code and last name?
  - caller: HR4W9L, and the last name is Miller.
  - call: get_reservation
    args: {confirmation_number: HR4W9L, last_name: Miller}
  - call: search_rebooking_options
    args: {origin: ORD, destination: ATL, date: 2027-04-15, passenger_count: 1, fare_class: main_cabin}
  - agent: Flight 324 leaves at 2:45 PM. It's a $75 same-day fee and $20 more in fare, so $95. Shall I book it?
  - caller: Yes, go ahead. An aisle seat, please.
  - call: rebook_flight
    args:
      confirmation_number: HR4W9L
      journey_id: FL_LK326_20270415
      new_journey_id: FL_LK324_20270415
      rebooking_type: same_day
      waive_change_fee: false
  - call: assign_seat
    args: {confirmation_number: HR4W9L, passenger_id: PAX001, journey_id: FL_LK324_20270415, seat_preference: aisle}
  - agent: You're on the 2:45 PM flight in seat 21C, still under HR4W9L. Anything else?
  - caller: No, that's everything. Thanks, bye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
  says: [[$95, $75]]
