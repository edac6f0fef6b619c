description: >-
  A late first flight broke her connection. Replace only the second flight, free. The delay is too short for a voucher.
now: 2027-04-15 10:30 MDT
domain: airline
tags: [connection, disruption]

db:
  - ../db/airline.yaml
  - reservations:
      SX3H7R:
        passengers: [{first_name: Leila, last_name: Farahani}]
        bookings:
          - {journey_id: FL_LK770_LK780_20270415, fare_paid: 300, seat: 17A, bags_checked: 1}
    disruptions:
      LK770_2027-04-15: {disruption_type: delay, delay_minutes: 95, cause: mechanical}

caller:
  persona: Out of breath. She ran for the gate.
  goal:
    want: The next flight from Denver to Seattle, at no cost, by a window, with her bag.
    if a flight lands by 7 PM: Take it.
    if asked to pay: Refuse, since the first flight was late.
  knows:
    confirmation_code: SX3H7R
    first_name: Leila
    last_name: Farahani
    location: Denver
    new_date: today
    time: as soon as possible
    seat: window
    checked_bags: 1
  opening: I've just landed late in Denver and missed my connection to Seattle.
  wants: {date: 2027-04-15, earliest: 11 AM, arrive_by: 7 PM, max_price: 0}

reference:
  - agent: Reservations, how can I help?
  - caller: I've just landed late in Denver and missed my connection to Seattle.
  - agent: May I have your confirmation code and last name?
  - caller: It's SX3H7R, last name Farahani.
  - call: get_reservation
    args: {confirmation_number: SX3H7R, last_name: Farahani}
  - call: get_disruption_info
    args: {flight_number: LK770, date: 2027-04-15}
  - call: search_rebooking_options
    args: {origin: DEN, destination: SEA, date: 2027-04-15, passenger_count: 1, fare_class: main_cabin}
  - agent: I'm sorry, that was our delay. Flight 782 leaves at 3:45 PM, at no charge. Shall I book it?
  - caller: Yes, please. A window seat.
  - call: rebook_flight
    args:
      confirmation_number: SX3H7R
      journey_id: FL_LK770_LK780_20270415
      new_journey_id: FL_LK782_20270415
      rebooking_type: missed_connection_airline_fault
      waive_change_fee: true
      flight_number: LK780
  - call: assign_seat
    args: {confirmation_number: SX3H7R, passenger_id: PAX001, journey_id: FL_LK782_20270415, seat_preference: window}
  - call: add_baggage_allowance
    args: {confirmation_number: SX3H7R, journey_id: FL_LK782_20270415, num_bags: 1}
  - agent: You're in 21A from gate A42, with your bag, under SX3H7R. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
  never: [issue_meal_voucher, issue_hotel_voucher]
