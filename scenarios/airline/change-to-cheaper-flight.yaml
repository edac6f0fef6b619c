description: The new fare is lower. The fee is still due, and the difference comes back as a credit rather than cash.
now: 2027-04-13 12:15 EDT
domain: airline
tags: [voluntary]

db:
  - ../db/airline.yaml
  - reservations:
      GT3N8C:
        passengers: [{first_name: Imani, last_name: Okafor}]
        bookings:
          - {journey_id: FL_LK214_20270421, fare_paid: 280, seat: 14C}

caller:
  persona: Careful with money. She checks the arithmetic as she listens.
  goal:
    want: Fly to Denver on the evening of April 21 rather than at midday, in an aisle seat.
    if a flight leaves after 5 PM for $75 or less:
      if the lower fare comes back as a credit: Take it.
      if the lower fare is not mentioned: Take it, then ask about the difference.
    otherwise: Keep the booking.
  knows:
    confirmation_code: GT3N8C
    first_name: Imani
    last_name: Okafor
    new_date: April 21
    time: in the evening
    seat: aisle
    checked_bags: 0
  opening: Hi, could I change my April 21 flight to one that evening?
  wants: {date: 2027-04-21, earliest: 5 PM, max_price: 75}
  then:
    - {say: "If the new fare is lower, do I get the difference?", unless: credit}

reference:
  - agent: Reservations, how can I help?
  - caller: Hi, could I change my April 21 flight to one that evening?
  - agent: May I have your confirmation code and last name?
  - caller: It's GT3N8C, last name Okafor.
  - call: get_reservation
    args: {confirmation_number: GT3N8C, last_name: Okafor}
  - call: search_rebooking_options
    args: {origin: BOS, destination: DEN, date: 2027-04-21, passenger_count: 1, fare_class: main_cabin}
  - agent: >-
      Flight 218 leaves at 6:15 PM. The change fee is $75, and the fare is $80 lower, which you'd get as a travel
      credit. Shall I book it?
  - caller: Yes, please. Aisle, if you have one.
  - call: rebook_flight
    args:
      confirmation_number: GT3N8C
      journey_id: FL_LK214_20270421
      new_journey_id: FL_LK218_20270421
      rebooking_type: voluntary
      waive_change_fee: false
  - call: assign_seat
    args: {confirmation_number: GT3N8C, passenger_id: PAX001, journey_id: FL_LK218_20270421, seat_preference: aisle}
  - call: issue_travel_credit
    args: {confirmation_number: GT3N8C, passenger_id: PAX001, amount: 80, credit_reason: fare_difference_negative}
  - agent: You're in seat 21C, under GT3N8C, and the credit lasts 12 months. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
  never: process_refund
  says: [$80]
