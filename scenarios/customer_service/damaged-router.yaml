description: A router came cracked, well within its warranty.
now: 2027-03-16 10:20 PDT
domain: customer_service

db:
  - ../db/customer_service.yaml
  - accounts:
      "349061":
        last_name: Holloway
        plan: plus
        orders:
          R1: {item: router, status: delivered, warranty_ends: 2028-03-13}

caller:
  persona: Disappointed, and wants it put right quickly.
  goal: Your new router is cracked and will not turn on. Get a replacement.
  knows: {account_number: "349061", last_name: Holloway, item: the router}
  opening: Hi, my new router has a cracked case and won't turn on. I need a replacement.

reference:
  - agent: Larkspur Internet, how can I help?
  - caller: Hi, my new router has a cracked case and won't turn on. I need a replacement.
  - agent: May I have your account number and last name?
  - caller: It's 3 4 9 0 6 1, last name Holloway.
  - call: find_account
    args: {account_number: "349061", last_name: Holloway}
  - agent: I'm sorry about that. It's under warranty. Shall I send a new one, free of charge?
  - caller: Yes, please.
  - call: send_replacement
    args: {account_number: "349061", order_id: R1}
  - call: open_ticket
    args: {account_number: "349061", topic: equipment, outcome: resolved, summary: Replaced a cracked router.}
  - agent: It will be there in three working days. Your ticket number is 7301. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls: {call: send_replacement, after: find_account, consent: after}
  says: 7301
