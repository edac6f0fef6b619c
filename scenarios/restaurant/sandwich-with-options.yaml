description: One dish with three options, two of them free.
domain: restaurant
db: ../db/restaurant.yaml

caller:
  persona: A regular who knows just what they like.
  goal: Order a turkey sandwich, toasted, on rye bread, with avocado.
  knows: {name: Robert, bread: rye}
  opening: Hi, I'd like a turkey sandwich, toasted, on rye bread, with avocado.

reference:
  - agent: Copper Kettle, how can I help?
  - caller: Hi, I'd like a turkey sandwich, toasted, on rye bread, with avocado.
  - agent: What name is that for?
  - caller: My name is Robert.
  - call: price_order
    args: {items: &items [{dish: turkey sandwich, options: [toasted, rye bread, avocado]}]}
  - agent: A toasted turkey sandwich on rye with avocado comes to $9.50. Shall I place the order?
  - caller: Yes, go ahead.
  - call: place_order
    args: {name: Robert, items: *items}
  - agent: Done. Your order number is 41. Anything else?
  - caller: No, thanks. Goodbye.

expect:
  calls: {call: place_order, consent: after}
  says: $9.50
