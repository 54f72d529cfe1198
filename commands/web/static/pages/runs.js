// Two runs side by side, to adopt or discard.

import { call } from "../api.js";
import { decide } from "../deciding.js";
import {
  actionButtons, badge, empty, h, heading, idLink, meta, minute, number, pager, prose, select, words,
} from "../dom.js";
import { changed, go } from "../route.js";

export const title = "Runs";
export const inRepo = true;

const STATES = { draft: "candidate", active: "adopted", rejected: "discarded", superseded: "replaced" };
const FIGURES = {
  entries: "Entries", input_tokens: "Tokens in", output_tokens: "Tokens out", failed: "Failed",
  approved: "You approved", rejected: "You rejected",
};

export async function load(route, world) {
  const runs = await world.once("runs", { repo: world.repo });
  const run = route.subject ?? (runs.find(({ status }) => status === "draft") ?? runs[0])?.id;
  if (!run) return { runs };
  const found = await call("compare", { run, against: route.against, repo: world.repo, page: +route.page || 1 });
  const caseOf = ({ run: id }) => runs.find((each) => each.id === id)?.status && world.once("case", { id });
  return { runs, run, ...found, cases: await Promise.all(found.sides.map(caseOf)) };
}

/** The route names the run, so that the page stays with it once it is decided. */
export const settle = ({ run }, route) => run && !route.subject && changed({ subject: run });
export const covers = ({ run }, loaded, route) =>
  !loaded.subject && route.subject === run && ["repo", "against", "page"].every((key) => loaded[key] === route[key]);

export function draw({ runs, run, sides, cases, counts, page }, route, world) {
  if (!run) {
    return empty("No runs to compare",
      "`ledger derive` builds summaries, and `ledger replay` tries another model or prompt.");
  }
  const choice = ({ id, kind, study, batch, started }) =>
    [id, `${study ? `study ${study}, batch ${batch}` : `${kind} ${id}`} · ${minute(started)}`];
  // Claims compare only with claims.
  const isBatch = (id) => runs.some((one) => one.id === id && one.study);
  const rivals = runs.filter(({ id, study }) => id !== run && Boolean(study) === isBatch(run));
  const open = (changes) => go(changed(changes));
  const baseline = !cases[1] || cases[1].status === "active" ? "What it replaced" : "What is in use now";
  const pickers = [
    select("Earlier run", [["", baseline], ...rivals.map(choice)], route.against, (against) => open({ against })),
    select("Later run", runs.map(choice), run, (subject) =>
      open({ subject, against: isBatch(subject) === isBatch(run) && route.against })),
  ];
  const tallies = Object.entries(counts).map(([name, count]) => h(`span.tally.${name}`, `${number(count)} ${name}`));
  return [
    heading("Compare runs", h(".summary", tallies)),
    h(".sides", sides.map((side, index) => card(side, cases[index], pickers[index]))),
    page.rows.length ? h("article.card.pairs", page.rows.map((row) => pair(row, world))) : empty("These two came to the same"),
    pager(page),
  ];
}

function card(side, candidate, picker) {
  return h("section.card.side",
    picker,
    meta(candidate && badge(STATES[candidate.status] ?? candidate.status), side.models.join(", "),
      side.duration_ms > 0 && `${(side.duration_ms / 1000).toFixed(1)} s`),
    candidate && h("p", candidate.text),
    candidate && h(".actions", actionButtons(candidate, (action) => decide(candidate, action), { withKeys: false })),
    h("dl.figures", Object.entries(FIGURES).map(([name, label]) =>
      h("div", h("dt", label), h("dd", number(side[name]))))));
}

function pair({ sides, verdicts, words: parts, prose: whole }, world) {
  return h(".sides", sides.map((entry, index) => entry
    ? h("div",
        meta(entry.kind, world.among(entry.repo), idLink(entry.id), verdicts[index] && badge(verdicts[index])),
        whole ? h(index ? "ins.whole" : "del.whole", prose(whole)) : h("p.text", words(parts, index ? "delete" : "insert")))
    : h(".absent")));
}
