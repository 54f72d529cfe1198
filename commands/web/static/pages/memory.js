// Any view at any moment, and what changed in it between two.

import { call } from "../api.js";
import {
  badge, capital, counted, empty, h, idLink, inline, meta, minute, pager, select, tabs, utcDay, words,
} from "../dom.js";
import { kindOf, roots, sourceLine } from "../lineage.js";
import { changed, here, replace, to } from "../route.js";
import { slider } from "../slider.js";

export const title = "Memory";

const MAIN_VIEWS = {
  bootstrap: "Brief", handbook: "Handbook", facts: "Facts", understanding: "Understanding",
  priority: "Priority",
};
const STUDY_VIEWS = ["understanding", "growth", "profile", "relationships", "timeline", "notes"];
const OWN_PAGES = ["activity", "milestones", "sessions"];
const START = "start";
const QUOTES_PER_CHANGE = 2;

export async function controls(route, world) {
  if (!world.events) return null;
  const axes = [
    [false, "Known", changed({ until: null })],
    [true, "Happened", changed({ until: "now", at: null, from: null })],
  ];
  if (STUDY_VIEWS.includes(route.subject)) return slider(await byLog(world, null));
  const axis = tabs(axes, Boolean(route.until));
  axis.title = "Known: what the ledger held then. Happened: what today's ledger holds up to then.";
  return slider(await (route.until ? byCalendar : byLog)(world, axis));
}

async function byLog(world, axis) {
  const milestones = await world.once("milestones");
  const route = here(); // A handle may have moved meanwhile.
  const stops = [
    { id: START, weight: 0, caption: ["The beginning", "nothing recorded"] },
    ...milestones.map(stopOf),
    { id: null, weight: 0, caption: ["Now", counted(world.events, "event")] },
  ];
  const at = route.at ? placeOf(route.at, stops) : stops.length - 1;
  const earlier = stops.slice(0, Math.max(0, at - 1)).findLast(({ kind }) => kind === "mark");
  const toggled = changed({ from: route.from ? null : (earlier?.id ?? START) });
  return {
    stops,
    at,
    from: route.from ? Math.min(at, placeOf(route.from, stops)) : null,
    choose: (first, last) =>
      replace(changed({ from: first !== null && (stops[first].id ?? "now"), at: stops[last].id })),
    tools: [axis, h("a.button", { href: toggled, "aria-current": route.from && "true" }, "Compare")],
  };
}

function stopOf({ id, kind, label, recorded, learned }) {
  const decision = label === "item.decided" ? "A decision" : "A fact stated";
  const step = label.includes(".") ? `Event ${id}` : `During ${label}`;
  const what = { mark: `Mark “${label}”`, run: `After ${label}`, decision, step }[kind];
  const name = (kind === "mark" || kind === "run") && label;
  return { id, kind, name, weight: learned, caption: [what, minute(recorded)] };
}

/** Stops are thinned as the log grows, so an older URL may name an event between two. */
function placeOf(id, stops) {
  const exact = stops.findIndex((stop) => (stop.id ?? "now") === id);
  if (exact >= 0) return exact;
  const [writer, seq] = id.split(":");
  const isBefore = (stop) =>
    stop.kind !== "mark" && stop.id?.startsWith(`${writer}:`) && +stop.id.split(":")[1] <= +seq;
  return Math.max(0, stops.findLastIndex(isBefore));
}

async function byCalendar(world, axis) {
  const { periods } = (await world.once("activity", { repo: world.repo })).work;
  const stops = periods.map((period, index) => ({
    id: periods[index + 1]?.start ?? "now",
    name: utcDay(period.start),
    weight: period.prompts,
    caption: [utcDay(period.start), counted(period.prompts, "prompt")],
  }));
  if (!stops.length) stops.push({ id: "now", weight: 0, caption: ["Now", "nothing is dated"] });
  const at = stops.findIndex((stop) => stop.id >= here().until);
  const choose = (_, last) => replace(changed({ until: stops[last].id }));
  return { stops, at: at < 0 ? stops.length - 1 : at, from: null, choose, tools: axis };
}

/** What the server takes for an id in the URL. */
export async function pointOf(id, world) {
  if (!id || id === "now") return undefined;
  if (id === START) return {};
  return (await world.once("milestones")).find((stop) => stop.id === id)?.point ?? id;
}

export async function load(route, world) {
  const view = route.subject ?? "bootstrap";
  const studies = STUDY_VIEWS.includes(view) ? await world.once("studies") : [];
  const asked = {
    view,
    repo: world.repo,
    name: studies.find(({ key }) => key === route.study)?.name,
    at: await pointOf(route.at, world),
    until: route.until === "now" ? undefined : route.until,
    page: +route.page || 1,
  };
  if (!route.from) return { view, studies, ...(await call("view", asked)) };
  if (route.from === "now") return { view, studies, counts: {}, page: { rows: [], number: 1 } };
  const start = await pointOf(route.from, world);
  return { view, studies, ...(await call("diff", { ...asked, start })) };
}

export function draw(data, route, world) {
  const at = route.at === START ? null : route.at;
  return [
    chooser(data, route, world),
    data.counts ? changes(data, route, at) : outline(data, at, world),
    pager(data.page),
  ];
}

function chooser({ view, studies, counts, page }, route, world) {
  const link = (subject) => changed({ subject, until: !STUDY_VIEWS.includes(subject) && route.until });
  const main = Object.entries(MAIN_VIEWS).filter(([name]) => name in world.views);
  const others = Object.keys(world.views).filter((v) => !MAIN_VIEWS[v] && !OWN_PAGES.includes(v));
  const open = (name) => location.assign(link(name));
  const study = (key) => location.assign(changed({ study: key }));
  return h(".heading",
    tabs(main.map(([name, label]) => [name, label, link(name)]), view),
    select("Other views", [["bootstrap", "More…"], ...others.map((v) => [v, capital(v)])], view, open),
    studies.length > 1 &&
      select("Study", [["", "Default study"], ...studies.map((s) => [s.key, s.name])], route.study, study),
    h(".summary", counts
      ? Object.entries(counts).map(([change, count]) => h(`span.tally.${change}`, `${count} ${change}`))
      : page.total > 0 && world.views[view]));
}

function outline({ page, text }, at, world) {
  if (!world.events) return empty("Nothing is recorded yet", "`ledger init` imports past sessions.");
  if (!page.rows.length) {
    return h(".empty", h("h2", "Nothing here at this point"), h("p", inline(text.replace(/^# .*\n/, ""))));
  }
  return h("article.card.outline", page.rows.map((row, index) => [
    row.section && row.section !== page.rows[index - 1]?.section && h("h2", row.section),
    h(".row",
      h(".body", h("p.text", inline(row.text)), row.notes.length > 0 && meta(row.notes.map((note) => h("span", inline(note))))),
      row.state !== "active" && badge(row.state),
      idLink(row.id, at)),
  ]));
}

function changes({ page }, route, at) {
  if (!page.rows.length) return empty("No change between these points", "Drag a handle further.");
  return h("article.card.changes", page.rows.map(({ id, change, words: parts, states, causes }) => {
    const known = change === "retired" ? route.from : at;
    const moved = states[0] !== states[1] && states.filter(Boolean).join(" → ");
    return h(`.row.${change}`,
      h("span.sign", { title: change }, { added: "+", changed: "~", retired: "−" }[change]),
      h(".body", h("p.text", words(parts)), grounds(causes)),
      badge(moved),
      idLink(id, known));
  }));
}

function grounds(causes) {
  const each = Math.ceil(QUOTES_PER_CHANGE / causes.length);
  const found = causes.flatMap((cause) => roots([cause]).slice(0, each));
  return [...new Map(found.map((root) => [root.id, root])).values()].map((root) =>
    h(".ground",
      h("a.kind", { href: to("why", root.id) }, kindOf(root)),
      h("span.words", inline(root.quote || root.says)),
      sourceLine(root, `line ${root.line}`)));
}
