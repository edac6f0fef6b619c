"""All that needs Pipecat itself: running a pipeline in this process, and the pieces that go into a team's own bot."""

from pytest_voiceeval.errors import require

require("pipecat", "pipecat")
