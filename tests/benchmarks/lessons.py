"""Scores the lessons that are served, against an answer key and on a history's own prompts.

    python -m tests.benchmarks.lessons HISTORY [KEY] [--sample N] [--served FILE] [--notes FILE]

HISTORY is one repo's transcripts. KEY is JSON Lines, written by a reader who has not seen the
rules. An entry has a `kind`, a `quote`, a `later_prompt`, and `answer_words`: lists of
alternatives, of which a text that states the lesson holds one each.

The history is imported into a new home, and each later prompt opens a conversation there. A lesson
is *served* if one note holds its answer words. An entry of the kind `reversed` is *served as
current* if a note repeats a run of its quote, and does not say that it was taken back.

The replay puts each typed prompt to an index of what had been said when its conversation began.
"""

import argparse
import json
import random
import re
import tempfile
from functools import cache
from pathlib import Path

from ledger import Ledger
from ledger.memory.lessons.sightings import learn
from ledger.memory.recall.lessons import OPENING, UNDER_WAY, for_prompt, names_a_subject
from ledger.memory.recall.notes import MAX_BYTES, Note, within
from ledger.projectors.recall import LessonIndex
from ledger.projectors.recall_lessons import TAKEN_BACK, ServableLesson, build
from ledger.sources.records import Conversation
from tests.benchmarks.backtest import conversations

REPO = "repo"
RUN_WORDS = 6


def states(entry, text):
    return all(any(word in text.lower() for word in words) for words in entry["answer_words"])


def runs(text):
    words = re.findall(r"\w+", text.lower())
    return set(zip(*(words[start:] for start in range(RUN_WORDS)), strict=False))


def is_current(entry, note):
    return not note.startswith(TAKEN_BACK) and bool(runs(entry["quote"]) & runs(note))


def score(history, key, served_file):
    entries = [json.loads(line) for line in key.read_text().splitlines() if line.strip()]
    with tempfile.TemporaryDirectory() as home:
        ledger = Ledger(home)
        ledger.ingest(history, repo=REPO)
        learned = [row["text"] for row in ledger.sql("SELECT text FROM facts WHERE lesson NOTNULL")]
        for number, entry in enumerate(entries):
            asked = {"on": "prompt", "text": entry["later_prompt"], "repo": REPO}
            entry["notes"] = [note.text for note in ledger.recall(session=f"{number}", **asked)]
    held = [entry for entry in entries if entry["kind"] != "reversed"]
    dropped = [entry for entry in entries if entry["kind"] == "reversed"]
    print(f"{len(learned):,} lessons learned")
    for name, group, test in (
        ("answer words in some lesson", held, lambda e: any(states(e, text) for text in learned)),
        ("given any note", held, lambda e: e["notes"]),
        ("served", held, lambda e: any(states(e, note) for note in e["notes"])),
        ("served, over all its notes", held, lambda e: states(e, " ".join(e["notes"]))),
        (
            "reversed, served as current",
            dropped,
            lambda e: any(is_current(e, n) for n in e["notes"]),
        ),
    ):
        print(f"{name}: {sum(bool(test(entry)) for entry in group)} of {len(group)}")
    if served_file:
        served_file.write_text("".join(json.dumps(entry) + "\n" for entry in entries))


def servable(facts):
    by_subject = {fact.subject: fact for fact in facts}
    in_order = sorted(by_subject.items(), key=lambda pair: (pair[1].time, pair[0]))
    for number, (subject, fact) in enumerate(in_order):
        lesson, heir = fact.lesson, by_subject.get(fact.lesson.successor)
        status = "superseded" if lesson.reversal else "noted"
        yield ServableLesson(
            *(subject.removeprefix("lesson:"), fact.text, status, REPO, None, fact.session),
            *(fact.weight, fact.time, lesson),
            last_word=heir.text if heir and not heir.lesson.reversal else lesson.reversal,
            number=number,
        )


def index_of(facts):
    return LessonIndex(build(list(servable(facts))), REPO)


def pasts(history):
    """Each conversation's id and typed prompts, and the lessons known when it began."""
    talks = [talk for talk in conversations(history) if talk.turns]

    @cache
    def lessons_of(number, length):
        so_far = Conversation(talks[number].session, talks[number].turns[:length])
        return [fact for fact in learn(so_far) if fact.lesson]

    for talk in sorted(talks, key=lambda talk: talk.turns[0].time):
        prompts = [
            t.text for t in talk.turns if getattr(t, "role", "") == "user" and not t.scripted
        ]
        if not prompts:
            continue
        lengths = (sum(turn.time < talk.turns[0].time for turn in other.turns) for other in talks)
        known = [fact for pair in enumerate(lengths) for fact in lessons_of(*pair)]
        yield talk.session.session, prompts, known


def replay(history):
    """Each typed prompt with its notes."""
    for session, prompts, known in pasts(history):
        index, had, bar = index_of(known), set(), OPENING
        for prompt in prompts:
            found = []
            if names_a_subject(prompt):
                found, bar = for_prompt(index, prompt, session, bar), UNDER_WAY
            notes = within(MAX_BYTES, [Note(lesson.id, lesson.note) for lesson in found])
            yield session, prompt, [note for note in notes if note.id not in had]
            had.update(note.id for note in notes)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("history", type=Path)
    parser.add_argument("key", type=Path, nargs="?")
    parser.add_argument("--sample", type=int, default=20, help="replayed prompts to print; 0: none")
    parser.add_argument("--served", type=Path, help="write the key here, with each entry's notes")
    parser.add_argument("--notes", type=Path, help="write the replay's notes here, for labelling")
    options = parser.parse_args()
    if options.key:
        score(options.history, options.key, options.served)
    replayed = list(replay(options.history))
    noted = [moment for moment in replayed if moment[2]]
    print(f"replayed prompts with notes: {len(noted)} of {len(replayed)}")
    for _, prompt, notes in random.Random(0).sample(noted, min(options.sample, len(noted))):
        print(f"\n> {' '.join(prompt.split())[:400]}", *(note.text for note in notes), sep="\n")
    if options.notes:
        rows = (
            {"session": session, "prompt": prompt, "id": note.id, "note": note.text}
            for session, prompt, notes in noted
            for note in notes
        )
        options.notes.write_text("".join(json.dumps(row) + "\n" for row in rows))


if __name__ == "__main__":
    main()
