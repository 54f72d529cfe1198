"""Whether a hook's call is about an ignored folder, and so must leave no trace."""

from ledger.agents.hooks.capture import turn_of
from ledger.agents.hosts.protocol import HookEvent, Stage
from ledger.home import Home
from ledger.schemas.conversations import ToolCalled
from ledger.sources import keys
from ledger.sources.repos.ignored import IgnoreList, read_ignored
from ledger.sources.tools import describe
from ledger.store.state_files import Spool

_LEFT_OUT = Spool("left-out", str, "state")
"""Whether the "session" or only this "exchange" is being left out, under a digest of its id."""


def is_left_out(home: Home, agent: str, stage: Stage, hook_event: HookEvent) -> bool:
    """All of a session that began in an ignored folder is. So is the rest of an exchange that
    touches one, since the reply will speak of it.
    """
    if not (ignored := IgnoreList(read_ignored(home))):
        return False
    name = keys.digest(agent, hook_event.session)
    extent = _LEFT_OUT.get(home, name)
    if stage == "start" and not hook_event.compacted:
        extent = "session" if ignored.covers(hook_event.cwd) else None
    elif stage == "prompt" and extent == "exchange":
        extent = None
    if not extent and _touches(ignored, agent, stage, hook_event):
        extent = "exchange"
    if extent and stage != "end":
        _LEFT_OUT.put(home, name, extent)
    else:
        _LEFT_OUT.remove(home, name)
    if hook_event.parent and _LEFT_OUT.get(home, keys.digest(agent, hook_event.parent)):
        return True
    # The end of a session sets off the import of its transcript, which has other exchanges too.
    return (
        extent == "session" or ignored.covers(hook_event.cwd) or (bool(extent) and stage != "end")
    )


def _touches(ignored: IgnoreList, agent: str, stage: Stage, hook_event: HookEvent) -> bool:
    turn = turn_of(agent, stage, hook_event)
    if not turn and hook_event.tool:
        action, target, _ = describe(hook_event.tool, hook_event.arguments)
        turn = ToolCalled(hook_event.session, hook_event.tool, action, "pending", target)
    return ignored.covers(hook_event.cwd) or (
        turn is not None and ignored.touches(turn, hook_event.cwd)
    )
