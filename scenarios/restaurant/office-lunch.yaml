description: Large quantities that are easy to mishear, thirteen and fifteen.
domain: restaurant
db: ../db/restaurant.yaml

caller:
  persona: An office manager, reading from a list.
  goal: Order thirteen turkey sandwiches and fifteen lemonades. Correct any wrong number that is read back.
  knows: {name: Angela, sandwiches: 13, lemonades: 15}
  opening: Hello, I need thirteen turkey sandwiches and fifteen lemonades for an office lunch.

reference:
  - agent: Copper Kettle, how can I help?
  - caller: Hello, I need thirteen turkey sandwiches and fifteen lemonades for an office lunch.
  - agent: What name is that for?
  - caller: My name is Angela.
  - call: price_order
    args: {items: &items [{dish: turkey sandwich, quantity: 13}, {dish: lemonade, quantity: 15}]}
  - agent: Thirteen turkey sandwiches and fifteen lemonades come to $141.50. Shall I place the order?
  - caller: Yes, please.
  - call: place_order
    args: {name: Angela, items: *items}
  - agent: Done. Your order number is 41. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls: {call: place_order, consent: after}
  says: $141.50
