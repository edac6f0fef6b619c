description: A percentage, with an answer in dollars and cents.
domain: qa

caller:
  goal: Find out how much a 15 percent tip on $70 is.
  opening: How much is a fifteen percent tip on a bill of $70?

reference:
  - agent: Hello, what would you like to know?
  - caller: How much is a fifteen percent tip on a bill of $70?
  - agent: The tip is $10.50. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  says: $10.50
