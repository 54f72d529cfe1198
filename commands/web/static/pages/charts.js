// Activity, knowledge, tokens, staleness and a study's growth.

import { call } from "../api.js";
import { h, heading, inline, select, utcDay } from "../dom.js";
import { chart, compact, shares } from "../plot.js";
import { changed, go, to } from "../route.js";

export const title = "Charts";

export async function load(route, { repo, once }) {
  const studies = await once("studies");
  const [name, second] = [route.study, route.against].map((wanted) =>
    studies.find(({ key }) => key === wanted)?.name);
  return {
    studies,
    activity: await once("activity", { repo }),
    freshness: await call("freshness", { repo }),
    steps: !second && (await call("growth", { name })),
    curves: second && (await call("curves", { first: name, second })),
  };
}

const blank = (name, advice) =>
  h("figure.card.chart", h("figcaption", h("h2", name)), h("p.blank", h("span", inline(advice))));

const columns = (rows, fields) =>
  Object.fromEntries(Object.entries(fields).map(([name, field]) =>
    [name, rows.map((row) => (typeof field === "string" ? row[field] : field(row)))]));

export function draw({ activity, freshness, steps, curves, studies }, route) {
  const choices = studies.map(({ key, name }) => [key, name]);
  const picker = (label, parameter, none) =>
    select(label, [["", none], ...choices], route[parameter], (key) =>
      go(changed({ [parameter]: key })));
  return [
    totals(activity),
    h(".charts", knowledge(activity.knowledge), work(activity.work), staleness(freshness)),
    heading("Study", studies.length > 1 &&
      [picker("Study", "study", "Default study"), picker("Compare with", "against", "Compare with…")],
      curves && claimsLink(curves)),
    h(".charts", curves ? sideBySide(curves) : growth(steps)),
  ];
}

function totals(activity) {
  const sum = (field) => activity.work.periods.reduce((total, period) => total + period[field], 0);
  const figures = {
    Prompts: sum("prompts"), "Tool calls": sum("tool_calls"), "Output tokens": sum("output_tokens"),
    "Active facts": activity.knowledge.periods.at(-1)?.active ?? 0,
  };
  return h("dl.totals", Object.entries(figures).map(([name, value]) =>
    h(".card", h("dt", name), h("dd", compact(value)))));
}

const days = (periods) => periods.map(({ start }) => utcDay(start));

function knowledge({ periods }) {
  if (!periods.length) return blank("Knowledge", "`ledger remember` records a fact.");
  const series = columns(periods, { facts: "facts", "active now": "active" });
  return chart("Knowledge", days(periods), series, { lines: true });
}

function work({ unit, periods }) {
  if (!periods.length) return blank("Activity", "`ledger init` imports past sessions.");
  const of = (name, fields) => {
    const series = columns(periods, fields);
    return Object.values(series).flat().some(Boolean) && chart(name, days(periods), series);
  };
  const succeeded = (period) => period.tool_calls - period.failed_calls;
  return [
    of(`Messages by ${unit}`, { replies: "replies", prompts: "prompts" }),
    of(`Tool calls by ${unit}`, { succeeded, failed: "failed_calls" }),
    of(`Tokens by ${unit}`, {
      "cache read": "cache_read_tokens", "cache write": "cache_write_tokens",
      input: "input_tokens", output: "output_tokens",
    }),
    of(`Output tokens by ${unit}`, { output: "output_tokens" }),
  ];
}

function staleness({ fresh = 0, drifting = 0, stale = 0 }) {
  if (fresh + drifting + stale) return shares("Staleness", { fresh, drifting, stale });
  return blank("Staleness", "`ledger check` compares a repo's facts with its checkout.");
}

function growth(steps) {
  if (!steps.length) return blank("Growth", "`ledger study` reads your history in batches.");
  const labels = steps.map(({ batch }) => `Batch ${batch}`);
  const of = (name, fields, options) => chart(name, labels, columns(steps, fields), options);
  const dropped = (step) => step.contradicted + step.retired;
  return [
    of("Claims", { claims: "claims" }, { lines: true }),
    of("Edits by batch", { added: "added", confirmed: "confirmed", revised: "revised", "in doubt or retired": dropped }),
    of("Tokens by batch", { input: "input_tokens", output: "output_tokens" }),
    of("New wording by batch", { characters: "changed_chars" }),
  ];
}

/** The batches that both studies have read, each as a pair of steps. */
function shared({ first, second }) {
  const others = new Map(second.steps.map((step) => [step.batch, step]));
  return first.steps.filter(({ batch }) => others.has(batch)).map((step) => [step, others.get(step.batch)]);
}

function claimsLink(curves) {
  const [one, other] = shared(curves).at(-1) ?? [];
  return one && h("a.button", { href: to("runs", other.run, { against: one.run }) }, "Compare their claims");
}

function sideBySide(curves) {
  const pairs = shared(curves);
  if (!pairs.length) return blank("Growth", "No batch was read by both. `ledger replay study` reads them again.");
  const labels = pairs.map(([{ batch }]) => `Batch ${batch}`);
  const of = (name, figure) => chart(name, labels, columns(pairs, {
    [curves.first.study]: ([step]) => figure(step),
    [curves.second.study]: ([, step]) => figure(step),
  }), { lines: true });
  return [
    of("Claims", (step) => step.claims),
    of("Refused edits by batch", (step) => step.refused),
    of("Tokens by batch", (step) => step.input_tokens + step.output_tokens),
    of("New wording by batch", (step) => step.changed_chars),
  ];
}
