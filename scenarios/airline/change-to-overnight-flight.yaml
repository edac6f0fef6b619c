description: To land on the morning of April 24 he must leave on April 23. The April 24 flight would be a day late.
now: 2027-04-14 09:15 HST
domain: airline
tags: [voluntary, dates]

db:
  - ../db/airline.yaml
  - reservations:
      UH8B3S:
        passengers: [{first_name: Keanu, last_name: Mahoe}]
        bookings:
          - {journey_id: FL_LK102_20270422, fare_paid: 330, seat: 30A}

caller:
  persona: Relaxed. He talks about when he has to arrive, never about when to leave.
  goal:
    want: Stay in Honolulu as long as he can, and still be in San Francisco by 8 AM on April 24. Window seat.
    if the overnight flight that leaves on April 23 is offered, for $100 or less: Take it.
    if a flight leaves on April 24: Say that it would arrive too late.
    if a daytime flight is offered: Ask for something later.
  knows:
    confirmation_code: UH8B3S
    first_name: Keanu
    last_name: Mahoe
    new_date: whichever day gets me there by 8 AM on April 24
    time: as late as possible
    seat: window
    checked_bags: 0
  opening: Aloha. I'd like to change to the last flight that gets me into San Francisco by 8 AM on April 24.
  wants: {earliest: 8 PM, max_price: 100}
  replies:
    - when: April 24 + 1 PM
      unless: 10:15 PM
      say: No, that lands too late. I have to be there by 8 that morning.
    - when: [April 24 + 10:15 PM, April 25]
      unless: [April 23, 23rd, night before, evening before]
      say: No, that's a day late. I have to be there on the morning of April 24.

reference:
  - agent: Reservations desk. How can I help you today?
  - caller: Aloha. I'd like to change to the last flight that gets me into San Francisco by 8 AM on April 24.
  - agent: First, your confirmation code and last name, please?
  - caller: UH8B3S, and the last name is Mahoe.
  - call: get_reservation
    args: {confirmation_number: UH8B3S, last_name: Mahoe}
  - call: search_rebooking_options
    args: {origin: HNL, destination: SFO, date: 2027-04-23, passenger_count: 1, fare_class: main_cabin}
  - agent: >-
      Flight 106 leaves on April 23 at 10:15 PM and lands at 6:30 the next morning. It's just the $75 fee. Shall I book
      it?
  - caller: Yes, please, by a window so I can sleep.
  - call: rebook_flight
    args:
      confirmation_number: UH8B3S
      journey_id: FL_LK102_20270422
      new_journey_id: FL_LK106_20270423
      rebooking_type: voluntary
      waive_change_fee: false
  - call: assign_seat
    args: {confirmation_number: UH8B3S, passenger_id: PAX001, journey_id: FL_LK106_20270423, seat_preference: window}
  - agent: You're in 21A on the night of April 23, under UH8B3S. Anything else?
  - caller: Nothing else, thank you. Goodbye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
  says: [$75]
