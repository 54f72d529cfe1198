const PATIENCE_MS = 2500; // Cline fails a hook after three seconds.
let session = {};
let started = false;
let queue = Promise.resolve();
const due = [];

/** Sends events in order. An answer that comes too late goes with the next one. */
async function tell(name, fields) {
  queue = queue.then(() => ask(name, { ...session, ...fields })).then((text) => due.push(text));
  await Promise.race([queue, new Promise((resolve) => setTimeout(resolve, PATIENCE_MS).unref())]);
}

function answer() {
  const appendContext = due.splice(0).filter(Boolean).join("\n");
  return appendContext ? { appendContext } : undefined;
}

// Subagents share these hooks, but not their session's id. Their transcripts are imported.
export default {
  name: "ledger",
  manifest: { capabilities: ["hooks"] },

  setup(_, context) {
    const cwd = context.cwd ?? context.workspaceInfo?.rootPath;
    session = { session_id: context.session?.sessionId, cwd };
  },

  hooks: {
    async beforeRun({ snapshot: { parentAgentId, messages } }) {
      if (parentAgentId) return;
      if (!started) tell("start", { resumed: messages.some(({ role }) => role === "assistant") });
      started = true;
      const last = messages.at(-1);
      await tell("prompt", last?.role === "user" && { text: textOf(last.content), turn: last.id });
      return answer();
    },

    async afterTool({ snapshot, toolCall, input, result }) {
      if (snapshot.parentAgentId) return;
      await tell("tool", {
        tool: toolCall.toolName,
        call_id: toolCall.toolCallId,
        arguments: input,
        result: result.output,
        is_error: result.isError,
      });
      return answer();
    },

    async afterRun({ snapshot, result }) {
      if (snapshot.parentAgentId) return;
      const text = result.status === "completed" ? result.outputText : "";
      await tell("reply", { text, turn: result.runId });
    },
  },
};
