// A file with its blame. Each stretch leads to the turn that wrote it.

import { call } from "../api.js";
import { counted, day, empty, h, heading, inline, meta, number, pager, short } from "../dom.js";
import { changed, to } from "../route.js";
import { redraw } from "../screen.js";

export const title = "Files";
export const needsRepo = true;
export const inRepo = true;

const LISTED_FILES = 100;
const LISTED_AUTHORS = 5;
const LISTED_SPANS = 6;

const field = h("input", {
  type: "search", "aria-label": "Find a file", placeholder: "Find a file", autocomplete: "off", oninput: redraw,
});
const bar = h(".searchbar.slim", field);

export const controls = () => bar;

export async function load(route, { once, repo }) {
  const { checkout, files } = repo ? await once("files", { repo }) : { files: [] };
  const file = route.subject ? files.find(({ key }) => key === route.subject) : files[0];
  const refused = (error) => (error.status === 400 || error.status === 404 ? { refusal: error.message } : Promise.reject(error));
  const asked = file && { id: `${checkout}/${file.name}`, page: +route.page || 1, focus: route.focus };
  return { checkout, files, file, blame: file && (await call("blame", asked).catch(refused)) };
}

export function draw({ checkout, files, file, blame }, route, world) {
  if (!checkout) return empty("No checkout of this repo is known here", "Run `ledger ui` in its checkout.");
  const wanted = field.value.toLowerCase().split(/\s+/);
  const found = files.filter(({ name }) => wanted.every((word) => name.toLowerCase().includes(word)));
  return h(".review.narrow",
    h("nav.card.queue.scrolls", { "aria-label": "Files" }, found.slice(0, LISTED_FILES).map((each) =>
      h("a", { href: to("files", each.key, { repo: world.repoKey }), "aria-current": each === file && "true", title: each.name },
        fileLabel(each))),
      found.length > LISTED_FILES && h("p.row.meta", `and ${number(found.length - LISTED_FILES)} more: find one by its name`),
      !found.length && h("p.row.meta", "No file has that name.")),
    blame?.page ? annotated(checkout, file, blame, route) : empty(blame?.refusal ?? "There is no such file here"));
}

function fileLabel({ name, sessions }) {
  const cut = name.lastIndexOf("/") + 1;
  return [
    h("span.text", name.slice(cut)),
    meta(name.slice(0, cut), sessions > 0 && `edited in ${counted(sessions, "session")}`),
  ];
}

function annotated(checkout, file, { page, lessons, authors }, route) {
  const [most, rest] = [authors.slice(0, LISTED_AUTHORS), authors.slice(LISTED_AUTHORS)];
  return h("div",
    heading(file.name, h(".summary", `in ${checkout}`)),
    h("section.card.outline.anchored.authors", h("h2", "Written in"),
      most.map(author),
      rest.length > 0 && h("details", { id: "authors" }, h("summary.meta", `${rest.length} more`), rest.map(author)),
      !authors.length && h("p.row.meta", "None of today's lines comes from a recorded conversation.")),
    lessons.length > 0 && h("section.card.outline.anchored", h("h2", "Said of this file"),
      lessons.map(({ id, text }) => h("a.row", { href: to("why", id) }, h("p.body.text", inline(text.replace(/ \[\w+\]$/, "")))))),
    h("article.card.blame", page.rows.map((each) => stretch(each, String(each.first) === route.focus))),
    pager(page));
}

const turnOf = ({ session, subagent, event, request }) =>
  session && to("sessions", subagent ?? session, { focus: event ?? request?.event });

const writerOf = ({ session, agent, basis }) => session && `${basis === "inferred" ? "probably " : ""}${agent}`;

/** A conversation, and where its lines are: in a long file they are hard to come upon. */
function author(found) {
  const { request, commit, time, count, spans } = found;
  const span = ([first, last]) =>
    h("a", { href: changed({ focus: first }) }, first === last ? `line ${first}` : `lines ${first}–${last}`);
  return h(".row", h(".body",
    h("a.text", { href: turnOf(found) }, inline(request?.text ?? commit?.subject ?? "Its conversation")),
    meta(writerOf(found), day(time ?? commit?.time), spans.length > 1 && `${counted(count, "line")}:`,
      spans.slice(0, LISTED_SPANS).map(span), spans.length > LISTED_SPANS && "…")));
}

function stretch(found, isFocus) {
  const { first, lines, commit, session, time, request, reason } = found;
  const origin = commit ? `${short(commit.sha)} ${commit.subject}` : "not committed";
  return h(isFocus ? ".stretch.focus" : ".stretch",
    h(session ? "a.author" : ".author", { href: turnOf(found) },
      request && h("q", inline(request.text)),
      reason && h("p", inline(reason.text)),
      meta(writerOf(found), day(time ?? commit?.time), h("span.origin", { title: origin }, origin))),
    h("pre", lines.map((text, index) => h("span", { "data-line": first + index }, text || " "))));
}
