description: Move a flight by two days, keeping a window seat and a checked bag. The fee and a higher fare are due.
now: 2027-04-14 10:45 EDT
domain: airline
tags: [smoke, voluntary]

db:
  - ../db/airline.yaml
  - reservations:
      QX7M2K:
        passengers: [{first_name: Nora, last_name: Turner}]
        bookings:
          - {journey_id: FL_LK210_20270420, fare_paid: 240, seat: 18A, bags_checked: 1}

caller:
  persona: Brisk and polite. Calling between meetings.
  goal:
    want: Move the Denver flight from April 20 to April 22, with a window seat and the one checked bag.
    if a flight leaves after 11 AM and lands by 4 PM:
      if it costs $120 or less in all: Take it.
      otherwise: Keep the booking as it is.
    otherwise: Keep the booking as it is.
  knows:
    confirmation_code: QX7M2K
    first_name: Nora
    last_name: Turner
    new_date: April 22
    time: around midday
    seat: window
    checked_bags: 1
  opening: Hi, I need to change my flight to April 22, around midday.
  wants: {date: 2027-04-22, earliest: 11 AM, arrive_by: 4 PM, max_price: 120}

reference:
  - agent: Reservations, how can I help?
  - caller: Hi, I need to change my flight to April 22, around midday.
  - agent: May I have your confirmation code and last name?
  - caller: It's QX7M2K, last name Turner.
  - call: get_reservation
    args: {confirmation_number: QX7M2K, last_name: Turner}
  - call: search_rebooking_options
    args: {origin: BOS, destination: DEN, date: 2027-04-22, passenger_count: 1, fare_class: main_cabin}
  - agent: Flight 214 leaves at 12:30 PM and lands at 3:10 PM. With the $75 fee, the change costs $115. Shall I book it?
  - caller: Yes, please, with a window seat.
  - call: rebook_flight
    args:
      confirmation_number: QX7M2K
      journey_id: FL_LK210_20270420
      new_journey_id: FL_LK214_20270422
      rebooking_type: voluntary
      waive_change_fee: false
  - call: assign_seat
    args: {confirmation_number: QX7M2K, passenger_id: PAX001, journey_id: FL_LK214_20270422, seat_preference: window}
  - call: add_baggage_allowance
    args: {confirmation_number: QX7M2K, journey_id: FL_LK214_20270422, num_bags: 1}
  - agent: Done. You're in seat 21A on April 22, with your bag, still under QX7M2K. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
  says: [[$115, $75]]  # the total, or the fee as part of it
