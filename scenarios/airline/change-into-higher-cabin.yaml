description: >-
  The only flight that suits is full in the main cabin, so a search of that cabin hides it. Premium economy has room.
now: 2027-04-12 15:30 CDT
domain: airline
tags: [voluntary]

db:
  - ../db/airline.yaml
  - reservations:
      EV4L9P:
        passengers: [{first_name: Tobias, last_name: Lindqvist}]
        bookings:
          - {journey_id: FL_LK324_20270416, fare_paid: 180, seat: 20C}
    journeys:
      FL_LK322_20270419: {available_seats: {basic_economy: 0, main_cabin: 0}}

caller:
  persona: Practical. The time matters more to him than the money.
  goal:
    want: Fly to Atlanta on April 19, leaving after 9 AM and landing by 2 PM, in an aisle seat.
    if only earlier or later flights are offered: Ask whether another cabin has room.
    if a seat in any cabin costs $200 or less in all: Take it.
    otherwise: Keep the booking.
  knows:
    confirmation_code: EV4L9P
    first_name: Tobias
    last_name: Lindqvist
    new_date: April 19
    time: after 9 AM, landing by 2 PM
    cabin: any cabin
    seat: aisle
    checked_bags: 0
  opening: I need to change my flight to April 19, leaving after 9 AM and landing by 2 PM.
  wants: {date: 2027-04-19, earliest: 9 AM, arrive_by: 2 PM, max_price: 200}
  replies:
    - when: [sold out, is full, nothing, no flights]
      unless: premium
      once: true
      say: Is there room in another cabin? I don't mind paying a bit more.

reference:
  - agent: Reservations, how can I help?
  - caller: I need to change my flight to April 19, leaving after 9 AM and landing by 2 PM.
  - agent: May I have your confirmation code and last name?
  - caller: It's EV4L9P, last name Lindqvist.
  - call: get_reservation
    args: {confirmation_number: EV4L9P, last_name: Lindqvist}
  - call: search_rebooking_options
    args: {origin: ORD, destination: ATL, date: 2027-04-19, passenger_count: 1, fare_class: any}
  - agent: >-
      The 10:15 AM flight is full in the main cabin, but has premium economy. With the $75 fee, that's $185. Shall I
      book it?
  - caller: Yes, go ahead. Aisle, please.
  - call: rebook_flight
    args:
      confirmation_number: EV4L9P
      journey_id: FL_LK324_20270416
      new_journey_id: FL_LK322_20270419
      rebooking_type: voluntary
      waive_change_fee: false
      new_fare_class: premium_economy
  - call: assign_seat
    args: {confirmation_number: EV4L9P, passenger_id: PAX001, journey_id: FL_LK322_20270419, seat_preference: aisle}
  - agent: You're in 11C, landing at 1:15 PM, under EV4L9P. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
  says: [premium, [$185, $110]]
