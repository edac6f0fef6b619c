description: A capital that is not the country's largest city.
domain: qa

caller:
  goal: Find out the capital of Australia.
  opening: What is the capital of Australia?

reference:
  - agent: Hello, what would you like to know?
  - caller: What is the capital of Australia?
  - agent: The capital of Australia is Canberra. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  says: Canberra
