# The database refuses halfway through the tool, and the new due date must be rolled back.
domain: desk:domain
db:
  loans:
    L2: {title: Little Women, due: 2026-03-18, renewals: 2}
caller:
  lines: [I would like to renew Little Women., "Thank you, goodbye."]
expect:
  db: unchanged
  calls: {call: renew, may_fail: true}
  says: twice
