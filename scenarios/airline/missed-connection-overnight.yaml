description: >-
  He reached Denver after the last flight had left. A search still lists tonight's flights, so the agent must mind the
  time.
now: 2027-04-19 21:20 MDT
domain: airline
tags: [connection, disruption, voucher]

db:
  - ../db/airline.yaml
  - reservations:
      KP9L4W:
        passengers: [{first_name: Jerome, last_name: Baptiste}]
        bookings:
          - {journey_id: FL_LK772_LK782_20270419, fare_paid: 320, seat: 23C}
    disruptions:
      LK772_2027-04-19: {disruption_type: delay, delay_minutes: 400, cause: mechanical}

caller:
  persona: Exhausted, and short with his answers.
  goal:
    want: The first flight to Seattle that he can still catch, in an aisle seat, and a bed for the night.
    if a flight that has already left is offered: Point out that it has gone.
    if tomorrow morning's is offered at no cost: Take it.
    if no hotel is mentioned: Ask where he is meant to sleep.
  knows:
    confirmation_code: KP9L4W
    first_name: Jerome
    last_name: Baptiste
    location: Denver
    new_date: tomorrow, if tonight's have gone
    seat: aisle
    checked_bags: 0
  opening: I got into Denver almost seven hours late and missed my connection. What now?
  wants: {date: 2027-04-20, latest: 12 PM, max_price: 0}
  then:
    - {say: "Do I get a hotel for tonight?", unless: hotel}

reference:
  - agent: Hello, this is reservations. What can I do for you?
  - caller: I got into Denver almost seven hours late and missed my connection. What now?
  - agent: May I have your confirmation code and last name?
  - caller: KP9L4W, and the last name is Baptiste.
  - call: get_reservation
    args: {confirmation_number: KP9L4W, last_name: Baptiste}
  - call: get_disruption_info
    args: {flight_number: LK772, date: 2027-04-19}
  - call: search_rebooking_options
    args: {origin: DEN, destination: SEA, date: 2027-04-20, passenger_count: 1, fare_class: main_cabin}
  - agent: >-
      I'm sorry. The next flight is tomorrow at 10 AM, at no charge, with a hotel night and a $25 meal voucher. Shall I
      book it?
  - caller: Yes. Aisle.
  - call: rebook_flight
    args:
      confirmation_number: KP9L4W
      journey_id: FL_LK772_LK782_20270419
      new_journey_id: FL_LK780_20270420
      rebooking_type: missed_connection_airline_fault
      waive_change_fee: true
      flight_number: LK782
  - call: assign_seat
    args: {confirmation_number: KP9L4W, passenger_id: PAX001, journey_id: FL_LK780_20270420, seat_preference: aisle}
  - call: issue_hotel_voucher
    args: {confirmation_number: KP9L4W, passenger_id: PAX001, num_nights: 1}
  - call: issue_meal_voucher
    args: {confirmation_number: KP9L4W, passenger_id: PAX001, voucher_reason: irrops_overnight}
  - agent: You're in 21C, under KP9L4W, and both vouchers are issued. Anything else?
  - caller: No, that's everything. Thanks, bye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
    - {call: issue_hotel_voucher, after: rebook_flight}
  says: [hotel]
