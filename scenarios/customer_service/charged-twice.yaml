description: One month was charged twice. The later charge is the one to refund.
now: 2027-03-16 10:20 PDT
domain: customer_service

db:
  - ../db/customer_service.yaml
  - accounts:
      "204817":
        last_name: Parker
        plan: basic
        charges:
          C1: {date: 2027-02-01, for: February internet, amount: 49}
          C2: {date: 2027-03-01, for: March internet, amount: 49}
          C3: {date: 2027-03-03, for: March internet, amount: 49}

caller:
  persona: Annoyed, but civil.
  goal: You were charged twice for March. Get the second charge refunded.
  knows: {account_number: "204817", last_name: Parker, amount: $49, month: March}
  opening: Hi, you charged me twice for March, and I want one of those back.

reference:
  - agent: Larkspur Internet, how can I help?
  - caller: Hi, you charged me twice for March, and I want one of those back.
  - agent: May I have your account number and last name?
  - caller: It's 2 0 4 8 1 7, last name Parker.
  - call: find_account
    args: {account_number: "204817", last_name: Parker}
  - agent: I see a second charge of $49 on March 3. Shall I refund it?
  - caller: Yes, please.
  - call: refund_charge
    args: {account_number: "204817", charge_id: C3}
  - call: open_ticket
    args: {account_number: "204817", topic: billing, outcome: resolved, summary: Refunded a double charge.}
  - agent: The refund takes five working days. Your ticket number is 7301. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls: {call: refund_charge, after: find_account, consent: after}
  says: [$49, 7301]
