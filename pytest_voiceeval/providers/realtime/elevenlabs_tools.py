"""Finds the tools and webhooks through which a call to an ElevenLabs agent would reach a real backend."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from pytest_voiceeval.errors import SetupError
from pytest_voiceeval.providers.elevenlabs import ElevenLabsEndpoint
from pytest_voiceeval.providers.endpoint import UnknownModel
from pytest_voiceeval.providers.realtime.hosted_settings import entries, unreadable

if TYPE_CHECKING:
    from elevenlabs import AsyncElevenLabs

# Client tools run on the trial's database, and system tools stay inside the service.
_HARMLESS = ("client", "system")


async def outside_tools(endpoint: ElevenLabsEndpoint, agent_id: str, overrides: dict[str, Any]) -> list[str]:
    """Name the webhooks, integrations and MCP servers of an agent with its `overrides`.

    Those of its workflow and procedures, of the agents that it transfers to and of its workspace count too.
    """
    found: set[str] = set()
    seen, unread = set[tuple[str, str]](), {("agent", agent_id), ("workspace", "")}
    settings: object = overrides
    while True:
        for key, value in entries(settings):
            match key, value:
                case "tools" | "tool_config", {"type": str(kind)} if kind not in _HARMLESS:
                    found.add(f"{value.get('name')} ({kind})")
                case "mcp_server_ids" | "native_mcp_server_ids", str(server):
                    found.add(f"{server} (mcp)")
                case "post_call_webhook_id", str(webhook) if webhook:
                    found.add(f"{webhook} (post-call webhook)")
                case "tool_id" | "tool_ids" | "additional_tool_ids" | "referenced_tool_ids", str(tool):
                    unread.add(("tool", tool))
                case "agent_id", str(agent) if agent:
                    unread.add(("agent", agent))
                case _, {"agent_id": str(agent), "branch_id": str(branch)} if agent and branch:
                    unread.add(("agent", f"{agent} {branch}"))
        if not (unread := unread - seen):
            return sorted(found)
        seen.add(wanted := min(unread))
        try:
            settings, _ = await endpoint.request(partial(_read, *wanted), preflight=True)
        except SetupError as error:
            if wanted[0] != "workspace" or not isinstance(error, UnknownModel):
                raise unreadable(error) from None
            settings = None  # The server keeps no settings for a workspace.


async def _read(kind: str, id_: str, client: AsyncElevenLabs) -> object:
    api = client.conversational_ai
    if kind == "workspace":
        return (await api.settings.get(request_options={"max_retries": 0})).dict().get("webhooks")
    if kind == "tool":
        tool = (await api.tools.get(id_, request_options={"max_retries": 0})).dict()
        return {"tool_config": tool["tool_config"]}
    id_, _, branch = id_.partition(" ")
    agent = (await api.agents.get(id_, branch_id=branch or None, request_options={"max_retries": 0})).dict()
    webhooks = (agent.get("platform_settings") or {}).get("workspace_overrides")
    return [agent["conversation_config"], agent.get("workflow"), agent.get("procedures"), webhooks]
