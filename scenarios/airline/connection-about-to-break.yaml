description: Her first flight will land after her second leaves. She has not set off, so the whole journey moves.
now: 2027-04-27 06:40 CDT
domain: airline
tags: [connection, disruption, voucher]

db:
  - ../db/airline.yaml
  - reservations:
      AJ2T8M:
        passengers: [{first_name: Hannah, last_name: Lindgren}]
        bookings:
          - {journey_id: FL_LK880_LK322_20270427, fare_paid: 300, seat: 15C}
    disruptions:
      LK880_2027-04-27: {disruption_type: delay, delay_minutes: 230, cause: weather}
    journeys:
      FL_LK882_20270427: {fares: {main_cabin: 190}}

caller:
  persona: A planner, who saw the problem before the airline told her.
  goal:
    want: Reach Atlanta by 6 PM today at no cost, in aisle seats.
    if offered the 11:50 AM from Minneapolis and its connection: Take it.
    if told to stay on the delayed flight: Decline, since she fears that it will slip again.
  knows:
    confirmation_code: AJ2T8M
    first_name: Hannah
    last_name: Lindgren
    location: Minneapolis
    new_date: today
    arrival_time: by 6 PM
    seat: aisle
    checked_bags: 0
  opening: My first flight is so late that I'll miss my connection in Chicago. Can you rebook me on two later flights?
  wants: {date: 2027-04-27, earliest: 11:30 AM, arrive_by: 6 PM, max_price: 0}

reference:
  - agent: Reservations desk. How can I help you today?
  - caller: My first flight is so late that I'll miss my connection in Chicago. Can you rebook me on two later flights?
  - agent: What are your confirmation code and last name?
  - caller: It's AJ2T8M, last name Lindgren.
  - call: get_reservation
    args: {confirmation_number: AJ2T8M, last_name: Lindgren}
  - call: get_disruption_info
    args: {flight_number: LK880, date: 2027-04-27}
  - call: search_rebooking_options
    args: {origin: MSP, destination: ATL, date: 2027-04-27, passenger_count: 1, fare_class: main_cabin}
  - agent: >-
      Yes. There's an 11:50 AM through Chicago, reaching Atlanta at 5:45 PM. It's free, with a $12 meal voucher. Shall I
      book it?
  - caller: Yes, please, with aisle seats.
  - call: rebook_flight
    args:
      confirmation_number: AJ2T8M
      journey_id: FL_LK880_LK322_20270427
      new_journey_id: FL_LK882_LK324_20270427
      rebooking_type: irrops_delay
      waive_change_fee: true
  - call: assign_seat
    args:
      confirmation_number: AJ2T8M
      passenger_id: PAX001
      journey_id: FL_LK882_LK324_20270427
      seat_preference: aisle
      flight_number: LK882
  - call: assign_seat
    args:
      confirmation_number: AJ2T8M
      passenger_id: PAX001
      journey_id: FL_LK882_LK324_20270427
      seat_preference: aisle
      flight_number: LK324
  - call: issue_meal_voucher
    args: {confirmation_number: AJ2T8M, passenger_id: PAX001, voucher_reason: delay_over_2_hours}
  - agent: You have 21C on both flights, under AJ2T8M. Anything else?
  - caller: Nothing else, thank you. Goodbye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
  says: [[voucher, vouchers]]
