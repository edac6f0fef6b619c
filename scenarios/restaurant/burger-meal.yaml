description: Three dishes, an option that costs extra, and a total with cents.
domain: restaurant
db: ../db/restaurant.yaml

caller:
  persona: Hungry, on the way home from work.
  goal: Order a cheeseburger with bacon, small fries and a lemonade.
  knows: {name: Oscar, size: small fries}
  opening: Hi, I'll have a cheeseburger with bacon, small fries and a lemonade.

reference:
  - agent: Copper Kettle, how can I help?
  - caller: Hi, I'll have a cheeseburger with bacon, small fries and a lemonade.
  - agent: What name is that for?
  - caller: My name is Oscar.
  - call: price_order
    args:
      items: &items [{dish: cheeseburger, options: [bacon]}, {dish: fries, size: small}, {dish: lemonade}]
  - agent: A cheeseburger with bacon, small fries and a lemonade come to $16.50. Shall I place the order?
  - caller: Yes, go ahead.
  - call: place_order
    args: {name: Oscar, items: *items}
  - agent: Done. Your order number is 41. Anything else?
  - caller: No, thanks. Goodbye.

expect:
  calls: {call: place_order, consent: after}
  says: $16.50
