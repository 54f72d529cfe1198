"""Each repo's latest sessions in a few words, for the brief."""

import re
from datetime import datetime
from typing import TYPE_CHECKING, Any

from ledger.projectors.paths import is_in_repo
from ledger.projectors.progress import prose, signs
from ledger.projectors.progress.exchanges import MIN_TOPIC_WORDS, Exchange, is_telling, plan_in
from ledger.projectors.progress.state import Progress
from ledger.projectors.progress.turns import read_turns
from ledger.projectors.progress.wording import NO_FINAL_REPLY, call_text, request_text
from ledger.schemas.conversations import MessageRecorded
from ledger.sources.records import Turn
from ledger.text.markdown import plan_title

if TYPE_CHECKING:
    from ledger.projectors.engine.reader import Reading

LAST_TURNS = 100
TOPIC_CHARS = 140
TOPIC_REQUESTS = 3  # Later ones follow up on what the reader has not seen.
LATER_REQUEST_CHARS = 100
MIN_SHARED_TERMS = 2
OUTCOME_CHARS = 240
OPEN_END_CHARS = 200
MAX_OPEN_ENDS = 3
MAX_FILES = 3
MAX_LEAD_INS = 2

_HOME_PATH = r"~[/\\](?:[^\s/\\]+[/\\])*"


def endings(
    reading: "Reading", rows: list[dict[str, Any]], until: datetime | None
) -> dict[str, dict[str, Any]]:
    """The fields of `RecentWork` that rows of `brief_work` lack, by each row's `version`."""
    roots = {row["id"]: row["root"] for row in rows}
    turns = read_turns(reading, roots, last=LAST_TURNS, until=until)
    return {row["version"]: described(row["title"], turns[row["id"]]) for row in rows}


def described(title: str | None, turns: list[Turn]) -> dict[str, Any]:
    progress = Progress(turns)
    edits = (edit.target for each in reversed(progress.exchanges) for edit in reversed(each.edits))
    # Not with what the command printed, which anyone may have written.
    failed = [f"Failed when last run: {call_text(call)}" for call in progress.failed_calls]
    typed = {each.key for each in progress.requests if each.role == "user" and not each.scripted}
    cut = progress.unfinished
    is_news = cut and cut.ref in typed and len(progress.requests) > 1 and is_telling(cut.text)
    ends = [f"Cut off while working on: {cut.text}"] if cut and is_news else []
    ends += [*(each.text for each in progress.next_steps), *failed]
    ends += [each.text for each in progress.open_ends]
    harmless = (_harmless(prose.shortened(text, OPEN_END_CHARS)) for text in dict.fromkeys(ends))
    first = _first_request(turns)
    topic = prose.shortened(re.sub(_HOME_PATH, "…/", title or first), TOPIC_CHARS)
    outcome = _harmless(_whole_sentences(progress.result(2 * OUTCOME_CHARS)))
    # An outcome that is on another subject must not pass for the answer to the topic.
    has_moved_on = outcome and len(prose.terms(topic) & prose.terms(outcome)) < MIN_SHARED_TERMS
    return {
        "topic": topic,
        "later_request": _later_request(progress.outcome[0], first) if has_moved_on else "",
        "outcome": outcome,
        "open_ends": list(filter(None, harmless))[:MAX_OPEN_ENDS],
        "edited": list(filter(is_in_repo, dict.fromkeys(edits)))[:MAX_FILES],
    }


def _first_request(turns: list[Turn]) -> str:
    asked = [t for t in turns if isinstance(t, MessageRecorded) and t.role in ("user", "delegator")]
    return _first_telling([each for each in asked if not each.scripted][:TOPIC_REQUESTS])


def _later_request(exchange: Exchange, first: str) -> str:
    """What it answered, unless that is the `first` request again. A "yes" leads one back."""
    asked = [*(exchange.previous.requests if exchange.previous else ()), *exchange.requests]
    last = _first_telling([each for each in reversed(asked) if not each.scripted])
    if last == first or prose.repeats(last, [prose.terms(first)]):
        return ""
    return prose.shortened(_harmless(last), LATER_REQUEST_CHARS)


def _first_telling(requests: list[MessageRecorded]) -> str:
    """The first that says something: "go on" tells a newcomer nothing."""
    for request in requests:
        if plan := plan_in(request):
            title = plan_title(plan)
            return _harmless(f"Plan: {title}" if title else request_text(request, TOPIC_CHARS))
        if request.role == "user" and is_telling(opening := _opening(request.text)):
            return opening
    return ""


def _opening(request: str) -> str:
    """Up to the first paragraph that can stand alone. What follows is often pasted."""
    kept = ""
    for paragraph in re.split(r"\n\s*\n", request[: TOPIC_CHARS * 3]):
        kept = f"{kept} {paragraph}".strip()
        if len(kept.split()) >= MIN_TOPIC_WORDS and not kept.endswith(":"):
            break
    return kept


def _whole_sentences(outcome: str) -> str:
    """How it opens, as far as that can be read alone. A reply to an unseen question cannot."""
    kept = ""
    for sentence in prose.sentences(outcome.replace(f" {prose.GAP}", "")):
        is_broken = sentence.endswith((":", "…")) or sentence.startswith("Last said:")
        # Lead-ins pile up where the listings that they led to were taken out.
        is_broken = is_broken or len(re.findall(r"[a-z]: [A-Z]", sentence)) > MAX_LEAD_INS
        if is_broken or len(kept) + len(sentence) > OUTCOME_CHARS:
            break
        kept = f"{kept} {sentence}".strip()
    return "" if kept == NO_FINAL_REPLY or signs.depends_on_context(kept) else kept


def _harmless(said: str) -> str:
    """Without orders, which the agent may have picked up from a page: a brief is given unasked."""
    kept = (each for each in prose.sentences(said) if not signs.gives_order(each))
    return re.sub(_HOME_PATH, "…/", " ".join(kept))
