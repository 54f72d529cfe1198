"""The one time that `init` offers to have the user's agent read their history."""

from msgspec import Struct

from ledger.models.agents.registry import installed_agents
from ledger.models.selection import AGENT_DAILY_TOKENS, choose_model
from ledger.pipeline.background.schedule import start_learning
from ledger.pipeline.background.unread import estimated_tokens, unread_sessions
from ledger.store import Store
from ledger.store.state_files import Spool

_ANSWERS = Spool("model", bool, "state")


class ModelOffer(Struct, frozen=True):
    """`tokens` is an estimate of what reading the `sessions` would take."""

    agent: str
    sessions: int
    tokens: int
    daily_tokens: int


def model_offer(store: Store) -> ModelOffer | None:
    """The installed agent with the most sessions, unless a model is set or the offer was made."""
    home, agents = store.home, installed_agents()
    is_settled = home.settings("model").get("use") or _ANSWERS.get(home, "offer") is not None
    if is_settled or not (agents and home.exists()):
        return None
    with store.read() as reading:
        used = dict(reading.execute("SELECT source, count(*) FROM session_heads GROUP BY source"))
        unread = unread_sessions(home, reading)
    agent = max(agents, key=lambda name: used.get(name, 0))
    return ModelOffer(agent, len(unread), estimated_tokens(unread), AGENT_DAILY_TOKENS)


def answer_model_offer(store: Store, offer: ModelOffer, *, accept: bool) -> None:
    """A yes makes the agent the model, and starts it on the history. Neither is asked again."""
    if accept:
        choose_model(store, offer.agent)
        start_learning(store)
    _ANSWERS.put(store.home, "offer", accept)
