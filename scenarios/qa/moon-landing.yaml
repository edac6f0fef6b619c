description: A year, which may be said in words or in digits.
domain: qa

caller:
  goal: Find out the year in which people first walked on the Moon.
  opening: In what year did people first walk on the Moon?

reference:
  - agent: Hello, what would you like to know?
  - caller: In what year did people first walk on the Moon?
  - agent: That was in 1969. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  says: 1969
