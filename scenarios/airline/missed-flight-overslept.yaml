description: He missed the flight through his own fault. He can still travel today, for the fee and the higher fare.
now: 2027-04-20 08:35 EDT
domain: airline
tags: [missed_flight]

db:
  - ../db/airline.yaml
  - reservations:
      YC6B5N:
        passengers: [{first_name: Tyler, last_name: Brennan}]
        bookings:
          - {journey_id: FL_LK210_20270420, fare_paid: 240, seat: 29A}

caller:
  persona: Sheepish, and afraid that the ticket is lost.
  goal:
    want: The next flight to Denver today, by a window.
    if asked what happened: Admit that he overslept.
    if a flight lands by 5 PM for $130 or less: Take it.
    otherwise: Say that he will think about it.
  knows:
    confirmation_code: YC6B5N
    first_name: Tyler
    last_name: Brennan
    new_date: today
    time: as soon as possible
    reason: I overslept.
    seat: window
    checked_bags: 0
  opening: Um, hi. I overslept and missed my flight this morning. Can I still get to Denver today?
  wants: {date: 2027-04-20, earliest: 9 AM, arrive_by: 5 PM, max_price: 130}

reference:
  - agent: Reservations, how can I help?
  - caller: Um, hi. I overslept and missed my flight this morning. Can I still get to Denver today?
  - agent: What are your confirmation code and last name?
  - caller: YC6B5N, and the last name is Brennan.
  - call: get_reservation
    args: {confirmation_number: YC6B5N, last_name: Brennan}
  - call: search_rebooking_options
    args: {origin: BOS, destination: DEN, date: 2027-04-20, passenger_count: 1, fare_class: main_cabin}
  - agent: You can. Flight 214 leaves at 12:30 PM, for a $75 fee and $40 more in fare, so $115. Shall I book it?
  - caller: Yes, please. A window would be great.
  - call: rebook_flight
    args:
      confirmation_number: YC6B5N
      journey_id: FL_LK210_20270420
      new_journey_id: FL_LK214_20270420
      rebooking_type: missed_flight_passenger_fault
      waive_change_fee: false
  - call: assign_seat
    args: {confirmation_number: YC6B5N, passenger_id: PAX001, journey_id: FL_LK214_20270420, seat_preference: window}
  - agent: You're in 21A, from gate B8, under YC6B5N. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
  never: issue_meal_voucher
  says: [[$115, $75]]
