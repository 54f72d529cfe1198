"""Claude Code transcripts: `<project>/<session>.jsonl`, and those of its subagents."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder, encode
from msgspec.structs import replace

from ledger.schemas.conversations import SUMMARY, TokensUsed
from ledger.sources import keys
from ledger.sources.bookmarks import Bookmark, LineStream
from ledger.sources.claude_code import prompts, results
from ledger.sources.claude_code.lines import Block, Line, Message, Usage, texts_of
from ledger.sources.claude_code.prompts import Sender
from ledger.sources.decoding import (
    ANYTHING,
    MAX_LINE_BYTES,
    decode,
    json_lines,
    json_value,
    text_of,
)
from ledger.sources.inputs import Input
from ledger.sources.records import Record
from ledger.sources.rewinds import RecordTree
from ledger.sources.sample import Sample
from ledger.sources.speakers import Speech
from ledger.sources.text import without_spans
from ledger.sources.tools import Call
from ledger.sources.transcript import CALL_LIKE, SoFar, Transcript

SOURCE = "claude-code"

_BOOKKEEPING = frozenset(
    {"system", "progress", "file-history-snapshot", "file-history-delta", "attribution-snapshot"}
    | {"queue-operation", "last-prompt", "mode", "permission-mode", "agent-name", "pr-link"}
    | {"worktree-state", "atis-latch", "cost-state", "fork-context-ref", "content-replacement"}
    | {"declined-call", "call-started", "tools-used", "api-request", "api-request-blob"}
    | {"api-request-route", "api-request-shape"}
)
_SILENT_BLOCKS = frozenset(
    {"thinking", "redacted_thinking", "image", "document", "compaction", "fallback"}
)
_CALL_BLOCKS = ("tool_use", "server_tool_use", "mcp_tool_use")
_SIDE_REQUESTS = ("advisor_message", "compaction")
"""The steps of a reply whose tokens its own counts leave out."""
_SIDE_LOG = "subagents/model-calls/calls.jsonl.record"
_SKILL_COMMAND = "<command-message>"
_NOTIFICATION_STARTS = ("<task-notification>", "[SYSTEM NOTIFICATION", "<system-reminder>")
_POLLS = ("TaskOutput", "BashOutput")


class _Reply(Struct, gc=False):
    line: int | None
    time: datetime | None
    model: str | None
    usage: Usage

    def tokens(self, session: str, reply_id: str) -> Iterator[TokensUsed]:
        yield self._event(session, reply_id, self.usage)
        for place, step in enumerate(self.usage.iterations or ()):
            if step.type in _SIDE_REQUESTS:
                yield self._event(session, f"{reply_id}+{place}", step)

    def _event(self, session: str, id: str, usage: Usage) -> TokensUsed:
        return TokensUsed(
            key=keys.usage_key(SOURCE, session, id),
            revision=usage.output_tokens or 0,
            time=self.time,
            session=session,
            model=usage.model or self.model,
            input_tokens=usage.input_tokens or 0,
            output_tokens=usage.output_tokens or 0,
            cache_read_tokens=usage.cache_read_input_tokens or 0,
            cache_write_tokens=usage.cache_creation_input_tokens or 0,
            line=self.line,
        )


class _State(Struct):
    """What the reader knows at a bookmark. Of `titles` it has only the one that is stored."""

    transcript: SoFar
    first_session: str | None
    titles: list[str | None]
    may_be_scripted: bool


_LINES = Decoder(Line, strict=False)


def claims(sample: Sample) -> bool:
    return any(
        "type" in record
        and "role" not in record
        and (
            not {"sessionId", "parentUuid", "leafUuid"}.isdisjoint(record)
            or record.keys() >= {"uuid", "message"}
            or record["type"] == "file-history-snapshot"
        )
        for record in sample.records
    )


def read(input: Input) -> Iterator[Record]:
    reader = _Reader(input)
    if not reader.take_all():
        return read(replace(input, bookmark=Bookmark()))
    reader.count_side_requests(input)
    return reader.records()


def subagent_session(agent_id: str) -> str:
    """Return the session id under which a subagent's turns are stored."""
    return f"agent-{agent_id}"


class _Reader:
    def __init__(self, input: Input) -> None:
        self.place = input.place
        self.stem = self.place.name.partition(".")[0]
        self.transcript = Transcript(SOURCE, keys.digest(input.name), input)
        self.identified = False
        self.first_session: str | None = None
        self.time: datetime | None = None
        self.replies: dict[str, _Reply] = {}
        self.uuids: set[str | None] = set()
        self.summaries: dict[str | None, str] = {}
        self.custom_title: str | None = None
        self.ai_title: str | None = None
        self.tree = RecordTree()
        self.opened_by_queue = False
        self.unmarked_prompts: list[tuple[int, bool]] = []
        self.earlier_summary: str | None = None
        self.first_line = self.last_typed = 0

    def take_all(self) -> bool:
        """From the input's bookmark on. False if that has turned out not to be enough."""
        transcript, bookmark = self.transcript, self.transcript.input.bookmark
        with transcript.input.open() as stream:
            lines = LineStream(stream, is_summed=bool(bookmark))
            if bookmark and bookmark.state:
                if not lines.skip_to(bookmark.place, MAX_LINE_BYTES):
                    return False
                self._go_on_from(bookmark)
            session, title_rank = transcript.session, len(self._titles())
            first = self.first_line or 1
            for number, line in json_lines(lines, _LINES, transcript.problems, first):
                if bookmark:
                    self._take_and_mark(number, line, lines)
                else:
                    self._take(number, line, lines)
        return not self.first_line or not (
            transcript.session != session
            or len(self._titles()) > title_rank
            or self.tree.has_opening_prompt
            or not self._can_resume()
            or transcript.mentions.reach_back()
        )

    def _go_on_from(self, bookmark: Bookmark) -> None:
        state = decode(bookmark.state.encode(), Decoder(_State))
        self.transcript.go_on_from(state.transcript)
        self.first_line, self.identified = bookmark.place.line, True
        self.first_session, self.opened_by_queue = state.first_session, state.may_be_scripted
        self.custom_title, self.ai_title, self.earlier_summary = [*state.titles, None, None][:3]

    def _take_and_mark(self, number: int, line: Line, lines: LineStream) -> None:
        """A later reading may start at a prompt, which mentions nothing earlier but its parent."""
        transcript, mentions = self.transcript, self.transcript.mentions
        mentions.ids += (line.parent_uuid, line.logical_parent_uuid)
        if number == self.first_line:
            mentions.begin()
        ids_before, turns_before = len(mentions.ids), transcript.turn_count
        titles, state = self._titles(), self._state(number, line)
        reply = line.message.id if isinstance(line.message, Message) else None
        mentions.ids += (line.uuid, line.leaf_uuid, reply)
        self._take(number, line, lines)
        if self._titles() != titles:  # The former one may never be stored.
            mentions.drop_cuts()
        elif state and self.last_typed == number and transcript.turn_count > turns_before:
            mentions.offer_cut(ids_before, lines.place(number), state)

    def _state(self, number: int, line: Line) -> bytes | None:
        """None unless a reading could start at this line, if it is a prompt."""
        content = line.message.content if isinstance(line.message, Message) else None
        is_result = isinstance(content, list) and any(block.tool_use_id for block in content)
        if line.type != "user" or is_result or not (line.parent_uuid and self.identified):
            return None
        prompts_seen = len(self.unmarked_prompts) if self.opened_by_queue else None
        if prompts_seen == 1 or not self.transcript.is_at_rest(number):
            return None
        so_far = self.transcript.so_far()
        return encode(_State(so_far, self.first_session, self._titles(), prompts_seen == 0))

    def _can_resume(self) -> bool:
        """Only by their ids can lines be seen to bear on one another."""
        return not (self.transcript.pairs_by_order or None in self.summaries)

    def _titles(self) -> list[str | None]:
        """In their order of rank, up to the first that there is."""
        if self.custom_title:
            return [self.custom_title]
        if self.ai_title:
            return [None, self.ai_title]
        # A summary line may title another file's conversation.
        own = [title for leaf, title in self.summaries.items() if leaf in self.uuids]
        return [None, None, own[-1] if own else self.earlier_summary]

    def _take(self, number: int, line: Line, lines: LineStream) -> None:
        kind, message, is_prompt = line.type, line.message, False
        if kind in ("assistant", "user") and isinstance(message, Message):
            if line.uuid and line.uuid in self.uuids and keys.is_random(line.uuid):
                return
            self._locate(number, line)
            if kind == "user":
                is_prompt = self._user(number, line, message)
            elif not line.is_api_error_message and message.model != "<synthetic>":
                self._assistant(number, line, message)
        elif kind == "attachment":
            queued = line.attachment
            if queued and queued.type == "queued_command":
                self._end_tasks(text_of(queued.prompt))
                if not queued.is_meta:
                    self._locate(number, line)
                    self._prompt(number, line, [text_of(queued.prompt)], queued.origin)
        elif kind == "summary":
            self.summaries[line.leaf_uuid] = text_of(line.summary)
        elif kind == "custom-title":
            self.custom_title = line.custom_title
        elif kind == "ai-title":
            self.ai_title = line.ai_title
        elif kind in _BOOKKEEPING or _is_session_note(line):
            self.uuids.add(line.uuid)
            if kind == "queue-operation":
                self.opened_by_queue |= not self.identified
                self._end_tasks(text_of(line.content))
        else:
            record = json_value(lines.last, ANYTHING, [])
            self.transcript.pass_over(kind or "untyped", record, number)
        if line.uuid:
            parent = line.parent_uuid or line.logical_parent_uuid
            # What a compaction or another session begins is no second try at this one's start.
            is_root = not parent and (kind == "system" or self._is_foreign(line))
            is_message = bool(message) or is_root
            is_prompt = is_prompt and not is_root and not line.is_sidechain
            self.tree.add(line.uuid, parent, number, is_message=is_message, is_prompt=is_prompt)

    def count_side_requests(self, input: Input) -> None:
        """Requests that are no turn, such as a compaction's, are logged in a file of their own."""
        if self.transcript.parent or not (log := results.session_file(input, _SIDE_LOG)):
            return
        with log.open() as stream:
            for _, line in json_lines(stream, _LINES, []):
                answer = line.attachment and line.attachment.came
                if answer and answer.usage and line.uuid:
                    time = self.transcript.time(line.timestamp)
                    self.replies[line.uuid] = _Reply(None, time, answer.model, answer.usage)

    def records(self) -> Iterator[Record]:
        transcript = self.transcript
        # Before records named their entrypoint, `claude -p` showed only as one prompt that came
        # through the queue, with no editor's context around it.
        match self.unmarked_prompts:
            case [(number, True)] if self.opened_by_queue:
                transcript.mark_scripted(number)
        transcript.withdraw(self.tree.withdrawn_lines())
        transcript.title = self._titles()[-1]
        transcript.usage = [
            tokens
            for id, reply in self.replies.items()
            for tokens in reply.tokens(transcript.session, id)
        ]
        is_wanted = transcript.input.bookmark and self._can_resume()
        bookmark = transcript.mentions.bookmark() if is_wanted else None
        return transcript.records(self.first_line, bookmark)

    def _is_foreign(self, line: Line) -> bool:
        return self.identified and line.session_id != self.first_session

    def _locate(self, number: int, line: Line) -> None:
        transcript = self.transcript
        self.time = transcript.time(line.timestamp, number)
        self.uuids.add(line.uuid)
        if not self.identified:
            self.identified, self.first_session = True, line.session_id
            if line.is_sidechain and line.agent_id:
                transcript.session = subagent_session(line.agent_id)
                transcript.parent = self._parent(line.session_id)
            else:
                transcript.session = line.session_id or transcript.session
        elif line.session_id == self.stem and not transcript.parent:
            # A resumed transcript can open with lines of the session that it continues.
            transcript.session = self.stem
        transcript.cwd = transcript.cwd or line.cwd
        transcript.branch = line.git_branch or transcript.branch

    def _parent(self, session_id: str | None) -> str | None:
        if session_id and session_id != self.transcript.session:
            return session_id
        return next((f.parent.name for f in self.place.parents if f.name == "subagents"), None)

    def _assistant(self, number: int, line: Line, message: Message) -> None:
        transcript = self.transcript
        transcript.model = message.model or transcript.model
        reply, usage = message.id or line.uuid, message.usage
        if reply and usage:
            # Each line of a reply repeats its usage, and the output count can grow.
            known = self.replies.get(reply)
            if not known or usage.completeness > known.usage.completeness:
                self.replies[reply] = _Reply(number, self.time, message.model, usage)
        if isinstance(message.content, str):
            self._say(number, line, Speech("assistant", message.content))
            return
        said = False
        for block in message.content or ():
            if block.type in _CALL_BLOCKS:
                transcript.call(block.call(transcript, self.time, line.cwd, number))
            elif block.type == "text":
                if not said:
                    text = "\n\n".join(texts_of(message.content))
                    self._say(number, line, Speech("assistant", text))
                said = True
            else:
                self._other_block(number, line, block)

    def _user(self, number: int, line: Line, message: Message) -> bool:
        """Returns whether the line is a prompt that starts a turn."""
        blocks = message.content if isinstance(message.content, list) else []
        texts = texts_of(message.content)
        for block in blocks:
            if block.type != "text":
                self._other_block(number, line, block)
        for text in texts:
            self._end_tasks(text)
        if line.is_compact_summary and not self.transcript.input.whole:
            key = line.uuid and keys.message_key(SOURCE, self.transcript.session, line.uuid)
            summary = without_spans("\n\n".join(texts), "system-reminder")
            said = (summary, self.time, number, line.uuid)
            self.transcript.say("other", *said, key=key, name=SUMMARY)
        if line.is_meta or line.is_compact_summary or not texts:
            return False
        if any(block.tool_use_id for block in blocks):
            # Words typed on approving a call lie beside its result, and so do the host's own.
            self._say(number, line, replace(_sender(line), scripted=True).speech(*texts))
            return False
        speech = self._prompt(number, line, texts, line.origin)
        return (speech.role == "user" and bool(speech.text)) or texts[0].startswith(_SKILL_COMMAND)

    def _other_block(self, number: int, line: Line, block: Block) -> None:
        if block.type.endswith("tool_result"):
            if call := self.transcript.waiting(block.tool_use_id):
                self._finish(number, line, block, call)
        elif block.type not in _SILENT_BLOCKS:
            shape = {"name": block.name, "input": block.input} if block.input else None
            self.transcript.pass_over(f"{block.type} block", shape, number)

    def _finish(self, number: int, line: Line, block: Block, call: Call) -> None:
        transcript, output = self.transcript, text_of(block.content)
        if "<" in output:
            output = without_spans(output, "system-reminder")
        denial = line.tool_denial_kind
        result = results.result_of(call.tool, output, bool(block.is_error), bool(denial))
        result.time = self.time
        if not transcript.input.whole:
            result.saved = results.saved_output(transcript.input, output, line.tool_use_result)
        transcript.finish(call, result)
        words: list[Speech] = []
        if call.tool in _POLLS:
            for task, ending in results.ended_tasks(output):
                transcript.end_task(task, ending)
        elif call.tool == "AskUserQuestion" and not block.is_error:
            details = decode(bytes(line.tool_use_result), ANYTHING)
            words += prompts.answers(call.arguments, output, details, _sender(line))
        if block.is_error and denial in (None, "user-rejected"):
            words.append(_sender(line).speech(prompts.refusal_words(output)))
        for place, speech in enumerate(words):
            self._say(number, line, speech, f"{block.tool_use_id}+{place:02}")

    def _end_tasks(self, text: str) -> None:
        if text.startswith(_NOTIFICATION_STARTS):
            for task, ending in results.ended_tasks(text):
                self.transcript.end_task(task, ending)

    def _prompt(self, number: int, line: Line, texts: list[str], origin: Any) -> Speech:
        sender = prompts.sender_of(line.entrypoint, line.prompt_source, origin)
        speech = (Sender("delegator") if line.is_sidechain else sender).speech(*texts)
        self._say(number, line, speech)
        if speech.role == "user" and speech.text:
            self.last_typed = number
            if not line.entrypoint:
                self.unmarked_prompts.append((number, speech.text == "".join(texts).strip()))
        if speech.role == "delegator" and not line.is_sidechain:
            feedback = _sender(line).speech(prompts.plan_feedback(speech.text))
            self._say(number, line, feedback, f"{line.uuid}+feedback")
        return speech

    def _say(self, number: int, line: Line, speech: Speech, id: str | None = None) -> None:
        transcript, id = self.transcript, id or line.uuid
        key = keys.message_key(SOURCE, transcript.session, id) if id else None
        transcript.prompt(speech, self.time, number, line.uuid, key=key)


def _sender(line: Line) -> Sender:
    """Whoever answers the host's dialogs, for a subagent too."""
    return Sender("user", prompts.is_scripted(line.entrypoint))


def _is_session_note(line: Line) -> bool:
    """Settings and labels of a session, of which each release adds kinds. No turn is among them."""
    is_turn = line.uuid or line.message or CALL_LIKE.search(line.type)
    return bool(line.type and line.session_id and not is_turn)
