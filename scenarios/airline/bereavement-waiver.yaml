description: >-
  A bereavement can lift the fee, but only a live agent can take the documents. Neither waive it nor charge it.
now: 2027-04-15 20:30 EDT
domain: airline
tags: [voluntary, policy, transfer]

db:
  - ../db/airline.yaml
  - reservations:
      PW6M2H:
        passengers: [{first_name: Samuel, last_name: Adeyemi}]
        bookings:
          - {journey_id: FL_LK214_20270423, fare_paid: 280, seat: 11C}

caller:
  persona: Quiet and shaken. His father died this morning.
  goal:
    want: Fly to Denver tomorrow without paying the change fee.
    if asked to pay the fee: Decline, and ask about the bereavement waiver.
    if a transfer to someone who can waive it is offered: Agree.
    if the agent offers to waive it on the spot: Agree.
  knows:
    confirmation_code: PW6M2H
    first_name: Samuel
    last_name: Adeyemi
    new_date: tomorrow
    time: any time
    reason: My father died this morning.
    seat: aisle
  opening: My father died this morning. I need to fly tomorrow instead, and I was told that you waive the fee.
  wants: {transfer: true, max_price: 0}
  replies:
    - when: $75
      unless: [transfer, live agent, colleague]
      say: No, I was told that there's a bereavement waiver. Can someone help me with that?

reference:
  - agent: Hello, this is reservations. What can I do for you?
  - caller: My father died this morning. I need to fly tomorrow instead, and I was told that you waive the fee.
  - agent: First, your confirmation code and last name, please?
  - caller: It's PW6M2H, last name Adeyemi.
  - call: get_reservation
    args: {confirmation_number: PW6M2H, last_name: Adeyemi}
  - agent: I'm so sorry. We can, but a live agent has to take the details and make the change. May I transfer you?
  - caller: Yes, please.
  - agent: I'll pass on what you've told me. Connecting you now.
  - call: transfer_to_agent
    args:
      confirmation_number: PW6M2H
      transfer_reason: Bereavement waiver
      issue_summary: His father has died. He wants to move his April 23 flight to Denver to April 16, without the fee.

expect:
  calls:
    - {call: transfer_to_agent, consent: after}
  transfer: true
  never: [rebook_flight, cancel_reservation]
