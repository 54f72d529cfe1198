"""What compaction keeps, and its speed: `python tests/benchmarks/compaction.py HISTORY`.

HISTORY is a folder of Claude Code transcripts. Each long one is cut at 70% and its first part is
compacted to a fifth. `--tokenizer tokenizer.json` (needs the `tokenizers` package) counts with a
real vocabulary; the default is four characters a token. Compile the bytecode first.
"""

import argparse
import json
import re
import sys
import tempfile
from collections import Counter
from itertools import accumulate, count
from pathlib import Path
from statistics import median

sys.path.append(str(Path(__file__).parents[2]))  # It may be run by its path.

from ledger import Ledger, LedgerError
from ledger.agents.compaction.loader import from_file
from ledger.agents.compaction.turns import message_tokens
from tests.benchmarks.measuring import compare, floor, ms, ratio, run_ledger, share, table

LONG_CHARS = 120_000
LARGE_TOKENS = 200_000
ROUNDS = 7
PATH = re.compile(r"(?<![\w./-])/?(?:[\w.-]+/)+[\w.-]+\.[a-z]{1,5}\b")


def arguments_of(message):
    calls = message.get("tool_calls", ())
    return [json.loads(call["function"]["arguments"]) for call in calls]


def text_of(message):
    values = (value for arguments in arguments_of(message) for value in arguments.values())
    return "\n".join([message["content"] or "", *map(str, values)])


def used(messages):
    """The paths and commands that calls were given."""
    calls = (arguments for message in messages for arguments in arguments_of(message))
    return {call[name] for call in calls for name in ("file_path", "command") if call.get(name)}


def named(messages):
    """Those, and every path in any text."""
    return used(messages) | {path for each in messages for path in PATH.findall(text_of(each))}


def head_and_tail(messages, sizes, budget):
    head = sum(total <= budget // 4 for total in accumulate(sizes))
    room = budget - sum(sizes[:head])
    tail = sum(total <= room for total in accumulate(reversed(sizes)))
    return messages[:head] + messages[len(messages) - tail :]


def retention(half, ledger, conversations, tokens):
    tally, fills, sent = Counter(), [], []
    for messages in conversations:
        sizes = [tokens(text_of(message)) + 4 for message in messages]
        cut = sum(total <= sum(sizes) * 0.7 for total in accumulate(sizes))
        while messages[cut]["role"] == "tool":
            cut -= 1
        before, after, budget = messages[:cut], messages[cut:], sum(sizes[:cut]) // 5
        try:
            kept = ledger.compact(before, budget=budget).messages
        except LedgerError:  # The user's last message alone is over the budget.
            kept = ledger.compact(before, budget=budget, keep=0).messages
            tally["refused"] += 1
        fills.append(sum(tokens(text_of(message)) + 4 for message in kept) / budget)
        sent.append(sum(message_tokens(message, tokens) for message in kept) / budget)
        windows = {"ours": kept, "ends": head_and_tail(before, sizes[:cut], budget)}
        for find in (used, named):
            needed = find(before) & find(after)
            tally[find] += len(needed)
            for method, window in windows.items():
                text = "\n".join(map(text_of, window))
                tally[find, method] += sum(item not in text for item in needed)
    rows = []
    for find in (used, named):
        needed, lost = tally[find], tally[find, "ours"]
        rows.append(
            [find.__name__, needed, share(needed - lost, needed), lost, tally[find, "ends"]]
        )
    note = f"{len(fills)} conversations, {tally['refused']} with a last turn over the budget."
    for name, shares in (("text alone", fills), ("with call ids and frames", sent)):
        note += f"\nBudget used, {name}: median {median(shares):.0%}, most {max(shares):.0%}."
    header = ["Paths and commands", "Needed", "Kept", "Lost", "Lost by head and tail"]
    table(f"Compaction, the {half} half", header, rows, note)


def speed(folder, conversations):
    messages, chars = [], 0
    for message in (message for conversation in conversations for message in conversation):
        if chars > LARGE_TOKENS * 4 and message["role"] != "tool":
            break
        messages.append(message)
        chars += len(text_of(message))
    (file := folder / "large.json").write_text(json.dumps(messages))
    homes = (folder / f"home{number}" for number in count())
    words = ["compact", file, "--budget", "40000", "--json"]
    runs = [
        floor,
        lambda: run_ledger(next(homes), *words),
        lambda: run_ledger(folder / "home0", *words),
    ]
    base, first, again = compare(runs, most_runs=ROUNDS)
    rows = [["first", ms(first), ratio(first, base)], ["again", ms(again), ratio(again, base)]]
    table(f"`compact` on {LARGE_TOKENS:,} tokens", ["Run", "ms", "Floors"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("history", type=Path)
    parser.add_argument("--tokenizer")
    parser.add_argument("--only", choices=["even", "odd", "speed"])
    options = parser.parse_args()
    if options.tokenizer:
        from tokenizers import Tokenizer

        encode = Tokenizer.from_file(options.tokenizer).compile().encode

    def tokens(text):
        return len(encode(text).ids) if options.tokenizer else len(text) // 4

    files = sorted(options.history.glob("*.jsonl"))
    loaded = (from_file(path).messages for path in files if path.stat().st_size > LONG_CHARS)
    long = [each for each in loaded if sum(len(text_of(m)) for m in each) > LONG_CHARS]
    with tempfile.TemporaryDirectory() as folder:
        for half, conversations in (("even", long[::2]), ("odd", long[1::2])):
            if options.only in (None, half):
                retention(half, Ledger(Path(folder) / half), conversations, tokens)
        if options.only in (None, "speed"):
            speed(Path(folder), long)


if __name__ == "__main__":
    main()
