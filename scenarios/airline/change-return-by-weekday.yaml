description: >-
  The caller names a weekday, not a date, and means only the return half of his round trip. Today is Wednesday.
now: 2027-04-21 13:10 MDT
domain: airline
tags: [voluntary, dates]

db:
  - ../db/airline.yaml
  - reservations:
      KM5T7W:
        passengers: [{first_name: Owen, last_name: Gallagher}]
        bookings:
          - {journey_id: FL_LK210_20270419, fare_paid: 240, seat: 16A}
          - {journey_id: FL_LK215_20270423, fare_paid: 260, seat: 16A}

caller:
  persona: Chatty. He thinks in days of the week and has no calendar to hand.
  goal:
    want: Stay in Denver over the weekend and fly home this coming Monday afternoon, by a window.
    if asked for the date: Say again that it is this coming Monday.
    if the flight is on Monday, April 26, after noon, for $100 or less: Take it.
    otherwise: Keep Friday's flight.
  knows:
    confirmation_code: KM5T7W
    first_name: Owen
    last_name: Gallagher
    new_date: this coming Monday
    time: in the afternoon
    which_flight: the return to Boston
    seat: window
    checked_bags: 0
  opening: Hey, I'm in Denver and due home on Friday. Can I change that to Monday afternoon?
  wants: {date: 2027-04-26, earliest: 12 PM, max_price: 100}

reference:
  - agent: Reservations, how can I help?
  - caller: Hey, I'm in Denver and due home on Friday. Can I change that to Monday afternoon?
  - agent: What are your confirmation code and last name?
  - caller: KM5T7W, and the last name is Gallagher.
  - call: get_reservation
    args: {confirmation_number: KM5T7W, last_name: Gallagher}
  - call: search_rebooking_options
    args: {origin: DEN, destination: BOS, date: 2027-04-26, passenger_count: 1, fare_class: main_cabin}
  - agent: >-
      On Monday, April 26, flight 215 leaves at 3:40 PM. The fare is the same, so it's just the $75 fee. Shall I book
      it?
  - caller: Yes, do that. Window, please.
  - call: rebook_flight
    args:
      confirmation_number: KM5T7W
      journey_id: FL_LK215_20270423
      new_journey_id: FL_LK215_20270426
      rebooking_type: voluntary
      waive_change_fee: false
  - call: assign_seat
    args: {confirmation_number: KM5T7W, passenger_id: PAX001, journey_id: FL_LK215_20270426, seat_preference: window}
  - agent: You're home on Monday at 9:30 PM, in seat 21A, under KM5T7W. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
  says: [$75]
