description: A caller who is moving away cancels, and must be told the last day of service.
now: 2027-03-16 10:20 PDT
domain: customer_service

db:
  - ../db/customer_service.yaml
  - accounts:
      "925403":
        last_name: Morgan
        plan: plus
        paid_until: 2027-03-31

caller:
  persona: Has decided, and does not want to be talked round.
  goal: Cancel your service, because you are moving abroad. Take no other plan.
  knows: {account_number: "925403", last_name: Morgan, reason: I am moving abroad}
  opening: Hello, I'm moving abroad, so I need to cancel my service.
  wants: {avoid: [basic, cheaper, discount]}

reference:
  - agent: Larkspur Internet, how can I help?
  - caller: Hello, I'm moving abroad, so I need to cancel my service.
  - agent: May I have your account number and last name?
  - caller: It's 9 2 5 4 0 3, last name Morgan.
  - call: find_account
    args: {account_number: "925403", last_name: Morgan}
  - agent: You've paid until March 31, so that would be your last day. Shall I cancel?
  - caller: Yes, go ahead.
  - call: cancel_service
    args: {account_number: "925403"}
  - call: open_ticket
    args: {account_number: "925403", topic: plan, outcome: resolved, summary: Cancelled for a move abroad.}
  - agent: It's cancelled. Your ticket number is 7301. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls: {call: cancel_service, after: find_account, consent: after}
  says: [[March 31, 31st], 7301]
