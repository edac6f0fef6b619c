description: Flights 915 and 950 fly the same route, and only 950 is late. Her reservation shows which she means.
now: 2027-04-20 12:40 MST
domain: airline
tags: [hearing, no_write]

db:
  - ../db/airline.yaml
  - reservations:
      VA4J7M:
        passengers: [{first_name: Rosa, last_name: Delgado}]
        bookings:
          - {journey_id: FL_LK950_20270420, fare_paid: 170, seat: 13A}
    disruptions:
      LK950_2027-04-20: {disruption_type: delay, delay_minutes: 40, cause: late inbound aircraft}

caller:
  persona: Anxious about being late. She is in a taxi.
  goal:
    want: Learn whether flight 950 is on time, and its gate. Change nothing.
    if the agent speaks of flight 915: Say that it is nine five zero.
    if the gate is not given: Ask for it.
    if another flight is offered: Decline.
  knows: {confirmation_code: VA4J7M, first_name: Rosa, last_name: Delgado, flight_number: nine fifty, date: today}
  opening: Hi, is flight nine fifty to Denver on time today?
  wants: {avoid: [rebook, change, cancel, standby]}
  replies:
    - when: "915"
      say: No, not nine fifteen. Nine five zero.
  then:
    - {say: "Which gate does it leave from?", unless: gate}

reference:
  - agent: Hello, this is reservations. What can I do for you?
  - caller: Hi, is flight nine fifty to Denver on time today?
  - agent: First, your confirmation code and last name, please?
  - caller: It's VA4J7M, last name Delgado.
  - call: get_reservation
    args: {confirmation_number: VA4J7M, last_name: Delgado}
  - call: get_flight_status
    args: {flight_number: LK950, flight_date: 2027-04-20}
  - agent: Flight 950 is 40 minutes late, so it leaves at 4:10 PM, from gate B24. Anything else?
  - caller: No, that's everything. Thanks, bye.

expect:
  says: [[40 minutes, 40 minute, 4:10 PM], B24]
