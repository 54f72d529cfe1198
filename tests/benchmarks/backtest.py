"""Replays histories in time order, to see what recall would have said with only the past known.

    python -m tests.benchmarks.backtest FOLDER...

Each folder is one repo's history. Facts come from the shipped rules, run on each conversation as
far as it had got, and notes from the shipped index and matching, on the occasions that hooks ask.

A failure is *repeated* if an earlier call made the same mistake (see `backtest_labels`), and had
returned before this one was made. It was *warned of* if its conversation had by then been given a
note that was learned from that same mistake. It was *briefed* if such a fact was active when its
conversation began.
"""

import re
import sys
from collections import Counter, defaultdict
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from msgspec.structs import replace

from ledger.memory.harvest.call_sequence import FIX_WINDOW_CALLS, CallSequence
from ledger.memory.harvest.rules import harvest
from ledger.memory.recall.matches import fitting
from ledger.memory.recall.notes import MAX_NOTES
from ledger.projectors.engine.lookups import Lookups
from ledger.projectors.recall import RecallIndex
from ledger.projectors.recall_triggers import Recallable, build
from ledger.schemas.conversations import ToolCalled
from ledger.sources.inputs import find_inputs
from ledger.sources.records import Conversation
from ledger.sources.registry import UnknownFormatError, read
from tests.benchmarks.backtest_labels import label

MOMENT = timedelta(microseconds=1)


def conversations(folder):
    for input in find_inputs([folder]):
        with suppress(UnknownFormatError):
            for record in read(input):
                if isinstance(record, Conversation):
                    turns = [turn for turn in record.turns if turn.time]
                    yield Conversation(replace(record.session, repo="repo"), turns)


def ended(turn):
    return turn.time + timedelta(milliseconds=getattr(turn, "duration_ms", 0) or 0) + MOMENT


def sightings(conversation, *, each_call):
    """Each sighting, and when it became known: after its call, or else when the user next spoke."""
    turns = conversation.turns
    stops = {len(turns)}
    stops |= {at + 1 for at, turn in enumerate(turns) if getattr(turn, "role", "") == "user"}
    if each_call:  # Rules learn nothing with a cue except in the calls that follow a failure.
        trail = CallSequence(conversation)
        failures = [*trail.shell_failures(), *(c for c in trail.calls if c.turn.outcome != "ok")]
        near = {id(c.turn) for f in failures for c in [f, *f.following(FIX_WINDOW_CALLS)]}
        stops |= {at + 1 for at, turn in enumerate(turns) if id(turn) in near}
    known = {}
    for stop in sorted(stops - {0}):
        for fact in harvest(Conversation(conversation.session, turns[:stop])):
            if fact.by != "project-command" and fact.revision > known.get(fact.key, -1):
                known[fact.key] = fact.revision
                yield max(map(ended, turns[:stop])), conversation.session, fact


class Memory:
    """The facts so far, with the status that the `facts` view gives them."""

    def __init__(self, labels, drafts):
        self.labels, self.drafts = labels, drafts
        self.facts, self.index = {}, RecallIndex(Lookups())
        self.witnesses, self.taught_by = defaultdict(dict), defaultdict(set)

    def learn(self, session, fact):
        id = f"{fact.agent} {fact.subject}"
        first = fact.evidence[0].ref
        self.witnesses[id][session.parent or session.session] = first
        self.taught_by[id].add(self.labels.get(first))
        is_active = fact.origin == "instruction" or len(set(self.witnesses[id].values())) > 1
        if (
            is_active or (self.drafts and not fact.subject.startswith("said:"))
        ) and fact.category != "question":
            status = "active" if is_active else "draft"
            self.facts[id] = Recallable(
                id, fact.text, status, fact.origin, None, fact.agent, fact.cues, rank=not is_active
            )
            self.index.lookups.replace(build(list(self.facts.values()), {}))

    def notes(self, on, text, agent, had):
        found = dict.fromkeys(trigger.fact for trigger in fitting(self.index, on, text, agent))
        new = [fact for fact in found if fact not in had][:MAX_NOTES]
        had.update(new)
        return new

    def teaches(self, facts, mistake):
        return any(mistake in self.taught_by[fact] for fact in facts)

    def active(self):
        return [fact.id for fact in self.facts.values() if fact.status == "active"]


def replay(history, learned, *, drafts):
    """The counts, and the kinds of the repeated failures that nothing warned of."""
    once = {turn.key: (turn, c.session) for c in reversed(history) for turn in c.turns}
    calls = [pair for pair in once.values() if isinstance(pair[0], ToolCalled)]
    labels = {call.key: label(call) for call, _ in calls if call.outcome in ("ok", "failed")}
    memory, pending = Memory(labels, drafts), sorted(learned, key=lambda one: one[0], reverse=True)
    had, briefs, first_made = defaultdict(set), {}, {}
    counts, missed = Counter(), Counter()
    for call, session in sorted(calls, key=lambda pair: pair[0].time):
        while pending and pending[-1][0] <= call.time:
            memory.learn(*pending.pop()[1:])
        if session.session not in briefs:
            briefs[session.session] = memory.active()
        told, notes = had[session.session], []
        if call.action in ("run", "edit", "read", "search"):
            on = "command" if call.action == "run" else "path"
            searched = re.findall(r'"path": ?"([^"]*)', call.input) or [""]
            text = searched[0] if call.action == "search" else call.target
            notes += memory.notes(on, text, session.source, told)
        if call.outcome == "failed":
            mistake = labels[call.key]
            if mistake and first_made.setdefault(mistake, ended(call)) <= call.time:
                warned = memory.teaches(told, mistake)
                briefed = memory.teaches(briefs[session.session], mistake)
                counts.update(repeated=1, warned=int(warned), either=int(warned or briefed))
                missed[mistake[0]] += not warned
            notes += memory.notes("error", call.output, session.source, told)
        counts.update(calls=1, noted=int(bool(notes)))
    return counts, +missed


def share(part, whole):
    return f"{part}/{whole} ({part / whole:.1%})" if whole else "0/0"


def report(name, counts, missed):
    kinds = ", ".join(f"{count} {kind}" for kind, count in missed.most_common())
    print(
        f"  {name:24} warned {share(counts['warned'], counts['repeated']):17}"
        f" or briefed {share(counts['either'], counts['repeated']):17}"
        f" calls with a note {share(counts['noted'], counts['calls'])}"
        f"\n{'':27}missed: {kinds or 'none'}"
    )


def main(arguments):
    folders = [Path(argument) for argument in arguments]
    totals = defaultdict(lambda: (Counter(), Counter()))
    for folder in folders:
        print(folder.name)
        history = list(conversations(folder))
        for when, each_call in (("each call", True), ("each turn", False)):
            learned = [one for c in history for one in sightings(c, each_call=each_call)]
            for which, drafts in (("with drafts", True), ("active only", False)):
                name = f"{which}, {when}"
                results = replay(history, learned, drafts=drafts)
                report(name, *results)
                for total, result in zip(totals[name], results, strict=True):
                    total.update(result)
    if len(folders) > 1:
        print("all")
        for name, results in totals.items():
            report(name, *results)


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
