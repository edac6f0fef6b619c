"""An assistant that answers questions. Copy it for a domain in which what counts is what the agent says.

weather:  {Lisbon: {today: {sky: sunny, high_f: 72}, tomorrow: {sky: rain, high_f: 64}}}
"""

from __future__ import annotations

from typing import Any, Literal

from pytest_voiceeval.tooldb.domain import Domain
from pytest_voiceeval.tooldb.tool import ToolError

domain = Domain(
    "qa",
    "You answer questions over the phone. Give the answer first, in a sentence or two, and then ask whether there is "
    "anything else. Answer general questions and sums from what you know, and say so if you do not know. Never guess "
    "the weather: look it up, and give temperatures in Fahrenheit.",
)


@domain.tool
def get_weather(db: dict[str, Any], city: str, day: Literal["today", "tomorrow"] = "today") -> dict[str, Any]:
    """Look up a city's forecast: the sky, and the day's highest temperature in Fahrenheit.

    Args:
        city: Its name in English.
        day: The day of the forecast.
    """
    # Models often add the state or the country: "Lisbon, Portugal".
    sought = city.partition(",")[0].strip().casefold()
    for name, days in db.get("weather", {}).items():
        if name.casefold() == sought and day in days:
            return {"city": name, "day": day, **days[day]}
    raise ToolError(f"There is no forecast for {city} {day}.", "not_found")
