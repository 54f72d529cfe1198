"""How well `related` predicts commits that it has not seen, and what mining costs.

    python tests/benchmarks/skills.py CHECKOUT...          hit rates, beside plain co-change
    python tests/benchmarks/skills.py --speed CHECKOUT...  `ledger mine` against `git log -p`
    python tests/benchmarks/skills.py --fit CHECKOUT...    new weights; needs numpy

Of the last 1,500 commits the first 90% are mined. Each file that those touched, in a later commit
of 2 to 30 files, is a trial: it is a hit if the top three hold another file of that commit.
"""

import argparse
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2]))  # It may be run by its path.

from ledger.codebase.git import Git
from ledger.projectors.cochange import WEIGHTS, CoChanges
from ledger.projectors.commits import past_of
from tests.analysis.skills.commits import read_commits
from tests.benchmarks.measuring import ms, process, ratio, run_ledger, share, table

COMMITS = 1_500
TOP = 3
BANDS = 5


def history(checkout):
    git = Git(checkout.resolve())
    shas = git.run("rev-list", "--no-merges", f"-{COMMITS}", "HEAD", "--").split()
    return list(read_commits(git, "repo", shas[::-1]))


def paths(commit):
    return [change.path for change in commit.changes]


def trials(mined, later):
    known = {path for commit in mined for path in paths(commit)}
    for files in map(paths, later):
        if 2 <= len(files) <= 30:
            yield from ((path, set(files) - {path}) for path in files if path in known)


def plain_counts(mined):
    counts = defaultdict(Counter)
    for files in map(paths, mined):
        if len(files) <= 30:
            for path in files:
                counts[path].update(other for other in files if other != path)
    return counts


def quality(checkouts):
    rows, rates, bands = [], [], defaultdict(list)
    for checkout in checkouts:
        commits = history(checkout)
        split = len(commits) * 9 // 10
        model, counts = CoChanges(past_of(commits[:split])), plain_counts(commits[:split])
        cases = list(trials(commits[:split], commits[split:]))
        answers = {path: model.companions(path)[:TOP] for path in {path for path, _ in cases}}
        plain = sum(
            any(p in rest for p, _ in counts[path].most_common(TOP)) for path, rest in cases
        )
        ours = sum(any(c.path in rest for c in answers[path]) for path, rest in cases)
        sure = [c.path in rest for path, rest in cases for c in answers[path] if c.is_sure()]
        for path, rest in cases:
            for companion in answers[path]:
                band = min(int(companion.confidence * BANDS), BANDS - 1)
                bands[band].append((companion.confidence, companion.path in rest))
        rates.append((plain / len(cases), ours / len(cases)))
        hits = share(plain, len(cases)), share(ours, len(cases))
        rows.append([checkout.name, len(cases), *hits, f"{sum(sure)} of {len(sure)}"])
    means = (share(sum(column), len(rates)) for column in zip(*rates, strict=True))
    header = ["Repo", "Trials", "Plain co-change", "`related`", "Right when sure"]
    table("Hit rates", header, [*rows, ["mean", "", *means, ""]])
    rows = [
        [len(band), *(share(sum(column), len(band)) for column in zip(*band, strict=True))]
        for _, band in sorted(bands.items())
    ]
    table("Calibration", ["Answers", "Mean confidence", "Right"], rows)


def fit(checkouts):
    """Logistic regression on several splits, all within the first 90%. Repos weigh the same."""
    import numpy as np

    rows, labels, masses = [], [], []
    for commits in map(history, checkouts):
        tenth, before = len(commits) // 10, len(rows)
        for split in range(4 * tenth, 9 * tenth, tenth):
            model = CoChanges(past_of(commits[:split]))
            for path, rest in trials(commits[:split], commits[split : split + tenth]):
                for other, features in model.features(path).items():
                    rows.append(features)
                    labels.append(other in rest)
                    masses.append(len(rest) ** -0.5)
        total = sum(masses[before:])
        masses[before:] = [mass / total for mass in masses[before:]]
    x, y, mass = np.array(rows, float), np.array(labels, float), np.array(masses)
    weights, ridge = np.zeros(len(WEIGHTS)), 2e-4 * np.diag([0] + [1] * (len(WEIGHTS) - 1))
    for _ in range(25):
        chance = 1 / (1 + np.exp(-x @ weights))
        slope = x.T @ (mass * (chance - y)) + ridge @ weights
        weights -= np.linalg.solve((x.T * mass * chance * (1 - chance)) @ x + ridge, slope)
    WEIGHTS.update(zip(WEIGHTS, weights.round(2).tolist(), strict=True))
    print(WEIGHTS)


def speed(checkouts):
    rows = []
    for checkout in checkouts:
        with tempfile.TemporaryDirectory() as home:
            run_ledger(home, "remember", "The views exist before the clock starts.", "--global")
            log = process(["git", "-C", checkout, "log", "-p", "--no-merges", f"-{COMMITS}"])
            first, again = (run_ledger(home, "mine", checkout) for _ in range(2))
        rows.append([checkout.name, ms(log), ms(first), ratio(first, log), ms(again)])
    table("Mining", ["Repo", "`git log -p` ms", "`mine` ms", "Ratio", "ms, nothing new"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="+", type=Path)
    parser.add_argument("--speed", action="store_true")
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    if arguments.fit:
        fit(arguments.checkouts)
    (speed if arguments.speed else quality)(arguments.checkouts)
