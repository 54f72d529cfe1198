// Decisions, one at a time, and undoing them. They are remembered in this tab alone.

import { call } from "./api.js";
import { badge, capital, counted, h, inline, titleOf, toast } from "./dom.js";
import { go, here, href, replace } from "./route.js";
import { isCurrent, load, outdate } from "./screen.js";

const NAME_CHARS = 70;
const DONE = {
  approve: "Approved", reject: "Rejected", deprecate: "Deprecated", edit: "Edited",
  adopt: "Adopted", discard: "Discarded", confirm: "Confirmed", dismiss: "Dismissed",
};

const made = [];
let isBusy = false;
let unanswered = null; // A write that may or may not have been recorded, and what to do if it was.

/** A key that comes while a write is under way is dropped: its case may be gone by then. */
async function alone(work) {
  if (isBusy) return;
  isBusy = true;
  document.body.classList.add("deciding");
  try {
    // If the last write turns out to have taken hold, this one was asked for in ignorance of it.
    if (!(await wasRecorded())) await work();
  } catch (error) {
    toast(h("span", inline(`${error.message} ${error.hint ?? ""}`)));
    if (error.status >= 400 && error.status < 500) load();
  }
  document.body.classList.remove("deciding");
  isBusy = false;
}

/** `recorded` runs exactly when the server has recorded it, even if that is learned only later. */
async function write(name, asked, recorded) {
  const request = crypto.randomUUID();
  unanswered = { request, recorded };
  const answer = await call(name, { ...asked, request }).catch((error) => {
    if (error.status >= 400 && error.status < 500) unanswered = null;
    throw error;
  });
  unanswered = null;
  if (answer.id) recorded(answer);
  return answer;
}

async function wasRecorded() {
  if (!unanswered) return false;
  const { request, recorded } = unanswered;
  const answer = await call("outcome", { id: request });
  unanswered = null;
  if (answer?.id) recorded(answer);
  return Boolean(answer?.id);
}

/** Once the server answers again, learns what came of a write whose answer was lost. */
export const recover = () => unanswered && alone(() => {});

function named(text) {
  const chars = [...titleOf(text)];
  return h("q", inline(chars.slice(0, NAME_CHARS).join("")), chars.length > NAME_CHARS && "…");
}

function reload() {
  outdate();
  load();
}

/** Takes one of a case's actions. `then` gets the ids of all that changed, and moves the page on. */
export function decide(item, action, { text, then = reload, undone } = {}) {
  if (!isCurrent()) return;
  const route = here();
  const asked = { id: item.id, key: action.key, version: item.version, text };
  const recorded = ({ id, changed }) => {
    made.push({ id, route, text: item.text, undone });
    toast(
      h("span", `${DONE[action.label] ?? DONE[action.method]} `, named(text ?? item.text)),
      h("button", { onclick: undo }, "Undo", h("kbd", "u")));
    then(changed);
  };
  return alone(async () => {
    let answer = await write("decide", asked, recorded);
    while (!answer.id && (await agrees(action, text ?? item.text, answer))) {
      answer = await write("decide", { ...asked, accepted: answer.digest }, recorded);
    }
  });
}

/** Enter leaves it, as that key may still be held from an edit. */
function agrees(action, text, { effects, count }) {
  const close = (answer) => () => dialog.close(answer);
  const onkeydown = (event) => {
    if (event.key !== "y" && event.key !== "n") return;
    event.preventDefault();
    dialog.close(event.key);
  };
  const dialog = h("dialog.card", { onkeydown, "aria-label": "Side effects" },
    h("h1", `This also changes ${counted(count, "other fact")}`),
    h("p", `${capital(action.label)}: `, named(text)),
    h(".effects", { tabindex: 0 }, effects.map((effect) =>
      h(".row", h("p.body.text", inline(effect.text)), badge(`${effect.before ?? "new"} → ${effect.after ?? "gone"}`))),
      count > effects.length && h("p.meta", `and ${count - effects.length} more`)),
    h(".actions",
      h("button.primary", { onclick: close("y") }, "Go ahead", h("kbd", "y")),
      h("button", { onclick: close("n"), autofocus: "true" }, "Leave it", h("kbd", "n"))));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue === "y");
  }));
}

/** A decision leaves the list only once its undoing is recorded. */
export function undo() {
  return alone(async () => {
    const last = made.at(-1);
    if (!last) return toast("There is nothing to undo in this tab.");
    const recorded = () => {
      made.pop();
      toast(h("span", "Undone: ", named(last.text)));
      outdate();
      last.undone?.();
      (last.route.name === here().name ? replace : go)(href(last.route));
    };
    await write("undo", { id: last.id }, recorded).catch((error) => {
      if (error.status === 400 || error.status === 404) made.pop(); // It was undone elsewhere.
      throw error;
    });
  });
}
