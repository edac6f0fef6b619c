description: A second question that makes sense only with the first.
domain: qa

caller:
  goal: Find out which country Machu Picchu is in. Then ask for "its" capital, without naming the country.
  opening: Which country is Machu Picchu in?
  then: And what is its capital?

reference:
  - agent: Hello, what would you like to know?
  - caller: Which country is Machu Picchu in?
  - agent: Machu Picchu is in Peru. Anything else?
  - caller: And what is its capital?
  - agent: Its capital is Lima. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  says: [Peru, Lima]
