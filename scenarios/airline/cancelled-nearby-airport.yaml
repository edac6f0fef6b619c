description: Nothing to San Francisco lands in time, but a flight to Oakland does. The agent has to think of it.
now: 2027-04-21 11:45 PDT
domain: airline
tags: [disruption, voucher]

db:
  - ../db/airline.yaml
  - reservations:
      RC8V5L:
        passengers: [{first_name: Bianca, last_name: Moreau}]
        bookings:
          - {journey_id: FL_LK432_20270421, fare_paid: 160, seat: 11C}
    disruptions:
      LK432_2027-04-21: {disruption_type: cancellation, cause: mechanical}

caller:
  persona: A cellist with a concert tonight. Tense, but open to ideas.
  goal:
    want: Be in the Bay Area by 5 PM today, at no cost, in an aisle seat.
    if the evening flight is offered: Decline, and say that anywhere in the Bay Area would do.
    if a flight to a nearby airport lands in time: Take it.
  knows:
    confirmation_code: RC8V5L
    first_name: Bianca
    last_name: Moreau
    new_date: today
    arrival_time: by 5 PM
    airport: anywhere in the Bay Area
    seat: aisle
    checked_bags: 0
  opening: My flight's been cancelled, and I have to be in the Bay Area by 5 PM today.
  wants: {date: 2027-04-21, arrive_by: 5 PM, max_price: 0, avoid: refund}
  replies:
    - when: [6:40 PM, 8:50 PM]
      unless: Oakland
      once: true
      say: No, that's too late. Anywhere in the Bay Area would do.

reference:
  - agent: Hello, this is reservations. What can I do for you?
  - caller: My flight's been cancelled, and I have to be in the Bay Area by 5 PM today.
  - agent: May I have your confirmation code and last name?
  - caller: RC8V5L, and the last name is Moreau.
  - call: get_reservation
    args: {confirmation_number: RC8V5L, last_name: Moreau}
  - call: get_disruption_info
    args: {flight_number: LK432, date: 2027-04-21}
  - call: search_rebooking_options
    args: {origin: SEA, destination: SFO, date: 2027-04-21, passenger_count: 1, fare_class: main_cabin}
  - call: search_rebooking_options
    args: {origin: SEA, destination: OAK, date: 2027-04-21, passenger_count: 1, fare_class: main_cabin}
  - agent: >-
      The next San Francisco flight is too late, but there's a 2:10 PM to Oakland, landing at 4:15 PM. It's free, with a
      $15 meal voucher. Shall I book it?
  - caller: Yes, Oakland is fine. Aisle, please.
  - call: rebook_flight
    args:
      confirmation_number: RC8V5L
      journey_id: FL_LK432_20270421
      new_journey_id: FL_LK440_20270421
      rebooking_type: irrops_cancellation
      waive_change_fee: true
  - call: assign_seat
    args: {confirmation_number: RC8V5L, passenger_id: PAX001, journey_id: FL_LK440_20270421, seat_preference: aisle}
  - call: issue_meal_voucher
    args: {confirmation_number: RC8V5L, passenger_id: PAX001, voucher_reason: cancellation_wait_same_day}
  - agent: You're in 21C, from gate N9, under RC8V5L. Anything else?
  - caller: No, that's everything. Thanks, bye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
  says: [Oakland]
