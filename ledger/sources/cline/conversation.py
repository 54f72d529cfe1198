"""A list of Cline's messages, which is much the same in every release and fork."""

import re
from datetime import datetime
from typing import Any

from msgspec import Struct

from ledger.schemas.base import Count
from ledger.schemas.conversations import Role
from ledger.sources import keys
from ledger.sources.claude_code.lines import Block, texts_of
from ledger.sources.cline import habits
from ledger.sources.cline.xml_calls import RESULT_HEADING, split_calls
from ledger.sources.decoding import embedded_object, text_of
from ledger.sources.records import Problem
from ledger.sources.speakers import who_spoke
from ledger.sources.text import without_spans
from ledger.sources.times import Stamp
from ledger.sources.tools import Call, describe
from ledger.sources.transcript import Transcript
from ledger.text.values import nested, strings_in

_SPOKEN = {
    "attempt_completion": "result",
    "submit_and_exit": "summary",
    "ask_followup_question": "question",
    "ask_question": "question",
    **dict.fromkeys(("plan_mode_respond", "plan_mode_response", "act_mode_respond"), "response"),
}
"""Tools through which the model only speaks to the person, and the argument with its words."""
_SILENT_BLOCKS = ("text", "thinking", "redacted_thinking", "reasoning", "image", "file", "document")
_ENVIRONMENT = "<environment_details>"
_FOLDER = re.compile(r"^# Current Work\w+ Directory \((/.*|\w:.*)\) Files$", re.MULTILINE)
_MODEL = re.compile(r"<model>(.+)</model>")
_AFTER_RESULT = (_ENVIRONMENT, "[TASK RESUMPTION]", "# TODO LIST", "# task_progress")


class Metrics(Struct, gc=False, rename="camel"):
    """`input_tokens` includes what was cached."""

    input_tokens: Count = 0
    output_tokens: Count = 0
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0


class Message(Struct, gc=False, rename="camel"):
    role: str = ""
    content: str | list[Block] | None = None
    id: str | None = None
    ts: Stamp = None
    model_info: Any = None
    metrics: Metrics | None = None
    metadata: Any = None
    is_summary: bool | None = None


class Dialogue:
    """`role` and `scripted` say who gives the session its first prompt."""

    def __init__(self, transcript: Transcript, role: Role = "user", scripted: bool = False) -> None:
        self.transcript = transcript
        self.role = role
        self.scripted = scripted
        self.time: datetime | None = None
        self.line = 0
        # The extensions describe the editor in each turn, and put all that was typed in tags.
        self.is_tagged = False
        self.batches: dict[str | None, Call] = {}
        self.question: Call | None = None

    def take(self, line: int, message: Message) -> None:
        transcript = self.transcript
        self.line, self.time = line, transcript.time(message.ts, line) or self.time
        texts = texts_of(message.content)
        blocks = message.content if isinstance(message.content, list) else []
        kind = nested(message.metadata, "kind")
        if message.is_summary or kind == "compaction_summary":
            summary = text_of(texts[:1])
            transcript.summary(summary, self.time, line, keys.digest(transcript.session, summary))
        elif message.role == "assistant":
            model = nested(message.model_info, "id") or nested(message.model_info, "modelId")
            transcript.model = text_of(model) or transcript.model
            self._reply("\n\n".join(texts), blocks)
        elif message.role == "user":
            is_notice = kind or nested(message.metadata, "displayRole")
            self._answer([] if is_notice else texts, blocks)
        else:
            transcript.problems.append(Problem(line, "has no known role"))
        for block in blocks:
            if block.type not in (*_SILENT_BLOCKS, "tool_use", "tool_result"):
                transcript.pass_over(f"{block.type} block", block.input, line)

    def _reply(self, text: str, blocks: list[Block]) -> None:
        self.transcript.stop_waiting()
        self.question = None
        text = without_spans(text, "thinking", "think")
        calls = [
            block.call(self.transcript, self.time, self.transcript.cwd, self.line)
            for block in blocks
            if block.type == "tool_use"
        ]
        if self.is_tagged and not calls:
            text, written = split_calls(text)
            calls = [Call("", *call, self.time, self.transcript.cwd, self.line) for call in written]
        self.transcript.say("assistant", text, self.time, self.line)
        for call in calls:
            self._call(call)

    def _call(self, call: Call) -> None:
        arguments = embedded_object(call.arguments)
        if call.tool in _SPOKEN:
            self.question = call
            words = text_of(arguments.get(_SPOKEN[call.tool]))
            self.transcript.say("assistant", words, self.time, self.line)
            return
        if call.tool == "use_mcp_tool":
            call.tool = f"mcp__{arguments.get('server_name')}__{arguments.get('tool_name')}"
            call.arguments = arguments.get("arguments")
        elif call.tool == "read_file" and isinstance(arguments.get("files"), list):
            call.arguments = {"paths": [nested(file, "path") for file in arguments["files"]]}
        self.batches[call.source_id] = call
        for each in habits.unbatched(call):
            each.key = self.transcript.call_key(each.source_id)
            self.transcript.call(each)

    def _answer(self, texts: list[str], blocks: list[Block]) -> None:
        for block in blocks:
            if block.type == "tool_result":
                self._result(block.tool_use_id, block.content, bool(block.is_error))
        if environment := next((text for text in texts if _ENVIRONMENT in text), None):
            self._locate(environment.rpartition(_ENVIRONMENT)[2])
        elif any(text.startswith("<user_input") for text in texts):
            self.is_tagged = False
        if not self.is_tagged:
            self._prompt(*texts)
            return
        texts = [text.strip() for text in texts]
        while texts:
            text = texts.pop(0)
            if heading := RESULT_HEADING.match(text):
                output = text[heading.end() :]
                if texts and not output and not texts[0].startswith(_AFTER_RESULT):
                    output = texts.pop(0)
                self._result(None, output, False)
            else:
                self._prompt(
                    habits.typed_words(without_spans(text, *habits.MARKUP.wrappers).strip())
                )

    def _locate(self, environment: str) -> None:
        transcript, self.is_tagged = self.transcript, True
        if not transcript.cwd and (folder := _FOLDER.search(environment)):
            transcript.cwd = folder[1]
        if model := _MODEL.search(environment):
            transcript.model = model[1]

    def _result(self, call_id: str | None, output: Any, is_error: bool) -> None:
        transcript, text = self.transcript, text_of(output)
        if self.question and call_id in (None, self.question.source_id):
            if not is_error:
                self._reply_to(self.question, text)
            return
        if not (first := transcript.waiting(call_id)):
            return
        batch = self.batches.get(call_id, first) if call_id else first
        for place, (call, result) in enumerate(habits.calls_of(batch, output, is_error)):
            if known := transcript.waiting(call.source_id) if place else first:
                known.arguments, result.time = call.arguments, self.time
                transcript.finish(known, result)
        report = embedded_object(text.partition("\n")[0])  # The output follows an approval.
        words = habits.typed_words(text_of(report.get("error")) or text)
        if report.get("status") in ("denied", "approved", "guidance"):
            words = text_of(report.get("feedback"))
        # What a file or a page begins with may only look like the host's notice.
        self._prompt(words, scripted=describe(first.tool, None)[0] not in ("run", "edit"))

    def _reply_to(self, question: Call, text: str) -> None:
        """The model worded the options, so one that was picked is not trusted as typed."""
        words = text if question.tool == "ask_question" else habits.typed_words(text)
        offered = strings_in([nested(question.arguments, k) for k in ("options", "follow_up")])
        self._prompt(words, scripted=any(words.strip() in option for option in offered))

    def _prompt(self, *texts: str, scripted: bool = False) -> None:
        if any(texts):
            scripted = scripted or self.scripted
            speech = who_spoke(habits.MARKUP, *texts, role=self.role, scripted=scripted)
            self.transcript.prompt(speech, self.time, self.line)
            if self.is_tagged:  # In an extension, the person can go on with a subtask.
                self.role = "user"
