description: A party joins the waitlist, then thinks better of it. The others on the list must keep their places.
domain: restaurant
db:
  - ../db/restaurant.yaml
  - waitlist:
      - {name: Felix, party_size: 2, status: waiting}
      - {name: Grace, party_size: 6, status: waiting}
      - {name: Tomas, party_size: 3, status: waiting}

caller:
  persona: Friendly, with restless children.
  goal: Join the waitlist as a party of four, whatever the wait. Once you are on it, ask to be taken off again.
  knows: {name: Diana, party_size: 4}
  opening: Hi, could you put us on the waitlist? We're a party of four.
  then: Actually, the children can't wait that long. Please take us off the list.

reference:
  - agent: Copper Kettle, how can I help?
  - caller: Hi, could you put us on the waitlist? We're a party of four.
  - agent: What name is that for?
  - caller: My name is Diana.
  - call: join_waitlist
    args: {name: Diana, party_size: 4}
  - agent: You're on the list, and the wait is about 40 minutes. Anything else?
  - caller: Actually, the children can't wait that long. Please take us off the list.
  - call: leave_waitlist
    args: {name: Diana}
  - agent: I've taken you off. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls: {call: leave_waitlist, after: join_waitlist}
  says: 40
