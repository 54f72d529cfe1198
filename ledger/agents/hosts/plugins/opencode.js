export const Ledger = async ({ client, directory }) => {
  const sessions = new Map();
  const tell = (name, session_id, fields) =>
    ask(name, { session_id, cwd: directory, parent: sessions.get(session_id)?.parent, ...fields });
  const call = (part) => ({ tool: part.tool, call_id: part.callID });

  // Events are not awaited, so what ledger says to one goes with the next call or prompt.
  const aside = (session, answer) => sessions.get(session)?.due.push(answer);
  const withDue = async (session, answer) => {
    const due = sessions.get(session)?.due.splice(0) ?? [];
    return (await Promise.all([...due, answer])).filter(Boolean).join("\n");
  };

  async function start(id) {
    const found = (promise) => promise.then(({ data }) => data).catch(() => undefined);
    const session = await found(client.session.get({ path: { id } }));
    const earlier = await found(client.session.messages({ path: { id }, query: { limit: 1 } }));
    // `opencode run` forbids its sessions to ask questions, as nobody would answer.
    const scripted = session?.permission?.some(
      (rule) => rule.permission === "question" && rule.action === "deny",
    );
    sessions.set(id, { parent: session?.parentID, scripted, due: [] });
    await tell("start", id, { resumed: earlier?.length > 0 });
  }

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (!sessions.has(sessionID)) await start(sessionID);
      const answer = tell("prompt", sessionID, {
        text: textOf(parts.filter((part) => !part.synthetic && !part.ignored)),
        scripted: sessions.get(sessionID).scripted || sessions.get(sessionID).isCommand,
        turn: message.id,
        model: message.model?.modelID,
      });
      sessions.get(sessionID).isCommand = false;
      const text = await withDue(sessionID, answer);
      if (!text || !parts.length) return;
      const id = `${parts.at(-1).id}0`; // Parts are ordered by their ids.
      parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },

    // A command's prompt is its template's words, not the user's.
    "command.execute.before": async ({ sessionID }) => {
      if (!sessions.has(sessionID)) await start(sessionID);
      sessions.get(sessionID).isCommand = true;
    },

    "tool.execute.after": async (input, result) => {
      if (!result) return;
      const isMcp = Array.isArray(result.content);
      const answer = tell("tool", input.sessionID, {
        ...call(input),
        arguments: input.args,
        result: isMcp ? textOf(result.content) : result.output,
        metadata: { exit: result.metadata?.exit },
      });
      const text = await withDue(input.sessionID, answer);
      if (text && isMcp) result.content.push({ type: "text", text });
      else if (text) result.output += `\n\n${text}`;
    },

    event: async ({ event: { type, properties } }) => {
      const part = type === "message.part.updated" ? properties.part : undefined;
      const id = part?.sessionID ?? properties?.sessionID;
      const session = sessions.get(id);
      if (!session) return;
      if (part?.type === "text" && part.time?.end) {
        session.reply = { text: part.text, turn: part.messageID };
      } else if (part?.type === "tool" && part.state.status === "error") {
        const { input, error } = part.state;
        const failure = { arguments: input, result: error, is_error: true };
        aside(id, tell("tool", id, { ...call(part), ...failure }));
      } else if (type === "session.compacted") {
        session.reply = undefined; // That was the summary.
        aside(id, tell("compacted", id));
      } else if (type === "session.idle") {
        tell("reply", id, session.reply);
        session.reply = undefined;
      }
    },
  };
};
