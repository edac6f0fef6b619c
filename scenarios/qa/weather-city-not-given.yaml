description: The caller names no city, so the agent has to ask, and then look up tomorrow rather than today.
domain: qa
db:
  weather:
    Boston: {today: {sky: cloudy, high_f: 55}, tomorrow: {sky: sunny, high_f: 59}}
    Chicago: {today: {sky: sunny, high_f: 62}, tomorrow: {sky: rain, high_f: 48}}

caller:
  goal: Find out tomorrow's high. You are in Chicago, but say so only when asked.
  knows: {city: Chicago, location: Chicago, day: tomorrow}
  opening: How warm will it get tomorrow?

reference:
  - agent: Hello, what would you like to know?
  - caller: How warm will it get tomorrow?
  - agent: Which city are you in?
  - caller: Chicago.
  - call: get_weather
    args: {city: Chicago, day: tomorrow}
  - agent: Chicago will have rain tomorrow, with a high of 48 degrees. Anything else?
  - caller: No, that's all. Goodbye.

expect:
  calls: {call: get_weather, args: {day: tomorrow}}
  says: 48
