"""What Qwen Code writes into user turns. Its tool results are like Gemini CLI's."""

from ledger.sources import keys
from ledger.sources.gemini.habits import ATTACHMENTS
from ledger.sources.gemini.habits import result_of as result_of
from ledger.sources.speakers import Markup

MARKUP = Markup(
    wrappers=("system-reminder", "qwen:user-prompt-submit-context"),
    unwrap=lambda text: text.partition(ATTACHMENTS)[0],
    templates=(
        "You are Qwen Code, an interactive CLI agent",  # /init
        "Base directory for this skill:",
        "I ran the following shell command:\n",
        "<task-notification>",
    ),
)


def subagent_session(parent: str, agent_id: str) -> str:
    """A subagent is named after the call that started it, whose id may recur."""
    return f"agent-{agent_id if keys.is_random(agent_id) else keys.digest(parent, agent_id)}"
