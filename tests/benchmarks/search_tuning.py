"""Fits the weights in ledger/memory/search/weights.py, and cross-validates them.

python -m tests.benchmarks.search_tuning LOCOMO.json

Each conversation is scored with weights fitted on the others. It needs the embeddings extra.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ledger.memory.search import embeddings, question, token_similarity
from ledger.memory.search.candidates import CandidateSet
from ledger.memory.search.features import features
from ledger.memory.search.ranker import SHORTLIST, ordered
from ledger.memory.search.weights import CHOSEN
from ledger.projectors.search import SNAPSHOT
from ledger.projectors.search.index import Reader
from tests.benchmarks.search_quality import LAYOUTS, LIMIT, locomo

PENALTY = 2.0
STEPS = 12


class Case(NamedTuple):
    """One question. `gains` is the share of its evidence that each candidate is."""

    conversation: int
    layout: str
    pool: CandidateSet
    columns: dict
    gains: np.ndarray


def cases_of(samples, scratch):
    """The cases without embeddings, and the same with them."""
    plain, embedded = [], []
    for number, sample in enumerate(samples):
        for layout, options in LAYOUTS.items():
            ledger, questions = locomo(sample, Path(tempfile.mkdtemp(dir=scratch)), **options)
            embeddings.switch_embeddings(ledger, on=True)
            indexed, reader = ledger.current(SNAPSHOT), Reader(SNAPSHOT.folder(ledger.home))
            for text, evidence in questions:
                asked = question.read(text)
                likeness = embeddings.likeness(ledger.home, reader, indexed, asked)
                for cases, known in ((plain, None), (embedded, likeness)):
                    pool = CandidateSet(reader, asked, [], LIMIT, known)
                    found = [reader.entry(one).source_id in evidence for one in pool.members]
                    gains = np.array(found) / len(evidence)
                    cases.append(Case(number, layout, pool, dict(features(pool)), gains))
    return plain, embedded


def shortlisted(case, weights):
    pool = case.pool
    best = ordered(pool, range(len(pool.members)), case.columns, weights)[:SHORTLIST]
    columns = {name: np.array(column)[best] for name, column in case.columns.items()}
    columns.update(token_similarity.features(pool, pool.likeness, best))
    return case._replace(columns=columns, gains=case.gains[best])


def fit(tables, gains):
    """Newton's method on the cross-entropy between each question's softmax and its evidence."""
    size = tables[0].shape[1]
    weights = np.zeros(size)
    for _ in range(STEPS):
        slope, curvature = PENALTY * weights, PENALTY * np.eye(size)
        for table, gain in zip(tables, gains, strict=True):
            if total := gain.sum():
                scores = table @ weights
                odds = np.exp(scores - scores.max())
                odds /= odds.sum()
                centred = table - odds @ table
                slope -= gain @ centred
                curvature += total * (centred.T * odds) @ centred
        step = np.linalg.solve(curvature, slope)
        weights -= step / max(1, 1.5 * np.sqrt(step @ slope / len(tables)))
    return weights


def tune(title, cases):
    names = [*{name: None for case in cases for name in case.columns if name not in CHOSEN}]
    tables = [
        np.array([case.columns.get(name, case.gains * 0) for name in names], float).T
        for case in cases
    ]

    def without(conversation):
        kept = [at for at, case in enumerate(cases) if case.conversation != conversation]
        return fit([tables[at] for at in kept], [cases[at].gains for at in kept])

    held_out = {number: without(number) for number in {case.conversation for case in cases}}
    for layout in LAYOUTS:
        recalls = [
            case.gains[np.argsort(-table @ held_out[case.conversation])[:LIMIT]].sum()
            for case, table in zip(cases, tables, strict=True)
            if case.layout == layout
        ]
        print(f"# Cross-validated, {layout}: {100 * np.mean(recalls):.1f}", file=sys.stderr)
    weights = dict(zip(names, without(None).round(2).tolist(), strict=True))
    print(f"{title} = {weights}", flush=True)
    return weights


def main():
    with tempfile.TemporaryDirectory() as scratch:
        plain, embedded = cases_of(json.loads(Path(sys.argv[1]).read_text()), scratch)
        tune("WORDS", plain)
        weights = tune("MEANING", embedded)
        tune("CLOSE_READING", [shortlisted(case, weights) for case in embedded])


if __name__ == "__main__":
    main()
