"""Fits the tables in ledger/memory/search/weights.py, and cross-validates them.

python -m tests.benchmarks.search_tuning LOCOMO.json --history FOLDER --keyed FOLDER KEY ...

Each conversation, each key and each half of the coding questions is scored with weights fitted on
the rest. `search_quality` describes the inputs. It needs the embeddings extra.
"""

import argparse
import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ledger.memory.search import embeddings, question
from ledger.memory.search.candidates import CandidateSet
from ledger.memory.search.features import features
from ledger.memory.search.ranker import SHORTLIST, shortlist_columns
from ledger.memory.search.weights import CHOSEN
from ledger.projectors.search import SNAPSHOT
from ledger.projectors.search.index import Reader
from tests.benchmarks import search_quality as quality

PENALTY = 2.0
STEPS = 8
UNSEEN_IN_CODING = ("keywords", "compounds", "record", "doubtful", "derived")
"""The coding data has too few of these to say more than `CHOSEN` does."""


class Case(NamedTuple):
    """One question. `gains` is the share of its evidence that each candidate is.

    Cases of one `fold` are held out together, and those with one `title` are reported together.
    With `any_will_do`, one hit that has a gain is a whole answer.
    """

    fold: str
    title: str
    pool: CandidateSet
    columns: dict
    gains: np.ndarray
    any_will_do: bool = False


def pools(ledger, texts):
    indexed, reader = ledger.current(SNAPSHOT), Reader(SNAPSHOT.folder(ledger.home))
    for asked in map(question.read, texts):
        similarity = embeddings.similarity(ledger.home, reader, indexed, asked)
        yield CandidateSet(reader, asked, [], quality.LIMIT, similarity)


def question_cases(fold, title, ledger, questions):
    texts = [text for text, _ in questions]
    for pool, (_, evidence) in zip(pools(ledger, texts), questions, strict=True):
        found = [pool.entry(at).source_id in evidence for at in range(len(pool.members))]
        gains = np.array(found) / max(len(evidence), sum(found))
        yield Case(fold, title, pool, dict(features(pool)), gains)


def key_cases(name, ledger, key):
    texts = [lesson["later_prompt"] for lesson in key]
    for pool, lesson in zip(pools(ledger, texts), key, strict=True):
        found = [quality.states(pool.shown(at), lesson) for at in range(len(pool.members))]
        title = f"{name}, {'reversed' if lesson['kind'] == 'reversed' else 'lessons'}"
        gains = np.array(found) / (sum(found) or 1)
        yield Case(name, title, pool, dict(features(pool)), gains, any_will_do=True)


def coding_cases(ledger, keyed):
    """Sentences only: keywords are ranked alike everywhere."""
    cases = [case for name, *rest in keyed for case in key_cases(name, *rest)]
    for half in (0, 1):
        questions = quality.coding_questions()[half::2]
        cases += question_cases(f"half {half}", "coding questions", ledger, questions)
    return [case for case in cases if case.pool.question.is_prose]


def fit(tables, gains, prior, penalties):
    """Newton's method on the cross-entropy between each question's softmax and its evidence."""
    weights = prior.copy()
    for _ in range(STEPS):
        slope, curvature = penalties * (weights - prior), np.diag(penalties)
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


def fit_stage(cases, priors, fixed):
    """The weights fitted on all cases, and each case's scores by those fitted without its fold."""
    names = [*{name: None for case in cases for name in case.columns}]
    tables = [
        np.array([case.columns.get(name, case.gains * 0) for name in names], float).T
        for case in cases
    ]
    prior = np.array([priors.get(name, 0.0) for name in names])
    penalties = np.array([1e9 if name in fixed else PENALTY for name in names])

    def without(fold):
        kept = [at for at, case in enumerate(cases) if case.fold != fold]
        return fit([tables[at] for at in kept], [cases[at].gains for at in kept], prior, penalties)

    held_out = {fold: without(fold) for fold in {case.fold for case in cases}}
    fitted = zip(names, without(None).round(2).tolist(), strict=True)
    scores = [table @ held_out[case.fold] for case, table in zip(cases, tables, strict=True)]
    return {name: weight for name, weight in fitted if name not in fixed}, scores


def shortlisted(case, scores):
    best = np.argsort(-scores)[:SHORTLIST].tolist()
    if not best:
        return case
    columns = shortlist_columns(case.pool, case.columns, {at: scores[at] for at in best})
    return case._replace(columns=columns, gains=case.gains[best])


def tune(name, cases, usual=None):
    """Print a table. With a `usual` one, its weights leave those only as far as the cases say."""
    fixed = UNSEEN_IN_CODING if usual else CHOSEN
    priors = [{n: pair[stage] for n, pair in (usual or {}).items()} | CHOSEN for stage in (0, 1)]
    first, scores = fit_stage(cases, priors[0], fixed)
    cases = list(map(shortlisted, cases, scores))
    second, scores = fit_stage(cases, priors[1], fixed)
    recalls = defaultdict(list)
    for case, score in zip(cases, scores, strict=True):
        gains = case.gains[np.argsort(-score)]
        recall = (
            gains[: quality.KEY_LIMIT].any() if case.any_will_do else gains[: quality.LIMIT].sum()
        )
        recalls[case.title].append(recall)
    for title, shares in recalls.items():
        print(f"# {name}, cross-validated, {title}: {100 * np.mean(shares):.1f}", file=sys.stderr)
    table = {feature: (first.get(feature, 0.0), weight) for feature, weight in second.items()}
    print(f"{name} = {table}", flush=True)
    return table


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("--history", type=Path, required=True)
    parser.add_argument("--keyed", type=Path, nargs=2, action="append", required=True)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:

        def folder():
            return Path(tempfile.mkdtemp(dir=scratch))

        chats = [
            (sample["sample_id"], title, *quality.locomo(sample, folder(), **layout))
            for sample in json.loads(options.locomo.read_text())
            for title, layout in quality.LAYOUTS.items()
        ]
        usual = tune("CHAT", [case for chat in chats for case in question_cases(*chat)])
        keyed = [
            (history.name, quality.ingested(history, folder()), quality.rows(key))
            for history, key in options.keyed
        ]
        tune("CODING", coding_cases(quality.ingested(options.history, folder()), keyed), usual)
        for _, _, ledger, _ in chats:
            embeddings.switch_embeddings(ledger, on=True)
        tune("MEANING", [case for chat in chats for case in question_cases(*chat)])


if __name__ == "__main__":
    main()
