"""Whether a hook's call is about an ignored folder, and so must leave no trace."""

from ledger.agents.hooks.capture import turn_of
from ledger.agents.hosts.protocol import Notice, Stage
from ledger.home import Home
from ledger.schemas.conversations import ToolCalled
from ledger.sources import keys
from ledger.sources.repos.ignored import IgnoreList, read_ignored
from ledger.sources.tools import describe
from ledger.store.state_files import Tray

_LEFT_OUT = Tray("left-out", str, "state")
"""Whether the "session" or only this "exchange" is being left out, under a digest of its id."""


def is_left_out(home: Home, agent: str, stage: Stage, notice: Notice) -> bool:
    """All of a session that began in an ignored folder is. So is the rest of an exchange that
    touches one, since the reply will speak of it.
    """
    if not (ignored := IgnoreList(read_ignored(home))):
        return False
    name = keys.digest(agent, notice.session)
    extent = _LEFT_OUT.get(home, name)
    if stage == "start" and not notice.compacted:
        extent = "session" if ignored.covers(notice.cwd) else None
    elif stage == "prompt" and extent == "exchange":
        extent = None
    if not extent and _touches(ignored, agent, stage, notice):
        extent = "exchange"
    if extent and stage != "end":
        _LEFT_OUT.put(home, name, extent)
    else:
        _LEFT_OUT.remove(home, name)
    if notice.parent and _LEFT_OUT.get(home, keys.digest(agent, notice.parent)):
        return True
    # The end of a session sets off the import of its transcript, which has other exchanges too.
    return extent == "session" or ignored.covers(notice.cwd) or (bool(extent) and stage != "end")


def _touches(ignored: IgnoreList, agent: str, stage: Stage, notice: Notice) -> bool:
    turn = turn_of(agent, stage, notice)
    if not turn and notice.tool:
        action, target, _ = describe(notice.tool, notice.arguments)
        turn = ToolCalled(notice.session, notice.tool, action, "pending", target)
    return ignored.covers(notice.cwd) or (turn is not None and ignored.touches(turn, notice.cwd))
