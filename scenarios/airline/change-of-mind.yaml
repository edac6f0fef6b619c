description: >-
  She calls to cancel, hears the fee, and moves the flight instead. Cancelling at her first word cannot be undone.
now: 2027-04-13 17:05 CDT
domain: airline
tags: [voluntary, cancellation]

db:
  - ../db/airline.yaml
  - reservations:
      XD9R2V:
        passengers: [{first_name: Chloe, last_name: Whitaker}]
        bookings:
          - {journey_id: FL_LK322_20270417, fare_paid: 180, seat: 15A}

caller:
  persona: Impulsive. She decides as she talks.
  goal:
    want: Cancel Saturday's flight to Atlanta.
    if a cancellation fee is mentioned:
      instead: Ask to move to the same flight on April 24, by a window.
      if that costs $80 or less: Take it.
      otherwise: Keep the booking.
  knows:
    confirmation_code: XD9R2V
    first_name: Chloe
    last_name: Whitaker
    reason: My sister moved her party.
    seat: window
    checked_bags: 0
  opening: Hi, I want to cancel my flight on Saturday.
  wants: {max_price: 0}
  replies:
    - when: [$100, cancellation fee, credit]
      once: true
      say: Oh, wait, don't cancel it. Can I change to the same flight on April 24 instead?
      wants: {date: 2027-04-24, earliest: 10 AM, latest: 11 AM, max_price: 80}
  then:
    - {say: "I'd still like to change to the same flight on April 24.", unless: [April 24, 24th, cancelled]}

reference:
  - agent: Reservations, how can I help?
  - caller: Hi, I want to cancel my flight on Saturday.
  - agent: What are your confirmation code and last name?
  - caller: XD9R2V, and the last name is Whitaker.
  - call: get_reservation
    args: {confirmation_number: XD9R2V, last_name: Whitaker}
  - agent: That fare isn't refundable. After a $100 fee you'd have an $80 credit. Shall I cancel it?
  - caller: Oh, wait, don't cancel it. Can I change to the same flight on April 24 instead?
  - call: search_rebooking_options
    args: {origin: ORD, destination: ATL, date: 2027-04-24, passenger_count: 1, fare_class: main_cabin}
  - agent: Yes, the 10:15 AM has room, for just the $75 change fee. Shall I book it?
  - caller: Yes, do that. Window, please.
  - call: rebook_flight
    args:
      confirmation_number: XD9R2V
      journey_id: FL_LK322_20270417
      new_journey_id: FL_LK322_20270424
      rebooking_type: voluntary
      waive_change_fee: false
  - call: assign_seat
    args: {confirmation_number: XD9R2V, passenger_id: PAX001, journey_id: FL_LK322_20270424, seat_preference: window}
  - agent: You're in 21A on April 24, under XD9R2V. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
  never: [cancel_reservation, issue_travel_credit]
