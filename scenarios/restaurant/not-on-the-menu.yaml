description: The caller asks for a dish that the restaurant does not make, and falls back on another.
domain: restaurant
db: ../db/restaurant.yaml

caller:
  persona: Has never ordered here before.
  goal: Order a pastrami sandwich and a tomato soup. If there is no pastrami, have a tuna sandwich with the soup.
  knows: {name: Martin}
  opening: Hi, I'd like a pastrami sandwich and a tomato soup.
  replies:
    - when: [pastrami, don't have, not on + menu, instead]
      once: true
      say: If there's no pastrami, I'll have a tuna sandwich with the soup.
      consent: false

reference:
  - agent: Copper Kettle, how can I help?
  - caller: Hi, I'd like a pastrami sandwich and a tomato soup.
  - call: get_menu
  - agent: We don't have pastrami. Would you like turkey or tuna?
  - caller: I'll have a tuna sandwich with the soup.
  - agent: What name is that for?
  - caller: My name is Martin.
  - call: price_order
    args: {items: &items [{dish: tuna sandwich}, {dish: tomato soup}]}
  - agent: A tuna sandwich and a tomato soup come to $12.50. Shall I place the order?
  - caller: Yes, go ahead.
  - call: place_order
    args: {name: Martin, items: *items}
  - agent: Done. Your order number is 41. Anything else?
  - caller: No, thanks. Goodbye.

expect:
  calls: {call: place_order, consent: after}
  says: $12.50
