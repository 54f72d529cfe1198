"""The stored conversations that touch a folder which is now ignored. No model may read them."""

from collections.abc import Sequence
from hashlib import sha256

from ledger.home import Home
from ledger.pipeline.conversations import StepInput, list_conversations, read_turns
from ledger.projectors.engine.cache import Cache
from ledger.projectors.engine.reader import Reading
from ledger.sources.repos.ignored import IgnoreList, read_ignored

CONVERSATIONS_IN_MEMORY = 200


def ignored_conversations(
    home: Home, reading: Reading, listed: Sequence[StepInput] = ()
) -> set[str]:
    """Those that began in an ignored folder, worked in one or named one."""
    if not (entries := read_ignored(home)):
        return set()
    listed = listed or list_conversations(reading)
    rule = IgnoreList(entries)
    found = {one.group_key for one in listed if rule.covers(one.cwd) or rule.covers_repo(one.repo)}
    # Each `derive next` asks again, and reading every turn is slow.
    saved, state = Cache(home, home.views / "pipeline"), sha256(repr(entries).encode()).hexdigest()
    touches = saved.get("ignored", dict[str, bool], state) or {}
    others = [one for one in listed if one.group_key not in found]
    new = [one for one in others if one.fingerprint not in touches]
    for start in range(0, len(new), CONVERSATIONS_IN_MEMORY):
        batch = new[start : start + CONVERSATIONS_IN_MEMORY]
        turns = read_turns(reading, [one.group_key for one in batch])
        for one in batch:
            events = (turn.as_event() for turn in turns[one.group_key])
            touches[one.fingerprint] = any(rule.touches(event, one.cwd) for event in events)
    if new:
        saved.put("ignored", {one.fingerprint: touches[one.fingerprint] for one in others}, state)
    return found | {one.group_key for one in others if touches[one.fingerprint]}
