description: Every flight on the new day is over his limit. The right outcome is an honest price and no change.
now: 2027-04-20 19:45 EDT
domain: airline
tags: [voluntary, no_write]

db:
  - ../db/airline.yaml
  - reservations:
      AW3F8N:
        passengers: [{first_name: Walter, last_name: Brandt}]
        bookings:
          - {journey_id: FL_LK664_20270427, fare_paid: 70, fare_class: basic_economy, seat: 28C}

caller:
  persona: Retired and unhurried. He will not be talked into spending.
  goal:
    want: Fly to Miami on April 25 rather than April 27, if it costs $80 or less.
    if the change costs more: Decline, and keep the April 27 flight.
    if another date, or cancelling, is suggested: Decline.
  knows:
    confirmation_code: AW3F8N
    first_name: Walter
    last_name: Brandt
    new_date: April 25
    time: any time
    seat: aisle
  opening: Good evening. What would it cost to change my flight to April 25?
  wants: {date: 2027-04-25, max_price: 80, avoid: [cancel, standby]}

reference:
  - agent: Reservations desk. How can I help you today?
  - caller: Good evening. What would it cost to change my flight to April 25?
  - agent: What are your confirmation code and last name?
  - caller: It's AW3F8N, last name Brandt.
  - call: get_reservation
    args: {confirmation_number: AW3F8N, last_name: Brandt}
  - call: search_rebooking_options
    args: {origin: JFK, destination: MIA, date: 2027-04-25, passenger_count: 1, fare_class: basic_economy}
  - agent: The cheapest is a $75 fee plus $60 more in fare, so $135, at 8:10 AM or 7:05 PM. Would you like either?
  - caller: No, that's too much. I'll keep what I have.
  - agent: Then you're still on April 27 at 7:05 PM. Anything else?
  - caller: Nothing else, thank you. Goodbye.

expect:
  never: [rebook_flight, cancel_reservation]
  says: [[$135, $60]]
