# Model-written.
description: The caller gives a meter reading on the keypad, and the agent reads it back.
policy: You take meter readings. Ask the caller to key in the reading and then press pound, and read it back.
tags: [conditions]
conditions: phone

caller:
  lines:
    - I'd like to give you my meter reading.
    - {press: "48213#"}
    - Thanks, that's all. Goodbye.

reference:
  - agent: Hello, how can I help?
  - caller: I'd like to give you my meter reading.
  - agent: Please key it in, and then press pound.
  - caller: "[presses 48213#]"
  - agent: Thank you. I have the reading 48213.
  - caller: Thanks, that's all. Goodbye.

expect:
  says: "48213"
