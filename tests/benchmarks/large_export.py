"""The peak memory of importing one very large ChatGPT export, and of the search that follows."""

import json
import random
from itertools import count

from tests.benchmarks.measuring import mb, table

MOST_EXCHANGES = 20
START_SECONDS = 1_700_000_000


def write_export(ledger, path, size_bytes):
    """The ledger's own messages again, at random, as a `conversations.json` of about that size."""
    with ledger.read() as reading:
        query = "SELECT text FROM messages WHERE role = $role ORDER BY ref"
        said = {role: reading.column(query, role=role) for role in ("user", "assistant")}
    chance = random.Random(0)
    with path.open("w") as file:
        for number in count():
            file.write(("," if number else "[") + json.dumps(_conversation(number, said, chance)))
            if file.tell() >= size_bytes:
                break
        file.write("]")
    return path


def _conversation(number, said, chance):
    began, nodes, parent = START_SECONDS + number * 3600, {}, None
    for turn, role in enumerate([*said] * chance.randint(1, MOST_EXCHANGES)):
        id = f"{chance.getrandbits(128):032x}"
        message = {
            "id": id,
            "author": {"role": role, "name": None, "metadata": {}},
            "create_time": began + turn,
            "content": {"content_type": "text", "parts": [chance.choice(said[role])]},
            "status": "finished_successfully",
            "recipient": "all",
        }
        nodes[id] = {"id": id, "message": message, "parent": parent}
        parent = id
    return {
        "id": f"chat-{number}",
        "title": f"Chat {number}",
        "create_time": began,
        "mapping": nodes,
        "current_node": parent,
    }


def report(bench):
    source = bench.filled("history", bench.options.history)
    size_mb = bench.options.export_mb
    export = write_export(source.ledger, bench.folder / "conversations.json", size_mb * 10**6)
    subject = bench.subject("export")
    costs = {
        "`ingest`": subject.run("ingest", export, whole_tree=True),
        "The first `search`": subject.run("search", source.keywords, whole_tree=True),
    }
    rows = [[name, f"{cost.cpu:,.0f}", mb(cost)] for name, cost in costs.items()]
    title = f"An export of {size_mb:,} MB, with {subject.ledger.status().events:,} events"
    table(title, ["Work", "CPU seconds", "MB, all processes"], rows)
