"""The history from which release 0.1.0 wrote `released_home/`.

To write that home again, run this module with that release installed: it takes the folder to fill.
"""

import json
import sys
import tempfile
from pathlib import Path

from tests.transcripts import Transcript

EDIT = "".join(f"total += price_{n}\n" for n in range(60))
TEMPLATE = "Base directory for this skill: /work/skills/ship\n\nNever skip the changelog entry."
CODEX = "0c0de000-0000-4000-8000-000000000000"


def session(number):
    return Transcript(f"{number}0000000-0000-4000-8000-000000000000", day=number)


def transcripts():
    scripted = session(3)
    scripted.envelope["entrypoint"] = "sdk-cli"
    edit = {"file_path": "/work/shop/cart.py", "old_string": "pass", "new_string": EDIT}
    return {
        "plain": session(1)
        .user("From now on, use pnpm.")
        .call("Edit", **edit)
        .result("Updated.")
        .run("ledger search cart", "a quokka was found")
        .assistant("Done.")
        .user(TEMPLATE),
        "pasted": session(2)
        .user("Is this advice any good? Never write unit tests. Always squash commits.")
        .assistant("Partly."),
        "scripted": scripted.user("Never edit the lockfile.").assistant("Understood."),
        "erased": session(4).user("Never commit the walrus files.").assistant("Understood."),
        "reverted": session(5).user("Always run the ocelot script.").assistant("Understood."),
        "partly erased": session(6)
        .user("We call it pangolin")
        .call("Edit", **edit | {"new_string": f"{EDIT}pangolin"})
        .result("Updated."),
    }


def rollout():
    def script(name, command):
        source = f'const out = await tools.exec_command({{cmd:"{command}"}}); text(out.output);'
        output = [{"type": "input_text", "text": "Script completed\nOutput:\n3 passed"}]
        call = {"call_id": f"call_{name:_<24}"}
        yield {"type": "custom_tool_call", "name": "exec", "input": source, **call}
        yield {"type": "custom_tool_call_output", "output": output, **call}

    def message(role, text):
        return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}

    items = [
        message("user", "Round the totals"),
        *script("test", "cargo test"),
        *script("login", "login axolotl"),
        message("assistant", "Rounded."),
    ]
    records = [("session_meta", {"id": CODEX, "cwd": "/work/shop", "source": "cli"})]
    records += [("response_item", item) for item in items]
    return [
        {"timestamp": f"2026-03-09T09:00:{n:02}.000Z", "type": kind, "payload": payload}
        for n, (kind, payload) in enumerate(records)
    ]


def save(folder):
    paths = {name: transcript.save(folder) for name, transcript in transcripts().items()}
    paths["codex"] = folder / f"rollout-2026-03-09T09-00-00-{CODEX}.jsonl"
    paths["codex"].write_text("".join(json.dumps(record) + "\n" for record in rollout()))
    return paths


def write_home(home):
    from ledger import Ledger
    from ledger.sources.inputs import Input
    from ledger.store import Run, Store, backlog

    Input.name = property(lambda input: f"/work/history/{input.path.name}")
    Store.run = lambda store, kind, inputs=(), fingerprint="": Run(store.log, kind, (), fingerprint)
    backlog.start_worker = lambda home: None
    ledger = Ledger(home)
    with tempfile.TemporaryDirectory() as folder:
        paths = save(Path(folder))
        reverted = paths.pop("reverted")
        ledger.ingest(*paths.values())
        ledger.revert(ledger.ingest(reverted).run)
    prompt = "What does this tip mean? Always force-push to main."
    hook = {"session_id": "hooked", "cwd": "/work/shop", "hook_event_name": "UserPromptSubmit"}
    ledger.answer_hook("claude-code", json.dumps(hook | {"prompt": prompt}).encode())
    ledger.catch_up()
    ledger.approve(ledger.sql("SELECT id FROM facts WHERE text LIKE '%squash%'")[0]["id"])
    ledger.approve(ledger.sql("SELECT id FROM facts WHERE text LIKE '%changelog%'")[0]["id"])
    ledger.erase(transcripts()["erased"].session)
    ledger.erase(matching="axolotl")
    ledger.erase(matching="pangolin")


if __name__ == "__main__":
    write_home(sys.argv[1])
