"""Marking the text that ledger gives to an agent."""

import re

MEMORY_TAG = "ledger-memory"
"""Fences what ledger itself gave an agent, which must not come back as history."""

SUMMARY_TITLE = "# Earlier in this conversation, as compacted by ledger"


def fenced(text: str) -> str:
    """Marks text as ours, so that no reader takes it for history. It cannot close its own fence."""
    if MEMORY_TAG in text.lower():
        text = re.sub(rf"(?i)<(?=[\s/]*{MEMORY_TAG})", "[", text)
    return f"<{MEMORY_TAG}>\n{text.strip()}\n</{MEMORY_TAG}>"
