"""The agents that can be the model, by the name that `ledger model use` takes."""

import shutil

from ledger.models.agents.base import AgentModel
from ledger.models.agents.claude_code import ClaudeCodeModel
from ledger.models.agents.codex import CodexModel
from ledger.models.agents.gemini import GeminiModel

AGENT_MODELS: dict[str, type[AgentModel]] = {
    ClaudeCodeModel.agent: ClaudeCodeModel,
    CodexModel.agent: CodexModel,
    GeminiModel.agent: GeminiModel,
}


def agent_named(place: str) -> type[AgentModel] | None:
    """The back end that `AGENT` or `AGENT#MODEL` names."""
    return AGENT_MODELS.get(place.partition("#")[0].lower())


def installed_agents() -> list[str]:
    return [name for name, kind in AGENT_MODELS.items() if shutil.which(kind.program)]
