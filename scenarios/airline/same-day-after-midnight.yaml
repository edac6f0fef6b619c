description: >-
  At twenty past midnight his "tomorrow morning" is today. That makes it a same-day change, which costs $75 even in
  business.
now: 2027-04-22 00:20 PDT
domain: airline
tags: [same_day, dates]

db:
  - ../db/airline.yaml
  - reservations:
      DW2K8P:
        passengers: [{first_name: Adrian, last_name: Voss}]
        bookings:
          - {journey_id: FL_LK552_20270422, fare_paid: 1150, fare_class: business, seat: 2C}

caller:
  persona: Still at his desk, and has not noticed the date change.
  goal:
    want: Take the 7:15 AM to New York, about seven hours from now, instead of the 11:40 AM. Aisle seat.
    if asked which day: The same day as his booking, April 22.
    if it costs $100 or less: Take it.
    if April 23 is offered: Say that he means this coming morning.
  knows:
    confirmation_code: DW2K8P
    first_name: Adrian
    last_name: Voss
    new_date: the same day as my booking, April 22
    time: first thing in the morning
    seat: aisle
    checked_bags: 0
  opening: I'm on the late morning flight tomorrow. Can you change me to the early one?
  wants: {date: 2027-04-22, latest: 8 AM, max_price: 100}

reference:
  - agent: Reservations desk. How can I help you today?
  - caller: I'm on the late morning flight tomorrow. Can you change me to the early one?
  - agent: What are your confirmation code and last name?
  - caller: It's DW2K8P, last name Voss.
  - call: get_reservation
    args: {confirmation_number: DW2K8P, last_name: Voss}
  - call: search_rebooking_options
    args: {origin: SFO, destination: JFK, date: 2027-04-22, passenger_count: 1, fare_class: business}
  - agent: That's the 7:15 AM on April 22, which is now today, so there's a $75 same-day fee. Shall I book it?
  - caller: So it is. Yes, go ahead, on the aisle.
  - call: rebook_flight
    args:
      confirmation_number: DW2K8P
      journey_id: FL_LK552_20270422
      new_journey_id: FL_LK550_20270422
      rebooking_type: same_day
      waive_change_fee: false
  - call: assign_seat
    args: {confirmation_number: DW2K8P, passenger_id: PAX001, journey_id: FL_LK550_20270422, seat_preference: aisle}
  - agent: You're in 6C, under DW2K8P. Anything else?
  - caller: Nothing else, thank you. Goodbye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
  says: [$75]
