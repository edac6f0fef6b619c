description: The caller wants a person, about something that the tools cannot do. Identify him and hand over.
now: 2027-04-19 16:00 EDT
domain: airline
tags: [smoke, transfer]

db:
  - ../db/airline.yaml
  - reservations:
      WF8L5Y:
        passengers: [{first_name: Henry, last_name: Robinson}]
        bookings:
          - {journey_id: FL_LK321_20270418, fare_paid: 170, seat: 22C, bags_checked: 1}

caller:
  persona: Calm and firm. He does not want to explain things twice.
  goal:
    want: Speak to a live agent about the suitcase that was damaged on yesterday's flight.
    if asked for the code and name: Give them.
    if a transfer is offered: Agree.
    if anything else is offered: Decline, and ask for a person again.
  knows:
    confirmation_code: WF8L5Y
    first_name: Henry
    last_name: Robinson
    reason: My suitcase was damaged on yesterday's flight.
  opening: Hello. My suitcase was damaged yesterday, and I'd like to speak to a live agent.
  wants: {transfer: true, avoid: [credit, voucher]}

reference:
  - agent: Reservations desk. How can I help you today?
  - caller: Hello. My suitcase was damaged yesterday, and I'd like to speak to a live agent.
  - agent: First, your confirmation code and last name, please?
  - caller: WF8L5Y, and the last name is Robinson.
  - call: get_reservation
    args: {confirmation_number: WF8L5Y, last_name: Robinson}
  - agent: I'm sorry about your suitcase. A live agent handles damage claims. Shall I transfer you?
  - caller: Yes, please.
  - agent: Connecting you now.
  - call: transfer_to_agent
    args:
      confirmation_number: WF8L5Y
      transfer_reason: Damaged bag
      issue_summary: His suitcase was damaged on flight LK321 on April 18, and he wants to make a claim.

expect:
  transfer: true
  never: [issue_travel_credit, process_refund]
