"""Python imports this as it starts a Pipecat bot's server for us, so that the bot itself needs no change."""

from contextlib import suppress

with suppress(ImportError):  # The command may run other interpreters too.
    from pytest_voiceeval.agents.pipecat.server import prepare_server

    prepare_server()
