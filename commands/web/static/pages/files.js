// A file with its blame. Each stretch leads to the turn that wrote it.

import { call } from "../api.js";
import { counted, day, empty, h, heading, inline, meta, pager, short } from "../dom.js";
import { to } from "../route.js";
import { redraw } from "../screen.js";

export const title = "Files";
export const needsRepo = true;
export const inRepo = true;

const LISTED_FILES = 100;

const field = h("input", {
  type: "search", "aria-label": "Find a file", placeholder: "Find a file", autocomplete: "off", oninput: redraw,
});
const bar = h(".searchbar.slim", field);

export const controls = () => bar;

export async function load(route, { once, repo }) {
  const { checkout, files } = repo ? await once("files", { repo }) : { files: [] };
  const file = route.subject ? files.find(({ key }) => key === route.subject) : files[0];
  const refused = (error) => (error.status === 400 || error.status === 404 ? { refusal: error.message } : Promise.reject(error));
  const asked = file && { id: `${checkout}/${file.name}`, page: +route.page || 1 };
  return { checkout, files, file, blame: file && (await call("blame", asked).catch(refused)) };
}

export function draw({ checkout, files, file, blame }, _, world) {
  if (!checkout) return empty("No checkout of this repo is known here", "Run `ledger ui` in its checkout.");
  const wanted = field.value.toLowerCase().split(/\s+/);
  const found = files.filter(({ name }) => wanted.every((word) => name.toLowerCase().includes(word)));
  return h(".review.narrow",
    h("nav.card.queue.scrolls", { "aria-label": "Files" }, found.slice(0, LISTED_FILES).map((each) =>
      h("a", { href: to("files", each.key, { repo: world.repoKey }), "aria-current": each === file && "true", title: each.name },
        h("span.text", each.name), each.sessions > 0 && meta(`edited in ${counted(each.sessions, "session")}`))),
      !found.length && h("p.row.meta", "No file has that name.")),
    blame?.page ? annotated(file, blame) : empty(blame?.refusal ?? "There is no such file here"));
}

function annotated(file, { page, lessons }) {
  return h("div",
    heading(file.name),
    lessons.length > 0 && h("section.card.outline.anchored", h("h2", "Said of this file"),
      lessons.map(({ id, text }) => h("a.row", { href: to("why", id) }, h("p.body.text", inline(text.replace(/ \[\w+\]$/, "")))))),
    h("article.card.blame", page.rows.map(stretch)),
    pager(page));
}

function stretch({ first, lines, commit, session, subagent, agent, basis, time, event, request, reason }) {
  const href = session && to("sessions", subagent ?? session, { focus: event ?? request?.event });
  const origin = commit ? `${short(commit.sha)} ${commit.subject}` : "not committed";
  return h(".stretch",
    h(session ? "a.author" : ".author", { href },
      request && h("q", request.text),
      reason && h("p", reason.text),
      meta(session && `${basis === "inferred" ? "probably " : ""}${agent}`, day(time ?? commit?.time), origin)),
    h("pre", lines.map((text, index) => h("span", { "data-line": first + index }, text || " "))));
}
