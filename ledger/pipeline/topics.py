"""Gathers episodes by what they are about, with no model.

Each thread of work is a vector of its words, weighted by TF-IDF. Taken oldest first, it joins the
topic that is most like it or opens one. Topics that stay small are then dissolved, and every
thread goes to the nearest of the rest.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath
from posixpath import basename

from msgspec import Struct

from ledger.pipeline.conversations import StepInput
from ledger.pipeline.groups import branch_words, keywords, month, own_branch, threads
from ledger.text.english import FILLER
from ledger.text.formats import one_line

MIN_CONVERSATIONS = 3
MIN_LIKENESS = 0.21
"""The cosine at which a thread joins a topic. Once the topics are known, `NEAR_ENOUGH` will do."""

NEAR_ENOUGH = 0.15
WORDS_PER_THREAD = 12
FILES_PER_EPISODE = 3
NAMES_SHOWN = 2
NAME_CHARS = 60
USUAL_NAME_WORDS = 3

_ROUTINE = """
    asked branch branches commit commits develop edited error errors feature feedback head improve
    main master merge result review start test tests trunk
"""
_NO_TOPIC = FILLER | frozenset(_ROUTINE.split())  # All work has these, whatever it is about.
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


class _Thread(Struct, frozen=True):
    episodes: list[StepInput]
    vector: dict[str, float]


def topics(episodes: list[StepInput]) -> list[str]:
    """The name of each episode's topic. Conversations on one branch stay together, and those
    that are like no other go by month."""
    work = _weighed(threads(episodes))
    drafts, kept = _Topics(), _Topics()
    for number, thread in enumerate(work):
        nearest = drafts.nearest(thread, MIN_LIKENESS)
        drafts.add(number if nearest is None else nearest, thread)
    for topic, members in drafts.members.items():
        for thread in members if _is_large(members) else ():
            kept.add(topic, thread)
    final = defaultdict(list)
    for thread in work:
        if (nearest := kept.nearest(thread, NEAR_ENOUGH)) is not None:
            final[nearest].append(thread)
    names: dict[str, str] = {}
    for members in filter(_is_large, final.values()):
        keys = [one.group_key for thread in members for one in thread.episodes]
        names |= dict.fromkeys(keys, _name(members))
    return [names.get(one.group_key) or f"One-offs, {month(one)}" for one in episodes]


def _is_large(members: list[_Thread]) -> bool:
    return sum(len(thread.episodes) for thread in members) >= MIN_CONVERSATIONS


class _Topics:
    """The sum of each topic's vectors, by word, so that a look-up meets only those that matter."""

    def __init__(self) -> None:
        self.members: dict[int, list[_Thread]] = defaultdict(list)
        self._weights: dict[str, dict[int, float]] = defaultdict(dict)
        self._squares: dict[int, float] = defaultdict(float)

    def add(self, topic: int, thread: _Thread) -> None:
        self.members[topic].append(thread)
        for word, weight in thread.vector.items():
            before = self._weights[word].get(topic, 0)
            self._weights[word][topic] = before + weight
            self._squares[topic] += (before + weight) ** 2 - before**2

    def nearest(self, thread: _Thread, least: float) -> int | None:
        products: dict[int, float] = defaultdict(float)
        for word, weight in thread.vector.items():
            for topic, its_weight in self._weights[word].items():
                products[topic] += weight * its_weight
        cosines = ((product / self._squares[t] ** 0.5, t) for t, product in products.items())
        cosine, nearest = max(cosines, default=(0, None))
        return nearest if cosine >= least else None


def _weighed(work: list[list[StepInput]]) -> list[_Thread]:
    """A word that only one conversation has could join it to no other."""
    said = [[word for one in thread for word in _words(one)] for thread in work]
    known = set().union(*said)
    counts = [
        Counter(word[:-1] if word[-1] == "s" and word[:-1] in known else word for word in words)
        for words in said
    ]
    spread = Counter(word for own in counts for word in own)
    rarity = {word: math.log(1 + len(work) / count) for word, count in spread.items()}
    weighed = []
    for episodes, own in zip(work, counts, strict=True):
        shared = [word for word in own if spread[word] > 1 or len(episodes) > 1]
        weighed.append(_Thread(episodes, _unit((own[w] * rarity[w], w) for w in shared)))
    return weighed


def _words(episode: StepInput) -> list[str]:
    """Those of its text and main files, and twice those of its title and branch."""
    files = " ".join(PurePosixPath(file.path).stem for file in episode.files[:FILES_PER_EPISODE])
    title, names, text = (keywords(_HUMP.sub(" ", t)) for t in (episode.title, files, episode.text))
    telling = [*title, *branch_words(episode)]
    return [word for word in (*text, *names, *telling, *telling) if word not in _NO_TOPIC]


def _unit(weighted: Iterable[tuple[float, str]]) -> dict[str, float]:
    heaviest = sorted(weighted, reverse=True)[:WORDS_PER_THREAD]
    length = math.hypot(*(weight for weight, _ in heaviest))
    return {word: weight / length for weight, word in heaviest}


def _name(members: list[_Thread]) -> str:
    """What people called the threads that are most like the whole: by branch, or else by title."""
    whole: dict[str, float] = defaultdict(float)
    for thread in members:
        for word, weight in thread.vector.items():
            whole[word] += weight

    def aptness(name: str) -> tuple[float, str]:
        words = {word.removesuffix("s") for word in keywords(name)}
        weight = sum(max(whole.get(word, 0), whole.get(f"{word}s", 0)) for word in words)
        return -weight / math.sqrt(max(len(name.split()), USUAL_NAME_WORDS)), name

    episodes = [one for thread in members for one in thread.episodes]
    names = set(filter(None, map(_branch_phrase, episodes)))
    names = names or {one_line(one.title, NAME_CHARS) for one in episodes}
    best = sorted(names, key=aptness)[:NAMES_SHOWN]
    return "; ".join(name[:1].upper() + name[1:] for name in best if name)


def _branch_phrase(episode: StepInput) -> str:
    """Without its owner or kind before a slash, and without a ticket's number."""
    name = re.sub(r"^(?:[A-Za-z]+-)?\d+\b", "", basename(own_branch(episode) or ""))
    return " ".join(re.findall(r"[^\W_]+", name)) if keywords(name) else ""
