description: The caller changes the order on hearing its total. Only the second version may reach the kitchen.
domain: restaurant
db: ../db/restaurant.yaml

caller:
  persona: Counting the cash in a pocket.
  goal: Order two cheeseburgers and large fries. When you hear the total, drop the fries and keep the burgers.
  knows: {name: Linda, size: large fries}
  opening: Hello, two cheeseburgers and one large fries, please.
  replies:
    - when: $22.50
      once: true
      say: That's more than I have on me. Leave out the fries.
      consent: false

reference:
  - agent: Copper Kettle, how can I help?
  - caller: Hello, two cheeseburgers and one large fries, please.
  - agent: What name is that for?
  - caller: My name is Linda.
  - call: price_order
    args: {items: [{dish: cheeseburger, quantity: 2}, {dish: fries, size: large}]}
  - agent: Two cheeseburgers and large fries come to $22.50. Shall I place the order?
  - caller: That's more than I have on me. Leave out the fries.
  - call: price_order
    args: {items: &items [{dish: cheeseburger, quantity: 2}]}
  - agent: Two cheeseburgers alone come to $18. Shall I place that?
  - caller: Yes, please.
  - call: place_order
    args: {name: Linda, items: *items}
  - agent: Done. Your order number is 41. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls: {call: place_order, consent: after}
  says: $18
