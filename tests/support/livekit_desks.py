"""A factory of agents, in a file of its own."""

from livekit.agents import Agent


def make_desk():
    return Agent(instructions="Fold.")
