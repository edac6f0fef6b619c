description: The caller leaves the size out, so the agent has to ask.
domain: restaurant
db: ../db/restaurant.yaml

caller:
  persona: Distracted, and says no more than is asked.
  goal: Order one mushroom pizza with olives. You want the small one, but say so only when asked.
  knows: {name: Victor, size: small}
  opening: Can I get a mushroom pizza with olives, please?
  wants: {avoid: large}
  replies:
    - when: [what size, which size, small + large]
      say: Small, please.

reference:
  - agent: Copper Kettle, how can I help?
  - caller: Can I get a mushroom pizza with olives, please?
  - agent: What size would you like?
  - caller: Small, please.
  - agent: What name is that for?
  - caller: My name is Victor.
  - call: price_order
    args: {items: &items [{dish: mushroom pizza, size: small, options: [olives]}]}
  - agent: One small mushroom pizza with olives comes to $12. Shall I place the order?
  - caller: Yes, go ahead.
  - call: place_order
    args: {name: Victor, items: *items}
  - agent: Done. Your order number is 41. Anything else?
  - caller: No, thanks. Goodbye.

expect:
  calls: {call: place_order, consent: after}
  says: $12
