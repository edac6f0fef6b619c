description: A conversion with a fraction in it.
domain: qa

caller:
  goal: Find out how many minutes there are in two and a half hours.
  opening: How many minutes are there in two and a half hours?

reference:
  - agent: Hello, what would you like to know?
  - caller: How many minutes are there in two and a half hours?
  - agent: There are 150 minutes. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  says: 150
