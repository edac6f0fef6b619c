domain: bakery:domain
caller:
  opening: I would like to talk to a person, please.
  wants: {transfer: true}
reference:
  - call: transfer_to_baker
time_limit: 60
