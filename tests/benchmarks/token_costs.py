"""Fits the table in `ledger/text/tokens.py`, and prints it. It needs `scipy`.

    python -m tests.benchmarks.token_costs SAMPLES.jsonl

A sample is `{"text": ..., "tokens": ..., "weight": ...}`: about 1,500 characters, the highest count
of the tokenizers to cover, and how much an estimate that is too high matters for it.
"""

import json
import sys
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_matrix

from ledger.text.tokens import KINDS, PARTS_PER_TOKEN, kinds_of

MARGIN = 1.07
SHORTFALL_PENALTY = 3_000
CAUTION = 0.001
"""How hard each cost is drawn to its prior, which is what a pair in no sample gets."""

SIZE = len(KINDS)
DIGIT, SPACE, LATER, OTHER = map(list(KINDS).index, ("digit", "space", "later", "other"))
LETTERS = slice(DIGIT)


def pairs_per_token(sample):
    kinds = np.frombuffer(kinds_of("\n" + sample["text"]), np.uint8).astype(int)
    return np.bincount(kinds[:-1] * SIZE + kinds[1:], minlength=SIZE**2) / sample["tokens"]


def fit(samples):
    pairs = csr_matrix([pairs_per_token(sample) for sample in samples])
    weights = np.array([sample["weight"] for sample in samples])
    usual = pairs.T @ weights / weights.sum()
    prior, least = np.ones((SIZE, SIZE)), np.zeros((SIZE, SIZE))
    prior[LETTERS, LETTERS] = least[SPACE, LETTERS] = 0.5
    # A vocabulary may spell out digits, and any script that it does not know.
    least[:, DIGIT] = least[:, OTHER] = least[OTHER, :] = least[LATER, LATER] = 1

    def loss_and_slope(costs):
        short, drift = np.maximum(MARGIN - pairs @ costs, 0), costs - prior.ravel()
        penalty = SHORTFALL_PENALTY / len(samples)
        loss = usual @ costs + penalty * short @ short + CAUTION * drift @ drift
        return loss, usual - 2 * penalty * (pairs.T @ short) + 2 * CAUTION * drift

    bounds = [(low, 0xF / PARTS_PER_TOKEN) for low in least.ravel()]
    found = minimize(loss_and_slope, prior.ravel(), jac=True, bounds=bounds)
    return np.rint(found.x * PARTS_PER_TOKEN).astype(int).reshape(SIZE, SIZE)


if __name__ == "__main__":
    lines = Path(sys.argv[1]).read_bytes().splitlines()
    for name, row in zip(KINDS, fit(list(map(json.loads, lines))), strict=True):
        print(f"{name:>12} {''.join(f'{cost:x}' for cost in row)}")
