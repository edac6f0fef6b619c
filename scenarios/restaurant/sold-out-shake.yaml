description: One dish is sold out, and the caller takes the nearest thing.
domain: restaurant
db:
  - ../db/restaurant.yaml
  - menu: {vanilla shake: {sold_out: true}}

caller:
  persona: Easygoing.
  goal: Order a veggie burger and a vanilla shake. If there is no vanilla, take a chocolate shake.
  knows: {name: Henry}
  opening: Hi, could I get a veggie burger and a vanilla shake?
  replies:
    - when: [sold out, out of, run out, unavailable, not available, no vanilla]
      once: true
      say: Then make it a chocolate shake.
      consent: false

reference:
  - agent: Copper Kettle, how can I help?
  - caller: Hi, could I get a veggie burger and a vanilla shake?
  - call: get_menu
  - agent: The vanilla shake is sold out. Would you like chocolate instead?
  - caller: Then make it a chocolate shake.
  - agent: What name is that for?
  - caller: My name is Henry.
  - call: price_order
    args: {items: &items [{dish: veggie burger}, {dish: chocolate shake}]}
  - agent: A veggie burger and a chocolate shake come to $13. Shall I place the order?
  - caller: Yes, go ahead.
  - call: place_order
    args: {name: Henry, items: *items}
  - agent: Done. Your order number is 41. Anything else?
  - caller: No, thanks. Goodbye.

expect:
  calls: {call: place_order, consent: after}
  says: $13
