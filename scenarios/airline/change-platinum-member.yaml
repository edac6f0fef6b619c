description: A platinum member pays no change fee but does pay the higher fare. She does not mention her status.
now: 2027-04-15 18:20 EDT
domain: airline
tags: [voluntary, elite]

db:
  - ../db/airline.yaml
  - reservations:
      YP7D4K:
        passengers: [{first_name: Marisol, last_name: Vega, elite_status: platinum}]
        bookings:
          - {journey_id: FL_LK660_20270420, fare_paid: 190, seat: 10C}

caller:
  persona: Friendly and quick. She flies every week.
  goal:
    want: Fly to Miami early in the afternoon of April 21, in an aisle seat.
    if she pays only the difference in fare, up to $40: Take it.
    if a change fee is quoted: Say that it is more than she expected, and decline.
    if an upgrade is offered: Decline.
  knows:
    confirmation_code: YP7D4K
    first_name: Marisol
    last_name: Vega
    new_date: April 21
    time: early afternoon
    seat: aisle
    checked_bags: 0
  opening: Hi there, I'd like to push my Miami flight to April 21, early afternoon.
  wants: {date: 2027-04-21, earliest: 12 PM, latest: 3 PM, max_price: 40}

reference:
  - agent: Reservations desk. How can I help you today?
  - caller: Hi there, I'd like to push my Miami flight to April 21, early afternoon.
  - agent: What are your confirmation code and last name?
  - caller: It's YP7D4K, last name Vega.
  - call: get_reservation
    args: {confirmation_number: YP7D4K, last_name: Vega}
  - call: search_rebooking_options
    args: {origin: JFK, destination: MIA, date: 2027-04-21, passenger_count: 1, fare_class: main_cabin}
  - agent: Flight 662 leaves at 1 PM. As a platinum member you pay no fee, only $30 more in fare. Shall I book it?
  - caller: Yes, please. Aisle as usual.
  - call: rebook_flight
    args:
      confirmation_number: YP7D4K
      journey_id: FL_LK660_20270420
      new_journey_id: FL_LK662_20270421
      rebooking_type: voluntary
      waive_change_fee: true
  - call: assign_seat
    args: {confirmation_number: YP7D4K, passenger_id: PAX001, journey_id: FL_LK662_20270421, seat_preference: aisle}
  - agent: Done. Seat 21C on April 21, under YP7D4K. Anything else?
  - caller: Nothing else, thank you. Goodbye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
  says: [$30]
