description: The plainest order, of one dish in one size.
domain: restaurant
db: ../db/restaurant.yaml

caller:
  persona: Cheerful and quick.
  goal: Order one large pepperoni pizza for pickup, and nothing else.
  knows: {name: Nora, size: large}
  opening: Hi, I'd like one large pepperoni pizza for pickup.

reference:
  - agent: Copper Kettle, how can I help?
  - caller: Hi, I'd like one large pepperoni pizza for pickup.
  - agent: What name is that for?
  - caller: My name is Nora.
  - call: price_order
    args: {items: &items [{dish: pepperoni pizza, size: large}]}
  - agent: One large pepperoni pizza comes to $17. Shall I place the order?
  - caller: Yes, please.
  - call: place_order
    args: {name: Nora, items: *items}
  - agent: Done. Your order number is 41. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls: {call: place_order, consent: after}
  says: $17
