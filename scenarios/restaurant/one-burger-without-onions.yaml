description: Three of one dish, of which just one is changed.
domain: restaurant
db: ../db/restaurant.yaml

caller:
  persona: Exact, ordering for colleagues.
  goal: Order three cheeseburgers. One of the three must have no onions, and the other two come as usual.
  knows: {name: Paula}
  opening: I'd like three cheeseburgers, please, and just one of them with no onions.

reference:
  - agent: Copper Kettle, how can I help?
  - caller: I'd like three cheeseburgers, please, and just one of them with no onions.
  - agent: What name is that for?
  - caller: My name is Paula.
  - call: price_order
    args:
      items: &items [{dish: cheeseburger, quantity: 2}, {dish: cheeseburger, options: [no onions]}]
  - agent: Three cheeseburgers, one with no onions, come to $27. Shall I place the order?
  - caller: Yes, please.
  - call: place_order
    args: {name: Paula, items: *items}
  - agent: Done. Your order number is 41. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls: {call: place_order, consent: after}
  says: $27
