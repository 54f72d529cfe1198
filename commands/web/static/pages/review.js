// The review queue: a list, and one case beside its evidence. The route names the open case.

import { decide } from "../deciding.js";
import {
  actionButtons, badge, counted, day, empty, h, heading, idLink, inline, meta, number, prose, short,
  tabs, titleOf, words,
} from "../dom.js";
import { changed, here, replace, to } from "../route.js";
import { load as reload, outdate, redraw } from "../screen.js";

export const title = "Review";

const MORE_CASES = 50;
const CASES_AHEAD = 10;
const QUEUES = [[undefined, "Waiting"], ["drafts", "With minor drafts"], ["findings", "Findings"]];
const ORIGINS = {
  person: "remembered", instruction: "typed by the user", rule: "observed by a rule",
  model: "written by a model", agent: "stated by an agent", import: "imported",
};

let limit = MORE_CASES;
let shown = { cases: [] }; // What was last drawn.
let opened = null; // The open case, as it was when the person came to it.
let editor = null;

export async function load(route, { once, repo }) {
  const { cases, total } = await once("review", { repo, queue: route.queue, limit });
  const isApart = route.item && !cases.some(({ id }) => id === route.item);
  const apart = isApart && (await once("case", { id: route.item }));
  return { cases, total, apart, asked: route.item, waiting: route.queue ? undefined : total };
}

const find = ({ cases, apart, asked }, id) =>
  cases.find((item) => item.id === id) ?? (apart && [apart.id, asked].includes(id) ? apart : null);

export const covers = (data, loaded, route) =>
  loaded.repo === route.repo && loaded.queue === route.queue &&
  (route.item ? find(data, route.item) : data.cases.length || !data.total);

/** The route always names the case in full, so that no new draft can take its place. */
export function settle(data, route) {
  const item = route.item ? find(data, route.item) : data.cases[0];
  return item && item.id !== route.item && changed({ item: item.id });
}

export function draw(data, route, world) {
  const item = find(data, route.item);
  const cases = item && !data.cases.some(({ id }) => id === item.id) ? [item, ...data.cases] : data.cases;
  if (opened?.id !== item?.id) opened = item;
  shown = { cases, item, total: data.total };
  const legend = [h("kbd", "j"), h("kbd", "k"), "move", h("kbd", "u"), "undo"];
  const queues = tabs(QUEUES.map(([queue, label]) => [queue, label, changed({ queue, item: null })]), route.queue);
  return [
    heading(`${number(data.total)} ${route.queue === "findings" ? "open" : "waiting"}`, queues,
      h(".summary.legend", legend)),
    !item && empty("Nothing is waiting for review",
      "`ledger derive` proposes drafts, `ledger check` finds what has gone stale, and `ledger analyze` makes findings."),
    item && h(".review",
      h("nav.card.queue.scrolls", { "aria-label": "Queue", inert: isEditing() },
        cases.map((each) =>
          h("a", { href: changed({ item: each.id }), "aria-current": each === item && "true", tabindex: each !== item && -1 },
            h("span.text", inline(titleOf(each.rewording ?? each.text))),
            meta(labels(each), world.among(each.repo)))),
        data.cases.length < data.total && h("button.more", { onclick: more, tabindex: -1 }, "Show more")),
      detail(item, world)),
  ];
}

export function drawn(main) {
  const [queue, link] = [main.querySelector(".queue"), main.querySelector(".queue [aria-current]")];
  if (!link) return;
  const least = link.offsetTop + link.offsetHeight - queue.clientHeight;
  queue.scrollTop = Math.min(link.offsetTop, Math.max(queue.scrollTop, least));
  if (isEditing()) editor.field.focus({ preventScroll: true });
}

function more() {
  if (limit > shown.cases.length + MORE_CASES) return;
  limit += MORE_CASES;
  reload();
}

const isEditing = () => Boolean(shown.item) && editor?.id === shown.item.id;
const hasChanged = () => shown.item.version !== opened?.version;

function labels({ concern, status, category, kind }) {
  const [state, sort] = [concern ?? status, category ?? kind];
  return [badge(state), sort !== state && sort];
}

function detail(item, world) {
  const section = (name, ...content) => h("section", h("h2", name), content);
  const seen = item.conversations > 0 && `seen in ${counted(item.conversations, "conversation")}`;
  const statement = item.prose
    ? h(".statement.document", prose(item.prose))
    : h("p.text.statement", item.words ? words(item.words) : inline(item.text));
  return h("article.card.case", { "data-id": item.id },
    meta(labels(item), world.nameOf(item.repo) ?? "global",
      item.agent, ORIGINS[item.origin], seen, idLink(item.id)),
    item.prose && !isEditing() ? [actions(item), statement] : [isEditing() ? editor.field : statement, actions(item)],
    item.action && section("What to do", item.path && meta(item.line ? `${item.path}:${item.line}` : item.path),
      h("p.text", inline(item.action))),
    ["stale", "drifting"].includes(item.freshness) &&
      section(`Why it is ${item.freshness}`, h("p", inline(item.freshness_reason ?? "")),
        item.freshness_commit && meta(h("span", "commit ", h("code", short(item.freshness_commit))))),
    item.against.length > 0 && section(`Conflicts with (${item.conflict})`, item.against.map((rival) =>
      h("blockquote.rival", inline(rival.text),
        meta(badge(rival.status), ORIGINS[rival.origin], day(rival.last_seen), idLink(rival.id))))),
    item.decisions.length > 0 && section("Decisions", item.decisions.map((made) =>
      h("blockquote", inline(titleOf(made.text)), meta(badge(made.verdict), made.by, day(made.time), made.reason)))),
    item.evidence.length > 0 && section("Evidence",
      item.evidence.map(({ id, time, quote }) => h("blockquote", quote, meta(day(time), idLink(id))))));
}

function actions(item) {
  const cancel = h("button", { onclick: stopEditing }, "Cancel", h("kbd", "esc"));
  if (hasChanged()) {
    const accept = () => {
      opened = item;
      redraw();
    };
    return h(".notice", { role: "alert" },
      h("p", "This case changed elsewhere while it was open, and is now ", badge(item.status), "."),
      h(".actions", h("button", { onclick: accept }, "Decide on it anyway"), isEditing() && cancel));
  }
  if (isEditing()) {
    return h(".actions", h("button.primary", { onclick: save }, "Save and approve", h("kbd", "↵")), cancel);
  }
  return h(".actions", actionButtons(item, (action) => act(action.key)),
    item.kind === "run" && h("a.button", { href: to("runs", item.id) }, "Compare side by side"));
}

/** Takes the action that the case on the screen offers under this key, if it has one. */
function act(key) {
  const action = shown.item?.actions.find((each) => each.key === key);
  if (!action || hasChanged() || isEditing()) return;
  action.method === "edit" ? startEditing(shown.item) : take(shown.item, action);
}

function take(item, action, text) {
  const order = shown.cases.map(({ id }) => id); // A load may drop the item before its answer comes.
  const then = (ids) => {
    if (editor?.id === item.id) editor = null;
    leave(item, order, new Set([...ids, ...item.against.map(({ id }) => id)]));
  };
  decide(item, action, { text, then, undone: () => (opened = null) });
}

/** The next case shows at once. Those that the decision touched come back with the next load. */
function leave(item, order, touched) {
  const isOpen = here().name === "review" && touched.has(here().item);
  if (isOpen) opened = null;
  if (here().name !== "review" || !item.concern) {
    outdate();
    return reload();
  }
  const remains = ({ id }) => !touched.has(id);
  outdate((data) => {
    const cases = data.cases.filter(remains);
    const total = data.total - (data.cases.length - cases.length);
    const apart = data.apart && remains(data.apart) && data.apart;
    return { ...data, cases, total, apart, waiting: data.waiting && total };
  });
  const earlier = order.slice(0, order.indexOf(here().item));
  const left = shown.cases.filter(remains);
  const next = left.find(({ id }) => order.includes(id) && !earlier.includes(id)) ?? left.at(-1);
  isOpen ? replace(changed({ item: next?.id })) : redraw();
}

function startEditing({ id, text, rewording }) {
  const field = h("textarea", { "aria-label": "Text", spellcheck: "false", autocomplete: "off", onkeydown });
  field.value = rewording ?? text;
  field.rows = Math.min(28, 3 + field.value.split("\n").length + Math.floor(field.value.length / 120));
  field.classList.toggle("document", field.value.includes("\n"));
  editor = { id, field };
  redraw();
}

function onkeydown(event) {
  if (event.key === "Escape") stopEditing();
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    if (!event.repeat) save();
  }
}

function save() {
  const action = shown.item.actions.find(({ method }) => method === "edit");
  if (!hasChanged()) take(shown.item, action, editor.field.value);
}

function stopEditing() {
  editor = null;
  redraw();
}

function move(step) {
  const run = () => {
    const place = shown.cases.indexOf(shown.item) + step;
    if (isEditing()) return;
    if (place + CASES_AHEAD > shown.cases.length && shown.cases.length < shown.total) more();
    if (shown.cases[place]) replace(changed({ item: shown.cases[place].id }));
  };
  return Object.assign(run, { repeats: true });
}

export const keys = {
  j: move(1), k: move(-1), ...Object.fromEntries([..."aoberd"].map((key) => [key, () => act(key)])),
};
