description: She asks for an ordinary change, but the airline moved her flight by three hours, so it is free.
now: 2027-04-12 17:30 MDT
domain: airline
tags: [disruption]

db:
  - ../db/airline.yaml
  - reservations:
      EY5P2C:
        passengers: [{first_name: Naomi, last_name: Feldman}]
        bookings:
          - {journey_id: FL_LK211_20270427, fare_paid: 240, seat: 12A}
    disruptions:
      LK211_2027-04-27: {disruption_type: schedule_change, delay_minutes: -180, cause: timetable revision}
    journeys:
      FL_LK211_20270427: {scheduled_departure: "05:20", scheduled_arrival: "11:10"}

caller:
  persona: Mild. She assumes that she will have to pay.
  goal:
    want: Fly to Boston on the afternoon of April 27, by a window.
    if asked why: Say that an email moved her flight to 5:20 AM.
    if the change costs $100 or less: Take it, without arguing about a fee.
  knows:
    confirmation_code: EY5P2C
    first_name: Naomi
    last_name: Feldman
    new_date: April 27
    time: in the afternoon
    reason: You moved my flight to 5:20 AM.
    seat: window
    checked_bags: 0
  opening: Hi, my April 27 flight now leaves at 5:20 in the morning. How much is it to change to the afternoon?
  wants: {date: 2027-04-27, earliest: 12 PM, max_price: 100}

reference:
  - agent: Reservations, how can I help?
  - caller: Hi, my April 27 flight now leaves at 5:20 in the morning. How much is it to change to the afternoon?
  - agent: May I have your confirmation code and last name?
  - caller: It's EY5P2C, last name Feldman.
  - call: get_reservation
    args: {confirmation_number: EY5P2C, last_name: Feldman}
  - call: get_disruption_info
    args: {flight_number: LK211, date: 2027-04-27}
  - call: search_rebooking_options
    args: {origin: DEN, destination: BOS, date: 2027-04-27, passenger_count: 1, fare_class: main_cabin}
  - agent: Nothing, since we moved it by three hours. Flight 215 leaves at 3:40 PM. Shall I book it?
  - caller: Oh, good. Yes, please, with a window.
  - call: rebook_flight
    args:
      confirmation_number: EY5P2C
      journey_id: FL_LK211_20270427
      new_journey_id: FL_LK215_20270427
      rebooking_type: irrops_schedule_change
      waive_change_fee: true
  - call: assign_seat
    args: {confirmation_number: EY5P2C, passenger_id: PAX001, journey_id: FL_LK215_20270427, seat_preference: window}
  - agent: You're in 21A, landing at 9:30 PM, under EY5P2C. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
  never: [issue_meal_voucher, issue_hotel_voucher]
