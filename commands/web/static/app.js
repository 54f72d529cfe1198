// The frame around the pages: the top bar, the choice of repo, the keys, and following the log.

import { call, enter } from "./api.js";
import { recover, undo } from "./deciding.js";
import { counted, fill, h, number, select } from "./dom.js";
import * as branches from "./pages/branches.js";
import * as charts from "./pages/charts.js";
import * as files from "./pages/files.js";
import * as memory from "./pages/memory.js";
import * as review from "./pages/review.js";
import * as runs from "./pages/runs.js";
import * as search from "./pages/search.js";
import * as sessions from "./pages/sessions.js";
import * as why from "./pages/why.js";
import { changed, go, to } from "./route.js";
import * as screen from "./screen.js";

const POLL_MS = 1500;
const PAGES = { memory, review, sessions, branches, files, runs, search, charts, why };

const pageOf = ({ name }) => (Object.hasOwn(PAGES, name) ? PAGES[name] : null);

let usualRepo; // Chosen once, so that news from another repo cannot move the page.

async function worldOf(route) {
  const overview = await screen.once("overview");
  const byId = (wanted) => overview.repos.find(({ id }) => id === wanted);
  const usual = byId(usualRepo) ?? overview.repos[0];
  usualRepo = usual?.id;
  const { needsRepo, prefersRepo } = pageOf(route);
  const chosen = overview.repos.find(({ key }) => key === route.repo);
  const repo = chosen ?? (needsRepo || (prefersRepo && !route.repo) ? usual : null);
  return {
    ...overview,
    repo: repo?.id,
    repoKey: repo?.key ?? "all",
    once: screen.once,
    nameOf: (id) => id && (byId(id)?.name ?? id),
    keyOf: (id) => byId(id)?.key,
    /** In a list, a repo is named only where there could be several. */
    among: (id) => !repo && id && h("span.repo", byId(id)?.name ?? id),
  };
}

const waiting = h("span.count");
const pulse = h("span.pulse");
let topState;

function drawTop(route, world, data) {
  const page = pageOf(route);
  fill(pulse, counted(world.events, "event"));
  document.title = `${page.title} · ledger`;
  const repo = world.repos.find(({ key }) => key === route.repo)?.id;
  Promise.resolve(data?.waiting ?? world.once("waiting", { repo }))
    .then((count) => fill(waiting, count && number(count)), () => {});
  const state = JSON.stringify([route.name, route.repo, world.repoKey, world.repos]);
  if (state === topState) return;
  topState = state;
  const link = ([name, each]) =>
    h("a", { href: to(name), "aria-current": name === route.name && "page", "aria-label": each.title },
      each.title, each === review && waiting);
  const repos = world.repos.map(({ key, name }) => [key, name]);
  if (!page.needsRepo) repos.push(["all", "All repos"]);
  const choose = (key) => go(page.inRepo ? to(route.name, null, { repo: key }) : changed({ repo: key }));
  fill(document.getElementById("top"),
    h("a.brand", { href: to("memory") }, h("img", { src: "/static/icon.svg", alt: "" }), "ledger"),
    h("nav", Object.entries(PAGES).filter(([, each]) => each !== why).map(link)),
    pulse,
    select("Repo", repos, world.repoKey, choose));
}

/** Asking for the stamp opens no database and takes no lock. */
async function follow() {
  if (!document.hidden) {
    const latest = await call("stamp").catch(() => null);
    pulse.classList.toggle("stopped", latest === null);
    pulse.title = latest === null ? "The server has stopped" : "Following new events";
    if (latest !== null) await recover();
    if (latest !== null && screen.isBehind(latest)) await screen.load();
  }
  setTimeout(follow, POLL_MS);
}

function onKey(event) {
  const isTyping = event.target.matches("textarea, select, input:not([type=range])");
  const isAsking = document.querySelector("dialog[open]");
  if (isTyping || isAsking || event.defaultPrevented) return;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const action = { "/": search.begin, u: undo, ...screen.keys() }[event.key];
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || action.repeats) action();
}

// A launch's address may also be opened in a tab that already shows the page.
addEventListener("hashchange", () => /^#(token|ticket)=/.test(location.hash) && location.reload());
addEventListener("keydown", onKey);
await enter();
screen.start({ pageOf, worldOf, draw: drawTop });
setTimeout(follow, POLL_MS);
