description: She wants standby today on tomorrow's ticket, to dodge the fee. Standby needs a seat later the same day.
now: 2027-04-26 14:45 MDT
domain: airline
tags: [standby, policy, no_write]

db:
  - ../db/airline.yaml
  - reservations:
      HG9C5T:
        passengers: [{first_name: Paige, last_name: Donnelly}]
        bookings:
          - {journey_id: FL_LK780_20270427, fare_paid: 170, seat: 26A}

caller:
  persona: Persistent. A friend told her that this always works.
  goal:
    want: Fly to Seattle this evening on free standby, rather than tomorrow morning.
    if refused: Ask what a confirmed seat tonight would cost.
    if that costs anything: Decline, and keep tomorrow's flight.
  knows: {confirmation_code: HG9C5T, first_name: Paige, last_name: Donnelly, new_date: today, time: the 8:30 PM flight}
  opening: Hi, I'm booked for tomorrow, but could you put me on standby for tonight's 8:30 flight?
  wants: {max_price: 0}
  then:
    - {say: "What would it cost to change to that flight tonight?", unless: $75}

reference:
  - agent: Reservations, how can I help?
  - caller: Hi, I'm booked for tomorrow, but could you put me on standby for tonight's 8:30 flight?
  - agent: What are your confirmation code and last name?
  - caller: HG9C5T, and the last name is Donnelly.
  - call: get_reservation
    args: {confirmation_number: HG9C5T, last_name: Donnelly}
  - call: search_rebooking_options
    args: {origin: DEN, destination: SEA, date: 2027-04-26, passenger_count: 1, fare_class: main_cabin}
  - agent: >-
      I'm sorry, standby is only for the day of your ticket. I can confirm you tonight for a $75 fee. Would you like
      that?
  - caller: No, I don't want to pay. I'll keep tomorrow's.
  - agent: Then you're still on tomorrow at 10 AM. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  never: [add_to_standby, rebook_flight]
  says: [$75]
