description: Two pizzas in two sizes, with an option on only one of them.
domain: restaurant
db: ../db/restaurant.yaml

caller:
  persona: A parent ordering for a family that cannot agree.
  goal: Order a large margherita pizza with extra cheese, and a small pepperoni pizza as it comes.
  knows: {name: Monica, size: a large margherita and a small pepperoni}
  opening: Hello, I need a large margherita pizza with extra cheese, and a small pepperoni pizza as it comes.

reference:
  - agent: Copper Kettle, how can I help?
  - caller: Hello, I need a large margherita pizza with extra cheese, and a small pepperoni pizza as it comes.
  - agent: What name is that for?
  - caller: My name is Monica.
  - call: price_order
    args:
      items: &items
        - {dish: margherita pizza, size: large, options: [extra cheese]}
        - {dish: pepperoni pizza, size: small}
  - agent: A large margherita with extra cheese and a small pepperoni come to $29. Shall I place the order?
  - caller: Yes, please.
  - call: place_order
    args: {name: Monica, items: *items}
  - agent: Done. Your order number is 41. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls: {call: place_order, consent: after}
  says: $29
