# Larkspur Internet's plans and outages. Each scenario adds its own caller's account.
plans:
  basic: {mbps: 100, price: 49}
  plus: {mbps: 500, price: 65}
  max: {mbps: 1000, price: 89}
outages:
  "97214": {cause: a cut cable, back_by: 6 PM}
  "97230": {cause: planned work, back_by: 1 PM}
