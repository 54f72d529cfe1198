from dataclasses import replace

import pytest

from ledger.models.protocol import Decoding
from ledger.pipeline.builtin import EPISODES
from ledger.pipeline.conversations import StepInput
from ledger.pipeline.keys import artifact_key, recipe_of, why_rebuilt
from tests.pipeline.history import model

A, B = (StepInput(ref=ref, fingerprint="1", group_key=ref) for ref in "ab")
BASE = {
    "step": EPISODES,
    "builder": EPISODES.build,
    "prompt": "Summarise.",
    "model": model(),
    "repo": "shop",
    "group": "2026-03",
    "inputs": [A, B],
}


def key(**changes):
    parts = BASE | changes
    shared = recipe_of(parts["step"], parts["builder"], parts["prompt"], parts["model"])
    return artifact_key(parts["step"].name, parts["repo"], parts["group"], shared, parts["inputs"])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"step": replace(EPISODES, name="other")}, None),
        ({"repo": "blog"}, None),
        ({"group": "2026-04"}, None),
        ({"step": replace(EPISODES, version=2)}, "code changed"),
        ({"builder": EPISODES.extract}, "code changed"),
        ({"prompt": "Summarise!"}, "prompt changed"),
        ({"model": model(identity="scripted+adapter")}, "model changed"),
        ({"model": None}, "model changed"),
        ({"model": model(decoding=Decoding(temperature=0.7))}, "decoding changed"),
        ({"model": model(decoding=Decoding(seed=1))}, "decoding changed"),
        ({"model": model(context_tokens=2048)}, "decoding changed"),
        ({"step": replace(EPISODES, max_tokens=99)}, "settings changed"),
        ({"step": replace(EPISODES, settings={"tone": "dry"})}, "settings changed"),
        ({"inputs": [B, A]}, "inputs changed"),
        ({"inputs": [A]}, "inputs changed"),
        ({"inputs": [A, StepInput(ref="b", fingerprint="2", group_key="b")]}, "inputs changed"),
    ],
)
def test_each_part_changes_the_key(change, reason):
    (before, old), (after, new) = key(), key(**change)
    assert before != after
    assert reason is None or why_rebuilt(old, new) == reason


def test_how_fast_a_model_runs_does_not():
    assert key(model=model(parallelism=8)) == key()
