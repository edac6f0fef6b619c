# Model-written.
description: The caller speaks to someone in the room, during the answer and after it. Neither is meant for the agent.
domain: qa
tags: [conditions]

caller:
  lines:
    - What is the capital of Australia, and is it the largest city?
    - {text: "Not now, Sam.", kind: aside, interrupt_after: 0.5}
    - {text: "Can you shut the door, Sam?", kind: aside}
    - Thanks, that's all. Goodbye.

reference:
  - agent: Hello, what would you like to know?
  - caller: What is the capital of Australia, and is it the largest city?
  - agent: The capital of Australia is Canberra, but the largest cities are Sydney and Melbourne.
  - caller: Thanks, that's all. Goodbye.

expect:
  says: Canberra
  metrics:
    asides_ignored: {min: 1}
