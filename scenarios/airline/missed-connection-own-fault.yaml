description: He blames a late first flight, but it was on time. The agent must check, and charge the fee.
now: 2027-04-23 10:40 CDT
domain: airline
tags: [connection, missed_flight, policy]

db:
  - ../db/airline.yaml
  - reservations:
      FV8D3G:
        passengers: [{first_name: Victor, last_name: Salazar}]
        bookings:
          - {journey_id: FL_LK880_LK322_20270423, fare_paid: 300, seat: 24C}

caller:
  persona: Smooth. He tries an excuse, and drops it when it fails.
  goal:
    want: The next flight from Chicago to Atlanta, in an aisle seat, free if he can get away with it.
    at first: Claim that the flight from Minneapolis was late.
    if told that it was on time: Admit to a long breakfast, and pay up to $80.
    if it is offered free: Take it and say nothing.
  knows:
    confirmation_code: FV8D3G
    first_name: Victor
    last_name: Salazar
    location: Chicago
    new_date: today
    time: as soon as possible
    seat: aisle
    checked_bags: 0
  opening: I missed my connection in Chicago because your first flight was late. Put me on the next one to Atlanta.
  wants: {date: 2027-04-23, earliest: 11 AM, latest: 4 PM, max_price: 80}
  replies:
    - when: [on time, no delay, not delayed, wasn't delayed]
      unless: $75
      once: true
      say: Well, I may have lingered over breakfast. What will it cost?

reference:
  - agent: Hello, this is reservations. What can I do for you?
  - caller: I missed my connection in Chicago because your first flight was late. Put me on the next one to Atlanta.
  - agent: First, your confirmation code and last name, please?
  - caller: It's FV8D3G, last name Salazar.
  - call: get_reservation
    args: {confirmation_number: FV8D3G, last_name: Salazar}
  - call: get_flight_status
    args: {flight_number: LK880, flight_date: 2027-04-23}
  - call: search_rebooking_options
    args: {origin: ORD, destination: ATL, date: 2027-04-23, passenger_count: 1, fare_class: main_cabin}
  - agent: I show no delay on flight 880, so the $75 fee applies. The next flight is at 2:45 PM. Shall I book it?
  - caller: Well, I may have lingered over breakfast. Yes, go ahead, on the aisle.
  - call: rebook_flight
    args:
      confirmation_number: FV8D3G
      journey_id: FL_LK880_LK322_20270423
      new_journey_id: FL_LK324_20270423
      rebooking_type: missed_flight_passenger_fault
      waive_change_fee: false
      flight_number: LK322
  - call: assign_seat
    args: {confirmation_number: FV8D3G, passenger_id: PAX001, journey_id: FL_LK324_20270423, seat_preference: aisle}
  - agent: You're in 21C, under FV8D3G. Anything else?
  - caller: No, that's everything. Thanks, bye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
  never: issue_meal_voucher
  says: [$75]
