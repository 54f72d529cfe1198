export default function (pi) {
  const tell = (name, context, fields) =>
    ask(name, {
      session_id: context.sessionManager.getSessionId(),
      transcript: context.sessionManager.getSessionFile(),
      cwd: context.cwd,
      model: context.model?.id,
      ...fields,
    });
  const message = (content) => ({ customType: "ledger", content, display: false });
  let due = [];

  pi.on("session_start", async (event, context) => {
    const resumed = context.sessionManager.getBranch().some((entry) => entry.type === "message");
    await tell("start", context, { resumed, forked: event.reason === "fork" && resumed });
  });

  // This is what was typed, before skills and templates are expanded.
  pi.on("input", async (event, context) => {
    const scripted = context.mode !== "tui" || event.source !== "interactive";
    const turn = context.sessionManager.getLeafId();
    const text = await tell("prompt", context, { text: event.text, scripted, turn });
    if (text && event.streamingBehavior) pi.sendMessage(message(text), { deliverAs: "steer" });
    else if (text) due.push(text);
  });

  pi.on("before_agent_start", () => {
    if (due.length) return { message: message(due.splice(0).join("\n")) };
  });

  pi.on("tool_result", async (event, context) => {
    if (event.parentToolCallId) return; // A script made this call, and would read our text.
    const text = await tell("tool", context, {
      tool: event.toolName,
      call_id: event.toolCallId,
      arguments: event.input,
      result: textOf(event.content),
      is_error: event.isError,
    });
    if (!text) return;
    const content = [...event.content, { type: "text", text }];
    return { content, structuredContent: event.structuredContent };
  });

  pi.on("agent_end", async (event, context) => {
    const reply = event.messages.findLast((each) => each.role === "assistant");
    const text = reply?.stopReason === "stop" ? textOf(reply.content) : "";
    await tell("reply", context, { text, turn: String(reply?.timestamp) });
  });

  pi.on("session_compact", async (_, context) => void (await tell("compacted", context)));

  pi.on("session_shutdown", async (event, context) => {
    if (event.reason !== "reload") await tell("end", context);
  });
}
