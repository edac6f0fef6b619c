# The Copper Kettle's menu. An option's number is what it adds to the price.
menu:
  margherita pizza:
    sizes: {small: 10, large: 15}
    options: &pizza {extra cheese: 2, olives: 1, thin crust: 0}
  pepperoni pizza:
    sizes: {small: 12, large: 17}
    options: *pizza
  mushroom pizza:
    sizes: {small: 11, large: 16}
    options: *pizza
  cheeseburger:
    price: 9
    options: &burger {bacon: 2, no onions: 0, no pickles: 0}
  veggie burger:
    price: 8.5
    options: *burger
  turkey sandwich:
    price: 8
    options: &sandwich {avocado: 1.5, rye bread: 0, toasted: 0}
  tuna sandwich:
    price: 7.5
    options: *sandwich
  fries:
    sizes: {small: 3, large: 4.5}
  tomato soup: {price: 5}
  lemonade: {price: 2.5}
  chocolate shake: {price: 4.5}
  vanilla shake: {price: 4.5}
