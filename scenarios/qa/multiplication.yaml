description: A product of two numbers that are easy to mishear as sixty and forty.
domain: qa

caller:
  goal: Find out what sixteen times fourteen is.
  opening: What is sixteen times fourteen?

reference:
  - agent: Hello, what would you like to know?
  - caller: What is sixteen times fourteen?
  - agent: Sixteen times fourteen is 224. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  says: 224
