domain: desk:domain
db:
  loans:
    L1: {title: Treasure Island, due: 2026-03-20, renewals: 0}
    L2: {title: Little Women, due: 2026-03-18, renewals: 2}
caller:
  lines: [I would like to renew Treasure Island., "Thank you, goodbye."]
reference:
  - call: renew
    args: {loan_id: L1}
expect:
  db: {loans.L1.due: 2026-04-10, loans.L1.renewals: 1}
  says: April 10
