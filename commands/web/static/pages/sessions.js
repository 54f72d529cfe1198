// The list of conversations, and one as a transcript.

import { call } from "../api.js";
import {
  badge, clock, counted, day, empty, h, heading, idLink, inline, meta, minute, number, pager, prose,
  replaceText, short, weekday,
} from "../dom.js";
import { to } from "../route.js";

export const title = "Sessions";
export const inRepo = true;

const SPEAKERS = { user: "You", assistant: "Agent", delegator: "Parent agent", other: "Other" };
const DIFF_LINES = { "+": "ins", "-": "del", "@": "span.gap" };
const OPEN_DIFF_LINES = 30;

export function load(route, world) {
  const page = +route.page || 1;
  if (!route.subject) return call("sessions", { repo: world.repo, page });
  return call("transcript", { id: route.subject, focus: route.focus, page });
}

export const draw = (data, route, world) => (route.subject ? transcript : list)(data, route, world);

const period = ({ started, ended }) =>
  day(started) === day(ended) ? minute(ended) : `${day(started)} – ${day(ended)}`;

const about = (session, branch) => [
  period(session), session.source, branch,
  counted(session.prompts ?? 0, "prompt"), counted(session.tool_calls ?? 0, "tool call"),
];

function list({ page, fates }, _, world) {
  if (!page.rows.length) return empty("No sessions", "Run `ledger init`, or `ledger ingest PATH`.");
  return [
    heading("Sessions"),
    h("article.card.sessions", page.rows.map((session) =>
      h("a.row", { href: to("sessions", session.id) },
        h(".body", h("p.text", inline(session.title || "Untitled")),
          meta(world.among(session.repo), ...about(session, session.branch))),
        session.parent && badge("subagent"),
        badge(fates[session.id])))),
    pager(page),
  ];
}

function transcript({ session, page, prose: texts, diffs, work }, route, world) {
  const branch = session.branch &&
    h("a", { href: to("branches", session.branch.key, { repo: world.keyOf(session.repo) }) }, session.branch.name);
  const turn = (entry, index) => {
    const isFocus = entry.id === route.focus;
    const body = texts[entry.id]
      ? message(entry, texts[entry.id])
      : entry.event?.tool && toolCall(entry, diffs[entry.id], isFocus, session);
    const element = h(isFocus ? ".turn.focus" : ".turn", body);
    return [
      day(entry.time) !== day(page.rows[index - 1]?.time) && h("h2.date", weekday(entry.time)),
      isFocus && route.words ? marked(element, route.words) : element,
    ];
  };
  return h(".transcript",
    heading(session.title),
    meta(world.nameOf(session.repo), ...about(session, branch), session.model,
      session.parent && h("a", { href: to("sessions", session.parent) }, "parent session")),
    work && outcome(work),
    pager(page),
    h(".turns", page.rows.map(turn)),
    pager(page));
}

function marked(element, words) {
  const escaped = words.split(" ").filter(Boolean).map((word) => word.replace(/[^\p{L}\p{N}_]/gu, "."));
  const pattern = new RegExp(escaped.sort((a, b) => b.length - a.length).join("|") || "$^", "giu");
  for (const part of element.querySelectorAll(".prose, pre")) {
    replaceText(part, pattern, (word) => h("mark", word));
  }
  return element;
}

function outcome({ outcome: { fate, files = [] }, commits }) {
  const lines = (field) => files.reduce((sum, file) => sum + (file[field] ?? 0), 0);
  return h("section.card.outcome",
    h("h2", "What became of it ", badge(fate)),
    fate && meta(`${counted(lines("written"), "line")} written`, `${number(lines("committed"))} committed`,
      `${number(lines("standing"))} still there`),
    commits.map(({ sha, subject, reverted_by: by }) =>
      h("p", h("code", short(sha)), " ", subject, " ", by && badge(`reverted by ${short(by)}`))));
}

const line = ({ line: place }) => place > 0 && `line ${place}`;

function message({ id, time, event }, text) {
  return h(".message", { "data-role": event.role },
    meta(h("strong", event.name ?? SPEAKERS[event.role]), clock(time), line(event), idLink(id)),
    prose(text));
}

function toolCall({ id, time, event }, diff, isFocus, { cwd }) {
  const cut = (event.output_chars ?? 0) > [...(event.output ?? "")].length;
  const isDone = event.outcome === "ok";
  const count = (sign) => diff.lines.filter((text) => text[0] === sign).length;
  const target = cwd && event.target?.startsWith(`${cwd}/`) ? event.target.slice(cwd.length + 1) : event.target;
  const texts = diff ? [!isDone && event.output] : [event.target, event.input, event.output];
  return h("details.call", { id: `turn-${id}`, open: isFocus || (isDone && diff?.lines.length <= OPEN_DIFF_LINES) },
    h("summary", h("strong", event.tool), h("span.target", target || event.input),
      diff && [h("span.tally.added", `+${count("+")}`), h("span.tally.lost", `−${count("-")}`)],
      !isDone && badge(event.outcome)),
    diff && h("pre.diff", diff.lines.map((text) => h(DIFF_LINES[text[0]] ?? "span", text.slice(1) || " ")),
      diff.more && h("span.gap", "and more")),
    texts.map((text) => text && h("pre", text)),
    meta(clock(time), line(event), idLink(id), cut && !diff && `cut from ${counted(event.output_chars, "character")}`));
}
