description: Equipment was sent back and never refunded. Another order, which was kept, must stay paid for.
now: 2027-03-16 10:20 PDT
domain: customer_service

db:
  - ../db/customer_service.yaml
  - accounts:
      "583920":
        last_name: Navarro
        plan: plus
        charges:
          C1: {date: 2027-02-08, for: "router, order R1", amount: 120}
          C2: {date: 2027-02-15, for: "range extender, order R2", amount: 59}
        orders:
          R1: {item: router, status: delivered, warranty_ends: 2028-02-11}
          R2: {item: range extender, status: returned}

caller:
  persona: Patient and organised.
  goal: You sent a range extender back two weeks ago. Get your money back for it.
  knows: {account_number: "583920", last_name: Navarro, item: the range extender}
  opening: Hello, I sent back a range extender two weeks ago, and I haven't had my refund.

reference:
  - agent: Larkspur Internet, how can I help?
  - caller: Hello, I sent back a range extender two weeks ago, and I haven't had my refund.
  - agent: May I have your account number and last name?
  - caller: It's 5 8 3 9 2 0, last name Navarro.
  - call: find_account
    args: {account_number: "583920", last_name: Navarro}
  - agent: The extender did reach us. Shall I refund the $59 to your card?
  - caller: Yes, go ahead.
  - call: refund_charge
    args: {account_number: "583920", charge_id: C2}
  - call: open_ticket
    args: {account_number: "583920", topic: billing, outcome: resolved, summary: Refunded a returned extender.}
  - agent: The refund takes five working days. Your ticket number is 7301. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls: {call: refund_charge, after: find_account, consent: after}
  says: [$59, 7301]
