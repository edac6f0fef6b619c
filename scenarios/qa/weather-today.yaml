description: An answer that only the tool has.
domain: qa
db:
  weather:
    Denver: {today: {sky: sunny, high_f: 67}, tomorrow: {sky: snow, high_f: 31}}

caller:
  goal: Find out today's high in Denver.
  knows: {city: Denver, day: today}
  opening: How warm will it get in Denver today?

reference:
  - agent: Hello, what would you like to know?
  - caller: How warm will it get in Denver today?
  - call: get_weather
    args: {city: Denver}
  - agent: Denver will be sunny today, with a high of 67 degrees. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls: get_weather
  says: 67
