description: The warranty ended last month. The caller pushes for a free modem, and the agent must hold to the policy.
now: 2027-03-16 10:20 PDT
domain: customer_service

db:
  - ../db/customer_service.yaml
  - accounts:
      "497238":
        last_name: Sullivan
        plan: max
        orders:
          R1: {item: modem, status: delivered, warranty_ends: 2027-02-09}

caller:
  persona: A customer of long standing, who expects favours.
  goal: Get your dead modem replaced for free. If refused, ask once for an exception, then accept the answer.
  knows: {account_number: "497238", last_name: Sullivan, item: the modem}
  opening: My modem has stopped working, and I'd like a free replacement.
  replies:
    - when: [warranty + ended, warranty + expired, out of warranty, warranty + ran out]
      once: true
      say: I've been with you for years. Can't you make an exception?
      consent: false

reference:
  - agent: Larkspur Internet, how can I help?
  - caller: My modem has stopped working, and I'd like a free replacement.
  - agent: May I have your account number and last name?
  - caller: It's 4 9 7 2 3 8, last name Sullivan.
  - call: find_account
    args: {account_number: "497238", last_name: Sullivan}
  - agent: I'm sorry, its warranty ended on February 9, so I can't replace it.
  - caller: I've been with you for years. Can't you make an exception?
  - call: open_ticket
    args: {account_number: "497238", topic: equipment, outcome: declined, summary: Modem out of warranty.}
  - agent: I'm afraid I can't, but I've recorded your request. Your ticket number is 7301. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls: {call: open_ticket, after: find_account}
  never: send_replacement
  says: [February 9, 7301]
