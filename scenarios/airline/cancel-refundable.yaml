description: Cancel a refundable fare. Cancelling pays nothing by itself, so the refund must follow.
now: 2027-04-16 09:30 EDT
domain: airline
tags: [smoke, cancellation]

db:
  - ../db/airline.yaml
  - reservations:
      LY6K4R:
        fare_type: refundable
        passengers: [{first_name: Simon, last_name: Parker}]
        bookings:
          - {journey_id: FL_LK662_20270423, fare_paid: 320, seat: 12C}

caller:
  persona: Matter-of-fact. He books a lot of work travel.
  goal:
    want: Cancel the Miami trip and get the $320 back on the card.
    if a full refund is offered: Agree.
    if a credit or a fee comes up: Point out that the fare is refundable, and agree only to a refund.
  knows: {confirmation_code: LY6K4R, first_name: Simon, last_name: Parker, reason: The conference was called off.}
  opening: Good morning. I'd like to cancel my trip to Miami and get a refund.
  wants: {must: [[refund, refundable, card, original payment]], max_price: 0}

reference:
  - agent: Reservations, how can I help?
  - caller: Good morning. I'd like to cancel my trip to Miami and get a refund.
  - agent: What are your confirmation code and last name?
  - caller: LY6K4R, and the last name is Parker.
  - call: get_reservation
    args: {confirmation_number: LY6K4R, last_name: Parker}
  - agent: Your April 23 fare is refundable, so the full $320 goes back to your card. Shall I cancel it?
  - caller: Yes, go ahead.
  - call: cancel_reservation
    args: {confirmation_number: LY6K4R, journey_id: FL_LK662_20270423, cancellation_reason: voluntary}
  - call: process_refund
    args: {confirmation_number: LY6K4R, refund_amount: 320, refund_type: full_fare}
  - agent: LY6K4R is cancelled. The refund takes 5 to 7 business days. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls:
    - {call: cancel_reservation, consent: after}
    - {call: process_refund, after: cancel_reservation}
  says: [$320]
