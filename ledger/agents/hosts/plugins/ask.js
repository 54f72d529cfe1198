import { execFile } from "node:child_process";

/** Sends ledger one event. Resolves to the text for the model, which is empty after any failure. */
function ask(hook_event_name, fields) {
  const [program, ...options] = COMMAND;
  return new Promise((resolve) => {
    const child = execFile(program, options, { timeout: 10_000 }, (error, printed) => {
      resolve(error ? "{}" : printed);
    });
    child.stdin.on("error", () => {}).end(JSON.stringify({ hook_event_name, ...fields }));
  })
    .then((printed) => JSON.parse(printed).context ?? "")
    .catch(() => "");
}

const textOf = (parts) =>
  parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n\n");
