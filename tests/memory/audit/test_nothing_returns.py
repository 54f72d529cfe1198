"""Nothing undone or erased returns, in any order of hooks, imports, undoing, erasure and sync."""

import json
import re
from datetime import UTC, datetime, timedelta
from itertools import count
from random import Random

import pytest

from ledger.store import backlog
from tests.sharing.sync.machines import machine
from tests.transcripts import Transcript

SEEDS = (0, 2)
STEPS = 24
WORD = re.compile(r"zebra[a-z]{2}x")
"""Each prompt holds a word of its own."""


class Machine:
    def __init__(self, folder, git):
        self.ledger = machine(folder / "home")
        self.history, self.checkout = folder / "history", folder.resolve() / "shop"
        self.history.mkdir(parents=True)
        git(self.checkout, "init")
        git(self.checkout, "remote", "add", "origin", "https://example.com/acme/shop.git")
        self.ledger.append("The first event.")
        self.ledger.apply(self.checkout, target="codex")
        self.marks = []
        self.news = News()

    def in_views(self):
        texts = "SELECT text FROM messages UNION ALL SELECT text FROM facts"
        return words_in(self.ledger.sql(texts))

    def shown(self, words):
        """Those of the words that a reader can come across."""
        hits = self.ledger.search(" ".join(words), limit=100) if words else ""
        brief = self.ledger.brief(repo=self.checkout)
        found = words_in([hits, brief, (self.checkout / "AGENTS.md").read_text()])
        return (found | self.in_views()) & words


class News:
    """What has reached a machine or the remote: the words erased, and each one's latest switch."""

    def __init__(self):
        self.erased = set()
        self.switches = {}

    @property
    def undone(self):
        return {word for word, (_, is_off) in self.switches.items() if is_off}

    def hear(self, other):
        self.erased |= other.erased
        for word, switch in other.switches.items():
            self.switches[word] = max(switch, self.switches.get(word, switch))


def words_in(value):
    return set(WORD.findall(str(value)))


def stored_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {word for path in files for word in words_in(path.read_bytes().decode("latin-1"))}


class World:
    def __init__(self, folder, git, seed):
        self.random, self.remote, self.remote_news = Random(seed), folder / "remote", News()
        self.machines = [Machine(folder / name, git) for name in "ab"]
        self.talks = {each: [] for each in self.machines}
        self.words = (f"zebra{a}{b}x" for a in "bcdfg" for b in "bcdfghjklm")
        self.turns = count()
        self.story = []

    def step(self):
        weights = {
            self.prompt: 7, self.stop: 3, self.watch: 2, self.ingest: 1, self.mark: 2,
            self.rollback: 2, self.revert: 2, self.erase: 3, self.sync: 5,
        }  # fmt: skip
        [action] = self.random.choices([*weights], [*weights.values()])
        self.do(action, self.random.choice(self.machines))

    def do(self, action, at):
        self.story.append(f"{at.history.parent.name}: {action.__name__}")
        detail = action(at)
        self.story[-1] += f" {detail or ''}"
        story = "\n".join(self.story)
        assert not at.shown(at.news.undone | at.news.erased), story
        assert not stored_in(at.ledger.home.root) & at.news.erased, story
        assert not stored_in(self.remote) & self.remote_news.erased, story

    def prompt(self, at):
        talks, word = self.talks[at], next(self.words)
        if not talks or self.random.random() < 0.3:
            talks.append(Transcript(f"{next(self.turns):08}", cwd=str(at.checkout)))
        talk = self.random.choice(talks)
        text = f"From now on, always run the {word} check in this repo."
        talk.time = datetime.now(UTC) - timedelta(seconds=20)
        talk.user(text).save(at.history)
        if is_hooked := self.random.random() < 0.7:
            self.hook(at, talk, "UserPromptSubmit", prompt=text)
        return talk.session, word, is_hooked

    def stop(self, at):
        for talk in self.talks[at][-1:]:
            self.hook(at, talk, "Stop")
        assert not at.ledger.catch_up().failures

    def watch(self, at):
        assert not at.ledger.catch_up(at.history).failures

    def ingest(self, at):
        """A person's import may restore what was undone, from any machine's transcripts."""
        source = self.random.choice(self.machines)
        if self.talks[source]:
            at.ledger.ingest(source.history)
            self.switch(at, stored_in(source.history) & at.in_views(), is_off=False)
        return source.history.parent.name

    def mark(self, at):
        at.marks.append(at.ledger.log.frontier())

    def rollback(self, at):
        return at.marks and self.undo(at, at.ledger.rollback, self.random.choice(at.marks))

    def revert(self, at):
        view = self.random.choice(["sessions", "messages"])
        return [(view, self.undo(at, at.ledger.revert, id)) for id in self.any_of(at, view)]

    def erase(self, at):
        before = at.in_views()
        how = self.random.choice(["sessions", "messages", "facts", "word", "word", "repo"])
        if how == "word" and before:
            at.ledger.erase(matching=self.random.choice(sorted(before)))
        elif how == "repo" and before:
            at.ledger.erase(repo=at.checkout)
        elif before:
            for id in self.any_of(at, how):
                at.ledger.erase(id)
        at.news.erased |= (gone := before - at.in_views())
        return how, gone

    def sync(self, at):
        assert not at.ledger.sync(self.remote, key_file=f"{self.remote}.key").refused
        at.news.hear(self.remote_news)
        self.remote_news.hear(at.news)

    def undo(self, at, operation, target):
        before = at.in_views()
        operation(target)
        after = at.in_views()
        self.switch(at, before - after, is_off=True)
        self.switch(at, after - before, is_off=False)
        return "off", before - after, "on", after - before

    def switch(self, at, words, is_off):
        at.news.switches |= dict.fromkeys(words, (next(self.turns), is_off))

    def any_of(self, at, view):
        order = "id" if view == "sessions" else "text"
        ids = [row["id"] for row in at.ledger.sql(f"SELECT id FROM {view} ORDER BY {order}")]
        return self.random.sample(ids, min(1, len(ids)))

    def hook(self, at, talk, event, **fields):
        payload = {"session_id": talk.session, "cwd": str(at.checkout), "hook_event_name": event}
        payload |= {"transcript_path": str(at.history / f"{talk.session}.jsonl"), **fields}
        assert not at.ledger.answer_hook("claude-code", json.dumps(payload).encode()).failures


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_undone_or_erased_returns(seed, tmp_path, git, monkeypatch):
    monkeypatch.setattr(backlog, "start_worker", lambda home: None)
    world = World(tmp_path, git, seed)
    first, second = world.machines
    for each in world.machines:
        for action in (world.prompt, world.mark, world.prompt, world.watch):
            world.do(action, each)
    for _ in range(STEPS):
        world.step()
    for each in (first, second, first, second):
        world.do(world.watch, each)
        world.do(world.sync, each)
    world.do(world.sync, first)
    assert first.news.erased or first.news.undone
    assert first.in_views() == second.in_views()
    assert first.ledger.verify().whole and second.ledger.verify().whole
