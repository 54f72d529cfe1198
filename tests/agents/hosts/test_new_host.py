"""What a host needs outside its own module, so that adding one names each place left out."""

import pytest

from ledger.agents.hosts.protocol import AGENTS
from ledger.callers import AGENT_VARIABLES
from ledger.schemas.conversations import SessionRecorded


@pytest.mark.parametrize("agent", AGENTS)
def test_a_hosts_shell_is_not_taken_for_a_person(agent):
    assert agent in AGENT_VARIABLES.values(), "Add its variable in ledger/callers.py."


def test_only_hermes_sessions_outside_a_repo_are_personal_chats(ledger):
    ledger.log.append([SessionRecorded(session=agent, source=agent) for agent in AGENTS])
    with ledger.unconfined().read() as reading:
        personal = reading.column("FROM personal_sessions")
    assert personal == ["hermes"], "Add a coding agent to the list in projectors/sharing.sql."
