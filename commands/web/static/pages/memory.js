// Any view at any moment, and what changed in it between two.

import { call } from "../api.js";
import {
  badge, capital, counted, day, empty, h, idLink, inline, meta, pager, select, tabs, words,
} from "../dom.js";
import { kindOf, roots, sourceLine } from "../lineage.js";
import { changed, go, to } from "../route.js";
import { calendarStops, logStops, pointOf, START, timeline } from "../timeline.js";

export const title = "Memory";
export const prefersRepo = true; // A brief is for one repo.
export const drawsInPassing = true;

const MAIN_VIEWS = {
  bootstrap: "Brief", handbook: "Handbook", facts: "Facts", skills: "Skills", findings: "Findings",
  staleness: "Staleness", priority: "Priority",
};
const STUDY_VIEWS = ["understanding", "growth", "profile", "relationships", "timeline", "notes"];
const OWN_PAGES = ["activity", "milestones", "sessions"];
const QUOTES_PER_CHANGE = 2;

export const controls = (data, route, world) => (data && world.events ? timeline(data, route) : null);

export async function load(route, world) {
  const view = route.subject ?? "bootstrap";
  const studies = STUDY_VIEWS.includes(view) ? await world.once("studies") : [];
  const isDated = world.dated.includes(view) && !STUDY_VIEWS.includes(view);
  const isCalendar = isDated && Boolean(route.until);
  const stops = await (isCalendar ? calendarStops : logStops)(route, world);
  const name = studies.find(({ key }) => key === route.study)?.name;
  const asked = { view, repo: world.repo, name, page: +route.page || 1 };
  const about = { view, studies, stops, isDated, isCalendar };
  if (isCalendar) {
    const until = route.until === "now" ? undefined : route.until;
    const { since } = stops.find(({ id }) => id === route.until);
    return { ...about, since, ...(await call("view", { ...asked, until })) };
  }
  asked.at = await pointOf(route.at, world);
  if (!route.from) return { ...about, ...(await call("view", asked)) };
  if (route.from === "now") return { ...about, counts: {}, page: { rows: [], number: 1 } };
  return { ...about, ...(await call("diff", { ...asked, start: await pointOf(route.from, world) })) };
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
  const link = (subject) => changed({ subject });
  const main = Object.entries(MAIN_VIEWS).filter(([name]) => name in world.views);
  const others = Object.keys(world.views).filter((v) => !MAIN_VIEWS[v] && !OWN_PAGES.includes(v));
  const open = (name) => go(link(name));
  const study = (key) => go(changed({ study: key }));
  return h(".heading",
    tabs(main.map(([name, label]) => [name, label, link(name)]), view),
    select("Other views", [["bootstrap", "More…"], ...others.map((v) => [v, capital(v)])], view, open),
    studies.length > 1 &&
      select("Study", [["", "Default study"], ...studies.map((s) => [s.key, s.name])], route.study, study),
    h(".summary", counts
      ? Object.entries(counts).map(([change, count]) => h(`span.tally.${change}`, `${count} ${change}`))
      : page.total > 0 && !MAIN_VIEWS[view] && world.views[view]));
}

function outline({ view, page, text, since }, at, world) {
  if (!world.events) return empty("Nothing is recorded yet", "`ledger init` imports past sessions.");
  if (!page.rows.length) {
    return h(".empty", h("h2", "Nothing here at this point"), h("p", inline(text.replace(/^# .*\n/, ""))));
  }
  const isNew = ({ time }) => since && time && Date.parse(time) >= Date.parse(since);
  const fresh = page.rows.filter(isNew).length;
  return h(`article.card.outline.${view}`,
    view === "handbook" && h("header", h("h1", `Handbook of ${world.nameOf(world.repo)}`),
      meta(counted(page.total, "line"), fresh > 0 && h("span.tally.added", `${fresh} new or seen again`))),
    page.rows.map((row, index) => {
      const before = page.rows[index - 1];
      const opens = row.section !== before?.section;
      return [
        row.section && opens && h("h2", inline(row.section)),
        row.part && (opens || row.part !== before.part) && h("h3", row.part),
        line(row, at, world, isNew(row)),
      ];
    }));
}

function line({ id, text, state, section, notes, repo, time, later_word: later }, at, world, isNew) {
  const said = [world.among(repo), ...notes.map((note) => h("span", inline(note))), time && day(time)];
  return h(`${id ? "a" : "div"}.row${isNew ? ".new" : ""}`, { href: id && to("why", id, { at }) },
    h(".body",
      h("p.text", later ? h("s", inline(text)) : inline(text)),
      later && h("p.later", h("strong", "Later: "), inline(later)),
      said.some(Boolean) && meta(said)),
    ![section.toLowerCase(), "active"].includes(state) && badge(state));
}

function changes({ page }, route, at) {
  if (!page.rows.length) return empty("No change between these points", "Drag a handle further.");
  return h("article.card.changes", page.rows.map(({ id, change, words: parts, moves, causes }) => {
    const known = change === "retired" ? route.from : at;
    return h(`.row.${change}`,
      h("span.sign", { title: change }, { added: "+", changed: "~", retired: "−" }[change]),
      h(".body", h("p.text", words(parts)), grounds(causes)),
      moves.map((steps) => badge(change === "retired" && steps.length === 1 ? `was ${steps[0]}` : steps.join(" → "))),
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
