// Search, as one types.

import { call } from "../api.js";
import { badge, day, empty, fill, h, idLink, meta, pager, tabs } from "../dom.js";
import { changed, go, here, replace, to } from "../route.js";

export const title = "Search";
export const drawsInPassing = true;

const TYPING_MS = 200;
const KINDS = [
  [undefined, "Everything"], ["knowledge", "Knowledge"], ["message", "Messages"],
  ["tool_call", "Tool calls"], ["error", "Errors"],
];

let timer;
const field = h("input", {
  type: "search", "aria-label": "Search", autocomplete: "off", spellcheck: "false",
  placeholder: "Words, a question, or a \"quoted phrase\"",
  oninput() {
    clearTimeout(timer);
    timer = setTimeout(ask, TYPING_MS);
  },
});
const kinds = h("div");
let isArriving = false;
const bar = h(".searchbar", { onshown: takeKeys }, field, kinds);

/** Within the key press that brings the field, so that no letter after it is lost. */
function takeKeys() {
  if (isArriving) field.focus({ preventScroll: true });
  isArriving = false;
}

function ask() {
  timer = null;
  if (here().name === "search") replace(changed({ q: field.value }));
}

export const begin = () => (field.isConnected ? field.select() : go(to("search")));

export function controls(_, route) {
  if (!timer) field.value = here().q ?? "";
  fill(kinds, tabs(KINDS.map(([kind, label]) => [kind, label, changed({ kind })]), route.kind));
  isArriving = !field.isConnected && !route.q;
  return bar;
}

export function load(route, world) {
  if (!route.q?.trim()) return null;
  return call("search", { text: route.q, kind: route.kind, repo: world.repo, page: +route.page || 1 });
}

export function draw(page, route, world) {
  if (!world.events) return empty("Nothing to search yet", "`ledger init` imports past sessions.");
  if (!page) return empty("Search all that was said, run and learned", "Press `/` on any page to come here.");
  if (!page.rows.length) {
    return empty("Nothing matches", `Try other words${world.repo ? ", or choose All repos above" : ""}.`);
  }
  return [h("article.card.hits", page.rows.map((found) => hit(found, world))), pager(page)];
}

function hit(found, world) {
  const isTurn = found.session_id && found.id.includes(":");
  const matched = found.highlights.map((span) => [...found.excerpt].slice(...span).join("").toLowerCase());
  const turn = { focus: found.id, words: [...new Set(matched)].join(" ") };
  const href = isTurn ? to("sessions", found.session_id, turn) : to("why", found.id);
  const who = found.lesson
    ? `lesson (${found.lesson}), said by the ${found.role}`
    : found.name ?? found.role ?? found.kind;
  const later = found.replacement;
  return h(".row",
    h(".body",
      meta(h("strong", who), world.among(found.repo), found.title, day(found.time), found.changed),
      h("a.text", { href, "data-kind": found.kind }, highlighted(found)),
      later && h("p", h("strong", "Later "), idLink(later.id), " ", later.text)),
    badge(found.kind === "error" ? "failed" : found.status),
    idLink(found.id));
}

function highlighted({ excerpt, highlights }) {
  const chars = [...excerpt]; // The server counts code points.
  const edges = [0, ...highlights.flat(), chars.length];
  return edges.slice(1).map((end, index) => {
    const text = chars.slice(edges[index], end).join("");
    return index % 2 ? h("mark", text) : text;
  });
}
