// The review queue: a list, and one case beside its evidence.

import { decide } from "../deciding.js";
import {
  badge, counted, day, empty, fill, h, heading, idLink, inline, meta, number, pager, redraw, words,
} from "../dom.js";
import { changed, here, replace, to } from "../route.js";

export const title = "Review";

const ORIGINS = {
  person: "remembered", instruction: "typed by the user", rule: "observed by a rule",
  model: "written by a model", agent: "stated by an agent", import: "imported",
};

let cases = [];
let current;

export const load = (route, world) =>
  world.once("review", { repo: world.repo, page: +route.page || 1 });

export function draw({ page, words: rewordings }, route) {
  cases = page.rows;
  current = cases.find(({ id }) => id === route.item) ?? cases[0];
  if (!current) {
    return empty("Nothing is waiting for review",
      "`ledger derive` proposes drafts, and `ledger check` finds what has gone stale.");
  }
  const legend = [h("kbd", "j"), h("kbd", "k"), "move", h("kbd", "u"), "undo"];
  return [
    heading(`${number(page.total)} waiting`, h(".summary.legend", legend)),
    h(".review",
      h("nav.card.queue.scrolls", { "aria-label": "Queue" }, cases.map((item) =>
        h("a", { href: linkTo(item), "aria-current": item === current && "true" },
          h("span.text", inline(titleOf(item.rewording ?? item.text))),
          meta(badge(item.concern), item.category ?? item.kind)))),
      detail(current, rewordings[current.id])),
    pager(page),
  ];
}

/** The URL names the case, so that a new draft never takes the place of the one being read. */
export function drawn(main) {
  if (!current) return;
  history.replaceState(null, "", linkTo(current));
  const [queue, link] = [main.querySelector(".queue"), main.querySelector(".queue [aria-current]")];
  const least = link.offsetTop + link.offsetHeight - queue.clientHeight;
  queue.scrollTop = Math.min(link.offsetTop, Math.max(queue.scrollTop, least));
}

const titleOf = (text) => text.match(/^# (.+)/)?.[1] ?? text;

const linkTo = (item) => changed({ item: item.id, page: here().page });

function detail(item, rewording) {
  const section = (name, ...content) => h("section", h("h2", name), content);
  const seen = item.conversations > 0 && `seen in ${counted(item.conversations, "conversation")}`;
  return h("article.card.case",
    meta(badge(item.concern), item.category ?? item.kind, item.repo ?? "global", item.agent,
      ORIGINS[item.origin], seen, idLink(item.id)),
    h(item.text.includes("\n") ? "p.text.statement.document" : "p.text.statement",
      rewording ? words(rewording) : inline(item.text)),
    h(".actions",
      item.actions.map(({ key, label }) =>
        h(key === "a" ? "button.primary" : "button", { onclick: keys[key] },
          label[0].toUpperCase() + label.slice(1), h("kbd", key))),
      item.kind === "run" && h("a.button", { href: to("runs", item.id) }, "Compare side by side")),
    ["stale", "drifting"].includes(item.freshness) &&
      section(`Why it is ${item.freshness}`, h("p", inline(item.freshness_reason ?? ""))),
    item.against.length > 0 && section(`Conflicts with (${item.conflict})`, item.against.map((rival) =>
      h("blockquote.rival", inline(rival.text),
        meta(badge(rival.status), ORIGINS[rival.origin], day(rival.last_seen), idLink(rival.id))))),
    item.decisions.length > 0 && section("Decisions", item.decisions.map((made) =>
      h("blockquote", made.text, meta(badge(made.verdict), made.by, day(made.time), made.reason)))),
    section("Evidence",
      item.evidence.map(({ id, time, quote }) => h("blockquote", quote, meta(day(time), idLink(id)))),
      !item.evidence.length && h("p.meta", "Nothing is quoted for it.")));
}

const DONE = { approve: "Approved.", reject: "Rejected.", deprecate: "Deprecated." };

/** Takes the action that the case offers under this key, if it has one. */
function act(item, key) {
  const { method, shown, keep_wording } = item.actions.find((action) => action.key === key) ?? {};
  const send = (name, asked) => decide(name, asked, DONE[method], () => leave(item));
  if (method === "edit") startEditing(item);
  else if (method === "approve") send("approve", { shown, keep_wording });
  else if (method) send("retire", { id: item.id, how: method });
}

/** No key acts until the next case is on the screen. */
function leave(item) {
  const place = cases.findIndex(({ id }) => id === item.id);
  const next = cases[place + 1] ?? cases[place - 1];
  current = null;
  if (next && here().name === "review") history.replaceState(null, "", linkTo(next));
}

function startEditing(item) {
  const field = h("textarea", { "aria-label": "Text", rows: 4, spellcheck: "false", autocomplete: "off" });
  field.value = item.rewording ?? item.text;
  const close = () => {
    field.remove();
    redraw();
  };
  const save = () =>
    decide("edit", { id: item.id, text: field.value }, "Approved in your words.", () => {
      field.remove();
      leave(item);
    });
  field.addEventListener("keydown", (event) => {
    if (event.key === "Escape") close();
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      save();
    }
  });
  document.querySelector(".statement").replaceWith(field);
  fill(document.querySelector(".actions"),
    h("button.primary", { onclick: save }, "Save and approve", h("kbd", "↵")),
    h("button", { onclick: close }, "Cancel", h("kbd", "esc")));
  document.querySelector(".queue").inert = true;
  field.focus();
}

const isIdle = () => current && !document.querySelector("textarea");

function move(step) {
  const go = () => {
    const next = isIdle() && cases[cases.indexOf(current) + step];
    if (!next) return;
    current = next;
    replace(linkTo(next));
  };
  return Object.assign(go, { repeats: true });
}

const onScreen = () => document.querySelector(".queue [aria-current]")?.hash.includes(current.id);
const press = (key) => [key, () => isIdle() && onScreen() && act(current, key)];

export const keys = { j: move(1), k: move(-1), ...Object.fromEntries([..."aoberd"].map(press)) };
