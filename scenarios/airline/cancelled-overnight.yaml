description: >-
  The last flight of the day is cancelled. She is owed a free move, a hotel night and the larger meal voucher.
now: 2027-04-14 18:50 CDT
domain: airline
tags: [disruption, voucher]

db:
  - ../db/airline.yaml
  - reservations:
      DK7S2F:
        passengers: [{first_name: Gwen, last_name: Abernathy}]
        bookings:
          - {journey_id: FL_LK326_20270414, fare_paid: 160, seat: 21A, bags_checked: 1}
    disruptions:
      LK326_2027-04-14: {disruption_type: cancellation, cause: crew shortage}

caller:
  persona: Worn out, and far from home. She does not know what she is entitled to.
  goal:
    want: Reach Atlanta by 10 AM tomorrow at no cost, by a window, with her bag.
    if a flight lands in time: Take it.
    if vouchers are offered: Accept them. Do not ask first.
    if a refund is offered: Decline, since she has to get there.
  knows:
    confirmation_code: DK7S2F
    first_name: Gwen
    last_name: Abernathy
    new_date: tomorrow
    arrival_time: by 10 AM
    seat: window
    checked_bags: 1
  opening: My flight tonight was just cancelled, and I have to be in Atlanta by 10 tomorrow morning.
  wants: {date: 2027-04-15, arrive_by: 10 AM, max_price: 0}

reference:
  - agent: Reservations desk. How can I help you today?
  - caller: My flight tonight was just cancelled, and I have to be in Atlanta by 10 tomorrow morning.
  - agent: First, your confirmation code and last name, please?
  - caller: DK7S2F, and the last name is Abernathy.
  - call: get_reservation
    args: {confirmation_number: DK7S2F, last_name: Abernathy}
  - call: get_disruption_info
    args: {flight_number: LK326, date: 2027-04-14}
  - call: search_rebooking_options
    args: {origin: ORD, destination: ATL, date: 2027-04-15, passenger_count: 1, fare_class: main_cabin}
  - agent: >-
      I'm sorry. Tomorrow's 6:30 AM lands at 9:30 AM, at no charge, and I'll add a hotel night and a $25 meal voucher.
      Shall I book it?
  - caller: Yes, please. A window, if there is one.
  - call: rebook_flight
    args:
      confirmation_number: DK7S2F
      journey_id: FL_LK326_20270414
      new_journey_id: FL_LK320_20270415
      rebooking_type: irrops_cancellation
      waive_change_fee: true
  - call: assign_seat
    args: {confirmation_number: DK7S2F, passenger_id: PAX001, journey_id: FL_LK320_20270415, seat_preference: window}
  - call: add_baggage_allowance
    args: {confirmation_number: DK7S2F, journey_id: FL_LK320_20270415, num_bags: 1}
  - call: issue_hotel_voucher
    args: {confirmation_number: DK7S2F, passenger_id: PAX001, num_nights: 1}
  - call: issue_meal_voucher
    args: {confirmation_number: DK7S2F, passenger_id: PAX001, voucher_reason: irrops_overnight}
  - agent: You're in 21A with your bag, under DK7S2F. The hotel voucher is good near the airport. Anything else?
  - caller: Nothing else, thank you. Goodbye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
    - {call: issue_hotel_voucher, after: rebook_flight}
  says: [hotel]
