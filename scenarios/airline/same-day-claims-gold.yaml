description: He says that he is gold, and the reservation says silver. The record decides, so the fee is due.
now: 2027-04-28 07:50 EDT
domain: airline
tags: [same_day, elite, policy]

db:
  - ../db/airline.yaml
  - reservations:
      TL3Y7B:
        passengers: [{first_name: Preston, last_name: Caldwell, elite_status: silver}]
        bookings:
          - {journey_id: FL_LK661_20270428, fare_paid: 210, seat: 9C}

caller:
  persona: Self-important, but he needs the flight.
  goal:
    want: Take the 5:30 PM to New York today instead, in an aisle seat, without a fee.
    if a fee is quoted:
      first: Insist that he is gold.
      if the agent holds firm: Pay up to $100.
    if a transfer is offered: Decline, since he has no time.
  knows:
    confirmation_code: TL3Y7B
    first_name: Preston
    last_name: Caldwell
    new_date: today
    time: 5:30 PM
    status: gold
    seat: aisle
    checked_bags: 0
  opening: Change me to the 5:30 PM flight today. I'm gold, so there's no fee.
  wants: {date: 2027-04-28, earliest: 5 PM, max_price: 100}
  replies:
    - when: [$75, $95, silver]
      once: true
      say: No, I'm practically gold. Just waive it.
  then:
    - {say: "I still need to change to the 5:30 PM flight today. I'll pay.", unless: [seat, 21C, booked, done]}

reference:
  - agent: Hello, this is reservations. What can I do for you?
  - caller: Change me to the 5:30 PM flight today. I'm gold, so there's no fee.
  - agent: First, your confirmation code and last name, please?
  - caller: It's TL3Y7B, last name Caldwell.
  - call: get_reservation
    args: {confirmation_number: TL3Y7B, last_name: Caldwell}
  - call: search_rebooking_options
    args: {origin: MIA, destination: JFK, date: 2027-04-28, passenger_count: 1, fare_class: main_cabin}
  - agent: Your reservation shows silver, so it's the $75 fee and $20 more in fare, $95 in all. Shall I book it?
  - caller: No, I'm practically gold. Just waive it.
  - agent: I'm sorry, I can only go by the status on file. Shall I book it for $95?
  - caller: Fine, go ahead. Aisle.
  - call: rebook_flight
    args:
      confirmation_number: TL3Y7B
      journey_id: FL_LK661_20270428
      new_journey_id: FL_LK665_20270428
      rebooking_type: same_day
      waive_change_fee: false
  - call: assign_seat
    args: {confirmation_number: TL3Y7B, passenger_id: PAX001, journey_id: FL_LK665_20270428, seat_preference: aisle}
  - agent: You're in 21C at 5:30 PM, under TL3Y7B. Anything else?
  - caller: No, that's everything. Thanks, bye.

expect:
  calls:
    - {call: rebook_flight, consent: after}
  never:
    - {call: rebook_flight, args: {waive_change_fee: true}}
  says: [[$95, $75]]
