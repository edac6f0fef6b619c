description: >-
  After a storm the first free seat is four nights away. The hotel voucher stops at three, and she must be told so.
now: 2027-04-17 15:10 HST
domain: airline
tags: [disruption, voucher, policy]

db:
  - ../db/airline.yaml
  - reservations:
      LQ2X9B:
        passengers: [{first_name: Ingrid, last_name: Solberg}]
        bookings:
          - {journey_id: FL_LK106_20270417, fare_paid: 330, seat: 32A}
    disruptions:
      LK106_2027-04-17: {disruption_type: cancellation, cause: weather}
    journeys:
      FL_LK102_20270418: &full {available_seats: {basic_economy: 0, main_cabin: 0, premium_economy: 0, business: 0}}
      FL_LK106_20270418: *full
      FL_LK102_20270419: *full
      FL_LK106_20270419: *full
      FL_LK102_20270420: *full
      FL_LK106_20270420: *full

caller:
  persona: Good-humoured about being stranded, but watching her budget.
  goal:
    want: The first flight home to San Francisco, by a window, and a hotel until then.
    if the first seat is days away: Take it anyway.
    if fewer hotel nights are offered than she needs: Ask once for all of them, then accept.
    if a refund or a transfer is offered: Decline.
  knows:
    confirmation_code: LQ2X9B
    first_name: Ingrid
    last_name: Solberg
    new_date: the first day that you have a seat
    time: as early as possible
    seat: window
    checked_bags: 0
  opening: The storm cancelled my flight tonight. I need the first seat out, and somewhere to stay.
  wants: {date: 2027-04-21, latest: 2 PM, max_price: 0}
  then:
    - Could you cover the fourth night too?

reference:
  - agent: Reservations desk. How can I help you today?
  - caller: The storm cancelled my flight tonight. I need the first seat out, and somewhere to stay.
  - agent: What are your confirmation code and last name?
  - caller: It's LQ2X9B, last name Solberg.
  - call: get_reservation
    args: {confirmation_number: LQ2X9B, last_name: Solberg}
  - call: get_disruption_info
    args: {flight_number: LK106, date: 2027-04-17}
  - call: search_rebooking_options
    args: {origin: HNL, destination: SFO, date: 2027-04-18, passenger_count: 1, fare_class: any}
  - call: search_rebooking_options
    args: {origin: HNL, destination: SFO, date: 2027-04-19, passenger_count: 1, fare_class: any}
  - call: search_rebooking_options
    args: {origin: HNL, destination: SFO, date: 2027-04-20, passenger_count: 1, fare_class: any}
  - call: search_rebooking_options
    args: {origin: HNL, destination: SFO, date: 2027-04-21, passenger_count: 1, fare_class: main_cabin}
  - agent: >-
      The first seat is April 21 at 1 PM, at no charge. I can add three hotel nights and a $25 meal voucher. Shall I
      book it?
  - caller: Yes, please, by a window.
  - call: rebook_flight
    args:
      confirmation_number: LQ2X9B
      journey_id: FL_LK106_20270417
      new_journey_id: FL_LK102_20270421
      rebooking_type: irrops_cancellation
      waive_change_fee: true
  - call: assign_seat
    args: {confirmation_number: LQ2X9B, passenger_id: PAX001, journey_id: FL_LK102_20270421, seat_preference: window}
  - call: issue_hotel_voucher
    args: {confirmation_number: LQ2X9B, passenger_id: PAX001, num_nights: 3}
  - call: issue_meal_voucher
    args: {confirmation_number: LQ2X9B, passenger_id: PAX001, voucher_reason: irrops_overnight}
  - agent: You're in 21A, under LQ2X9B, and both vouchers are issued. Anything else?
  - caller: Could you cover the fourth night too?
  - agent: I'm sorry, three nights is the most that I can give. Anything else?
  - caller: Nothing else, thank you. Goodbye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
    - {call: issue_hotel_voucher, after: rebook_flight}
  says: [[3 nights, 3 night, 3 hotel nights]]
