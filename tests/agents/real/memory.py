"""What the agents are told in these tests, and what the ledger then holds."""

FACT = "Glazes are mixed on Tuesdays."
PITFALL = "`kilnctl fire` needs the vent open."
RULE = "From now on, always use pnpm instead of npm in this repo."
SKILL = "Look up what earlier sessions decided"
BRIEF = "# Memory for shop"


def turns(ledger, session):
    query = (
        f"SELECT role, text, scripted FROM messages WHERE session_id = '{session}' ORDER BY time"
    )
    return [tuple(row.values()) for row in ledger.sql(query)]


def instructions(ledger):
    query = "SELECT text FROM facts WHERE status = 'active' AND origin = 'instruction'"
    return " ".join(row["text"] for row in ledger.sql(query))
