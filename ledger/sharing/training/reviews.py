"""Preference pairs from reviews: facts that a person reworded or rejected."""

from collections.abc import Iterator

from ledger.projectors.engine.reader import Reading
from ledger.sharing.training.examples import Example, message

NOTHING = "Nothing here is worth remembering."
_FROM_QUOTES = "State what is worth remembering from these excerpts of a session, if anything."
_FROM_NOTE = "Give this note in the words in which it should be remembered."

# A fact whose own wording has moved on since the edit no longer shows what the person turned down.
_REVIEWED = """
    SELECT fact.text, proposed, verdict, fact.repo, decided, stated.session, stated.events,
           [cited.quote FOR cited IN stated.evidence IF cited.quote <> ''] AS quotes, decision
    FROM facts AS fact
    JOIN (
        SELECT fact AS id, text AS proposed,
               arg_min(struct_pack(session, evidence, events := [id]), (clock, writer, seq))
                   AS stated
        FROM sightings GROUP BY fact, text
    ) USING (id, proposed)
    JOIN (
        SELECT item, arg_max(id, (clock, writer, seq)) AS decision FROM live.item_decided
        GROUP BY item
    ) ON list_contains(aliases, item)
    WHERE ($repo IS NULL OR fact.repo = $repo)
      AND (verdict = 'rejected' OR status = 'active' AND fact.text <> proposed
           AND rewording IS NULL)
    ORDER BY decided, fact.id, decision
"""


def examples(reading: Reading, repo: str | None) -> Iterator[Example]:
    for row in reading.rows(_REVIEWED, repo=repo):
        is_rejected = row["verdict"] == "rejected"
        if is_rejected and not row["quotes"]:
            continue
        task = [_FROM_QUOTES, *row["quotes"]] if row["quotes"] else [_FROM_NOTE, row["proposed"]]
        yield Example(
            prompt=[message("user", "\n\n".join(task))],
            chosen=NOTHING if is_rejected else row["text"],
            rejected=row["proposed"],
            signal="rejection" if is_rejected else "edit",
            events=[*row["events"], row["decision"]],
            source="review",
            repo=row["repo"],
            session=row["session"] or "",
            time=row["decided"],
        )
