"""A small invented archive, and readers for it."""

import re
from datetime import UTC, datetime, timedelta

from ledger.pipeline.study.definition import define_study
from ledger.schemas.posts import PostRecorded

START = datetime(2024, 1, 1, tzinfo=UTC)
POSTS = [
    "I keep bees on the roof.",
    "My sister Ida helps with the honey.",
    "Gave the hives away today.",
    "Rowing is all I think about now.",
    "The river was flat at dawn.",
    "Won a rowing medal.",
]


def post(number, text, kind="tweet", **fields):
    fields = {"own": kind != "like", "time": START + timedelta(days=number)} | fields
    return PostRecorded("x", str(number), kind, text, key=f"x:{kind}:{number}", **fields)


def begin(ledger, texts=POSTS, batch_items=2, **options):
    """Records the posts, defines the default study, and returns the posts' ids."""
    ids = ledger.log.append([post(number, text) for number, text in enumerate(texts)])
    define_study(ledger, "default", batch_items=batch_items, **options)
    return ids


def add(text, *evidence, section="Who they are", **more):
    return {"op": "add", "section": section, "text": text, "evidence": list(evidence)} | more


def read(ledger, *edits, **fields):
    return ledger.study_submit({"batch": ledger.study_next().batch, "edits": edits} | fields)


def claims(ledger, name=None, **options):
    return [c.text for c in ledger.project("understanding", name=name, **options).data.claims]


def echo(request):
    """A model's reply that turns the first item into a claim."""
    items = request.messages[-1].content.partition("## Items\n")[2]
    id, text = re.match(r"\[(\S+)\].*?: (.*)", items).groups()
    edit = add(f"Said: {text[:50]}", {"id": id, "quote": text[:9]}, theme="Life")
    notes = dict.fromkeys(("assessment", "notes", "reflection", "next_focus"), text[:30])
    return notes | {"edits": [edit], "phase": "discovery", "confidence": 0.5}
