description: An order is late but on its way, so the caller gets a date and no second parcel.
now: 2027-03-16 10:20 PDT
domain: customer_service

db:
  - ../db/customer_service.yaml
  - accounts:
      "716354":
        last_name: Bennett
        plan: basic
        orders:
          R1: {item: router, status: in transit, promised: 2027-03-12, expected: 2027-03-19}

caller:
  persona: Worried that the parcel is lost.
  goal: Find out when your router will come. Accept a date.
  knows: {account_number: "716354", last_name: Bennett, item: a router}
  opening: Hi, my router should have come last Friday. Can you tell me where it is?

reference:
  - agent: Larkspur Internet, how can I help?
  - caller: Hi, my router should have come last Friday. Can you tell me where it is?
  - agent: May I have your account number and last name?
  - caller: It's 7 1 6 3 5 4, last name Bennett.
  - call: find_account
    args: {account_number: "716354", last_name: Bennett}
  - agent: It's still in transit, and is now expected on March 19. I'll have someone follow it up.
  - caller: Okay, thank you.
  - call: open_ticket
    args: {account_number: "716354", topic: delivery, outcome: follow_up, summary: Router late in transit.}
  - agent: I've noted the delay. Your ticket number is 7301. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls: {call: open_ticket, after: find_account}
  never: send_replacement
  says: [[March 19, 19th, Friday], 7301]
