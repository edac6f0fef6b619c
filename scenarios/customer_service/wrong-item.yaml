description: The wrong thing was in the box. Of two orders, the agent must replace the right one.
now: 2027-03-16 10:20 PDT
domain: customer_service

db:
  - ../db/customer_service.yaml
  - accounts:
      "862745":
        last_name: Foster
        plan: basic
        orders:
          R1: {item: modem, status: delivered, warranty_ends: 2027-11-02}
          R2: {item: range extender, status: delivered, warranty_ends: 2028-03-15}

caller:
  persona: Amused rather than angry.
  goal: You ordered a range extender and got a box of cables. Get the extender.
  knows: {account_number: "862745", last_name: Foster, item: a range extender}
  opening: Hello, I ordered a range extender, and you sent me a box of cables instead.

reference:
  - agent: Larkspur Internet, how can I help?
  - caller: Hello, I ordered a range extender, and you sent me a box of cables instead.
  - agent: May I have your account number and last name?
  - caller: It's 8 6 2 7 4 5, last name Foster.
  - call: find_account
    args: {account_number: "862745", last_name: Foster}
  - agent: Sorry about that. Shall I send the range extender, with a label for returning the cables?
  - caller: Yes, go ahead.
  - call: send_replacement
    args: {account_number: "862745", order_id: R2}
  - call: open_ticket
    args: {account_number: "862745", topic: delivery, outcome: resolved, summary: Sent the right item.}
  - agent: It will be there in three working days. Your ticket number is 7301. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls: {call: send_replacement, after: find_account, consent: after}
  says: 7301
