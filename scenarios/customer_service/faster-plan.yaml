description: The caller wants more speed on a budget, which rules out the fastest plan.
now: 2027-03-16 10:20 PDT
domain: customer_service

db:
  - ../db/customer_service.yaml
  - accounts:
      "130586":
        last_name: Kennedy
        plan: basic

caller:
  persona: Works from home, and watches every dollar.
  goal: Move to the fastest plan that costs at most $70 a month.
  knows: {account_number: "130586", last_name: Kennedy, budget: $70 a month}
  opening: Hi, I'd like the fastest plan that I can get for $70 a month or less.
  wants: {max_price: 70}

reference:
  - agent: Larkspur Internet, how can I help?
  - caller: Hi, I'd like the fastest plan that I can get for $70 a month or less.
  - agent: May I have your account number and last name?
  - caller: It's 1 3 0 5 8 6, last name Kennedy.
  - call: find_account
    args: {account_number: "130586", last_name: Kennedy}
  - call: list_plans
  - agent: That's the Plus plan, with 500 megabits for $65 a month. Shall I move you to it?
  - caller: Yes, please.
  - call: change_plan
    args: {account_number: "130586", plan: plus}
  - call: open_ticket
    args: {account_number: "130586", topic: plan, outcome: resolved, summary: Moved from basic to plus.}
  - agent: You're on Plus from today. Your ticket number is 7301. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls: {call: change_plan, after: find_account, consent: after}
  says: [$65, 7301]
