import json

import pytest


@pytest.fixture
def found(ledger):
    """The texts that a search finds, best first."""
    return lambda text, **options: [hit.text for hit in ledger.search(text, **options)]


@pytest.fixture
def chat(ledger, tmp_path):
    """Ingests turns written as "Name: text", as one conversation on a day in March 2026."""

    def ingest(*turns, day=1):
        path = tmp_path / f"chat-{day}.jsonl"
        with path.open("w") as file:
            for number, turn in enumerate(turns):
                name, _, text = turn.partition(": ")
                line = {
                    "role": "assistant" if number % 2 else "user",
                    "name": name,
                    "content": text,
                    "timestamp": f"2026-03-{day:02}T12:{number:02}:00Z",
                }
                print(json.dumps(line), file=file)
        ledger.ingest(path)

    return ingest
