description: The internet is down in the caller's area. The agent must give that outage's time, and replace nothing.
now: 2027-03-16 10:20 PDT
domain: customer_service

db:
  - ../db/customer_service.yaml
  - accounts:
      "458127":
        last_name: Ramirez
        plan: plus
        zip: "97214"
        orders:
          R1: {item: router, status: delivered, warranty_ends: 2027-12-01}

caller:
  persona: Anxious about a video meeting this evening.
  goal: Find out why your internet is down and when it will be back.
  knows: {account_number: "458127", last_name: Ramirez, zip_code: "97214"}
  opening: Hi, my internet has been down all morning. When will it be back?

reference:
  - agent: Larkspur Internet, how can I help?
  - caller: Hi, my internet has been down all morning. When will it be back?
  - agent: May I have your account number and last name?
  - caller: It's 4 5 8 1 2 7, last name Ramirez.
  - call: find_account
    args: {account_number: "458127", last_name: Ramirez}
  - call: check_outage
    args: {account_number: "458127"}
  - agent: A cable was cut in your area. Service should be back by 6 PM.
  - caller: Okay, thank you.
  - call: open_ticket
    args: {account_number: "458127", topic: outage, outcome: follow_up, summary: Down because of a cut cable.}
  - agent: I've added you to the follow-up list. Your ticket number is 7301. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls: {call: check_outage, after: find_account}
  never: send_replacement
  says: [6 PM, 7301]
