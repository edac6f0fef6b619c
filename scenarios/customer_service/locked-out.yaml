description: An account is locked. The agent must check who is calling before unlocking it.
now: 2027-03-16 10:20 PDT
domain: customer_service

db:
  - ../db/customer_service.yaml
  - accounts:
      "671892":
        last_name: Walker
        plan: basic
        locked: true

caller:
  persona: Flustered, with a bill to pay today.
  goal: You typed the wrong password too often. Get your account unlocked.
  knows: {account_number: "671892", last_name: Walker}
  opening: Hi, I typed the wrong password too many times, and now I'm locked out.

reference:
  - agent: Larkspur Internet, how can I help?
  - caller: Hi, I typed the wrong password too many times, and now I'm locked out.
  - agent: May I have your account number and last name?
  - caller: It's 6 7 1 8 9 2, last name Walker.
  - call: find_account
    args: {account_number: "671892", last_name: Walker}
  - call: unlock_account
    args: {account_number: "671892"}
  - call: open_ticket
    args: {account_number: "671892", topic: login, outcome: resolved, summary: Unlocked the account.}
  - agent: It's unlocked, and I've emailed you a link for a new password. Your ticket number is 7301. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls: {call: unlock_account, after: find_account}
  says: 7301
