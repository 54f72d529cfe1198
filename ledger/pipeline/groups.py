"""What episodes are gathered by: their month, their thread of work and their words."""

import re
from collections import defaultdict
from collections.abc import Iterable
from posixpath import basename

from ledger.pipeline.conversations import StepInput
from ledger.text.english import STOP_WORDS

UNDATED = "undated"

_SHARED_BRANCHES = ("HEAD", "main", "master", "trunk", "develop", "dev")
_URL = re.compile(r"\b\w+://\S+")
_WORD = re.compile(r"[^\W\d_]{4,}")
_EVERYDAY = """
    added adding better change changes check code could current currently doing done file
    files find fixed following going good help implement issue know let like look looking looks make
    need needs please really right run seems show something still sure take tell thing things think
    update used using want work working works write
"""
_NO_TOPIC = STOP_WORDS | frozenset(_EVERYDAY.split())


def month(episode: StepInput) -> str:
    """When it began, which stays put as a conversation goes on."""
    return f"{episode.started:%Y-%m}" if episode.started else UNDATED


def threads(episodes: Iterable[StepInput]) -> list[list[StepInput]]:
    """The conversations on a branch of its own are one thread of work. Any other is one alone."""
    found = defaultdict(list)
    for one in episodes:
        found[own_branch(one) or one.group_key].append(one)
    return list(found.values())


def own_branch(episode: StepInput) -> str | None:
    return None if episode.branch in _SHARED_BRANCHES else episode.branch


def branch_words(episode: StepInput) -> set[str]:
    """What comes before a slash is usually a person's name, or a kind such as `fix`."""
    return keywords(basename(own_branch(episode) or ""))


def keywords(text: str) -> set[str]:
    return set(_WORD.findall(_URL.sub("", text).lower())) - _NO_TOPIC
