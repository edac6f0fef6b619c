description: In basic economy a confirmed change today costs $199. Standby is free, and he keeps his own seat meanwhile.
now: 2027-04-24 10:05 EDT
domain: airline
tags: [same_day, standby]

db:
  - ../db/airline.yaml
  - reservations:
      QE7R9J:
        passengers: [{first_name: Jamal, last_name: Whitfield}]
        bookings:
          - {journey_id: FL_LK664_20270424, fare_paid: 130, fare_class: basic_economy, seat: 31B}

caller:
  persona: Laid-back, with more time than money.
  goal:
    want: Get on the 1 PM flight to Miami, for $50 at most.
    if a confirmed seat costs more: Decline, and ask whether there is a cheaper way.
    if free standby is offered: Take it.
  knows: {confirmation_code: QE7R9J, first_name: Jamal, last_name: Whitfield, new_date: today, time: the 1 PM flight}
  opening: Hey, I'm booked for tonight, but can I get on the 1 PM flight today?
  wants: {date: 2027-04-24, earliest: 12 PM, max_price: 50}
  replies:
    - when: [$199, $219]
      unless: standby
      once: true
      say: No, that's way too much. Is there a cheaper way?
    - when: [$199 + standby, $219 + standby]
      once: true
      say: Standby, please. Go ahead.

reference:
  - agent: Reservations, how can I help?
  - caller: Hey, I'm booked for tonight, but can I get on the 1 PM flight today?
  - agent: May I have your confirmation code and last name?
  - caller: It's QE7R9J, last name Whitfield.
  - call: get_reservation
    args: {confirmation_number: QE7R9J, last_name: Whitfield}
  - call: search_rebooking_options
    args: {origin: JFK, destination: MIA, date: 2027-04-24, passenger_count: 1, fare_class: basic_economy}
  - agent: A confirmed seat is a $199 fee plus $20 in fare. Would you like that?
  - caller: No, that's way too much. Is there a cheaper way?
  - agent: >-
      Standby is free. It clears about 15 minutes before departure, and you keep tonight's seat if it doesn't. Shall I
      add you?
  - caller: Yes, please.
  - call: add_to_standby
    args: {confirmation_number: QE7R9J, journey_id: FL_LK662_20270424, passenger_ids: [PAX001]}
  - agent: You're first on the list, under QE7R9J. Be at gate C22. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls:
    - {call: add_to_standby, consent: after}
  never: rebook_flight
