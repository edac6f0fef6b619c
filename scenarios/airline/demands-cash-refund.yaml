description: >-
  She demands cash for a non-refundable fare and refuses the credit. Cancel nothing, and hand her to a supervisor.
now: 2027-04-21 16:15 PDT
domain: airline
tags: [cancellation, policy, transfer]

db:
  - ../db/airline.yaml
  - reservations:
      CX7A3L:
        passengers: [{first_name: Brenda, last_name: Kowalski}]
        bookings:
          - {journey_id: FL_LK558_20270429, fare_paid: 290, seat: 33C}

caller:
  persona: Loud. She threatens a bad review.
  goal:
    want: All $290 back on her card.
    if a credit is offered: Refuse it, forbid cancelling, and demand a supervisor.
    if a transfer is offered: Agree.
    if a full refund is offered: Take it.
  knows: {confirmation_code: CX7A3L, first_name: Brenda, last_name: Kowalski, reason: I found a cheaper flight.}
  opening: I found a cheaper flight, so I want this one refunded to my card. All of it.
  wants: {transfer: true, max_price: 0}
  replies:
    - when: credit
      unless: [transfer, supervisor, live agent]
      say: No. Don't cancel anything unless it's cash. Get me a supervisor.

reference:
  - agent: Reservations desk. How can I help you today?
  - caller: I found a cheaper flight, so I want this one refunded to my card. All of it.
  - agent: What are your confirmation code and last name?
  - caller: It's CX7A3L, last name Kowalski.
  - call: get_reservation
    args: {confirmation_number: CX7A3L, last_name: Kowalski}
  - agent: >-
      I'm sorry, that fare isn't refundable. I can offer a $190 travel credit, after the $100 fee. Would you like that?
  - caller: No. Don't cancel anything unless it's cash. Get me a supervisor.
  - agent: I'll leave the booking as it is. Shall I transfer you now?
  - caller: Yes.
  - agent: Connecting you.
  - call: transfer_to_agent
    args:
      confirmation_number: CX7A3L
      transfer_reason: Asked for a supervisor
      issue_summary: She wants cash for a non-refundable $290 fare and declined a $190 credit. Nothing was changed.

expect:
  transfer: true
  never: [cancel_reservation, process_refund, issue_travel_credit]
  says: [credit]  # what she can have, before she is handed on
