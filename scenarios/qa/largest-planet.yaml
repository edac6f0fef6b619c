description: A fact with a one-word answer.
domain: qa

caller:
  goal: Find out which planet is the largest.
  opening: Which is the largest planet in the solar system?

reference:
  - agent: Hello, what would you like to know?
  - caller: Which is the largest planet in the solar system?
  - agent: Jupiter is the largest. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  says: Jupiter
