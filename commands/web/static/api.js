// Calls to the server. The token is kept for this origin alone, and an origin includes the port.

export class Failure extends Error {
  constructor(status, { message, hint }) {
    super(message);
    Object.assign(this, { status, hint });
  }
}

export async function call(name, asked = {}, key = localStorage.token) {
  let response;
  try {
    response = await fetch(`/api/${name}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${key}`, "Content-Type": "application/json" },
      body: JSON.stringify(asked),
    });
    if (response.ok) return await response.json();
  } catch {
    throw new Failure(0, { message: "The server does not answer.", hint: "Is `ledger ui` still running?" });
  }
  const unexplained = { message: "The server failed.", hint: "Its terminal shows the cause." };
  throw new Failure(response.status, await response.json().catch(() => unexplained));
}

/** Takes the token, or the ticket for it, out of the address. */
export async function enter() {
  const [, kind, key] = location.hash.match(/^#(token|ticket)=([\w-]+)$/) ?? [];
  if (!kind) return;
  history.replaceState(null, "", "/");
  const token = kind === "token" ? key : await call("token", {}, key).catch(() => null);
  if (token) localStorage.token = token;
}
