"""How `ledger study next` slows as a study of 26,000 posts grows from batch 5 to batch 500.

    python -m tests.benchmarks.study

Batches 5 and 500 are offered by the real command, each time on a fresh copy of the home. The
batches before them are written straight to the log, each with 5 new claims and 3 confirmations.
"""

import json
import random
import shutil
from datetime import timedelta
from functools import partial
from hashlib import sha256
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory

from ledger import Ledger
from ledger.pipeline.study.definition import define_study
from ledger.schemas.base import Evidence
from ledger.schemas.studies import BatchOffered, BatchRead, ClaimEdited, NotesWritten
from tests.benchmarks.measuring import compare, ms, ratio, run_ledger, table
from tests.pipeline.study.archives import START, post

ITEMS, BATCH_ITEMS, ROUNDS = 26_000, 50, 5
chance = random.Random(0)
WORDS = ["".join(chance.choices("aeioustnrldmk", k=6)) for _ in range(8000)]
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def sentence(words=20):
    return " ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=words))


def write_batch(ledger, batch):
    refs = [f"x:tweet:{n}" for n in range((batch - 1) * BATCH_ITEMS, batch * BATCH_ITEMS)]
    items = tuple(sha256(ref.encode()).hexdigest()[:24] for ref in refs)
    cited = tuple(map(Evidence, refs))
    events = [BatchOffered("default", batch, items)]
    for n in range(5):
        claim = f"{batch}-{n}"
        fields = {"section": "Who they are", "evidence": cited[n : n + 2], "key": claim}
        events.append(ClaimEdited("default", batch, claim, "add", sentence(), **fields))
    for n in range(3):
        claim = f"{chance.randint(1, batch)}-{n}"
        evidence = (cited[n], Evidence(claim))
        events.append(ClaimEdited("default", batch, claim, "confirm", evidence=evidence))
    events.append(NotesWritten("default", batch, sentence(80), evidence=cited))
    ledger.run("study").append([*events, BatchRead("default", batch, items, "delta", "a script")])


def offer(home, batch):
    copy, output = shutil.copytree(home, home.with_name("copy")), home.with_name("offered.json")
    cost = run_ledger(copy, "study", "next", "--json", stdout=output)
    shutil.rmtree(copy)
    offered = json.loads(output.read_text())
    assert (offered["batch"], len(offered["items"])) == (batch, BATCH_ITEMS)
    return cost


def main():
    with TemporaryDirectory() as folder:
        ledger = Ledger(Path(folder, "home"))
        hour = timedelta(hours=1)
        ledger.log.append([post(n, sentence(), time=START + n * hour) for n in range(ITEMS)])
        define_study(ledger, "default")
        homes = {}
        for batch in range(1, 500):
            if batch in (4, 499):  # As in use, the views lag by the batch just committed.
                ledger.sql("SELECT 1")
            write_batch(ledger, batch)
            if batch in (4, 499):
                homes[batch + 1] = shutil.copytree(ledger.home.root, Path(folder, str(batch)))
        offers = [partial(offer, home, batch) for batch, home in homes.items()]
        early, late = compare(offers, most_runs=ROUNDS)
    header = ["Command", "ms at batch 5", "ms at batch 500", "Growth"]
    table("A long study", header, [["`study next`", ms(early), ms(late), ratio(late, early)]])


if __name__ == "__main__":
    main()
