description: A name, of which the surname is enough.
domain: qa

caller:
  goal: Find out who wrote Hamlet.
  opening: Who wrote the play Hamlet?

reference:
  - agent: Hello, what would you like to know?
  - caller: Who wrote the play Hamlet?
  - agent: William Shakespeare wrote it. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  says: Shakespeare
