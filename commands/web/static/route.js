// Where the person is. Only what they do changes it: loads and polls read it, and never write it.
//
// The URL, `#/page/subject?parameters`, is a copy. It holds ids and keys, and no stored text.

const WRITE_MS = 120; // Browsers ignore or refuse a URL that changes much more often.

let route = parse(location.hash);
let written = location.hash;
let timer = null;
let visit = stamp();
let onMove = () => {};

function parse(hash) {
  const url = new URL(hash.slice(1), location.origin);
  const [, name, subject] = url.pathname.split("/");
  return Object.freeze({
    ...Object.fromEntries(url.searchParams),
    name: name || "memory",
    subject: subject ? decodeURIComponent(subject) : undefined,
  });
}

export function href({ name, subject, ...parameters }) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  const path = subject ? `${name}/${encodeURIComponent(subject)}` : name;
  return `#/${path}${query.size ? `?${query}` : ""}`.replaceAll("%3A", ":");
}

export const here = () => route;

/** Names the entry in the browser's history, so that Back can find its place again. */
export const currentVisit = () => visit;

/** Another page, in the same repo. */
export const to = (name, subject, rest) => href({ name, subject, repo: route.repo, ...rest });

/** This page with some parameters changed, from the start of its list. */
export const changed = (changes) => href({ ...route, page: null, ...changes });

/** Goes there at once, as a link would. */
export function go(url) {
  write();
  history.pushState(null, "", url);
  arrive();
}

/** Goes there without adding to the browser's history. */
export function replace(url) {
  route = parse(url);
  timer ??= setTimeout(write, WRITE_MS);
  onMove();
}

function write() {
  clearTimeout(timer);
  timer = null;
  if (location.hash !== written) return; // A link was followed, and its event is on the way.
  history.replaceState(history.state, "", href(route));
  written = location.hash;
}

function stamp() {
  if (!history.state) history.replaceState(Math.random(), "");
  return history.state;
}

function arrive() {
  [route, written, visit] = [parse(location.hash), location.hash, stamp()];
  onMove();
}

export function followMoves(listener) {
  onMove = listener;
  history.scrollRestoration = "manual";
  addEventListener("hashchange", () => location.hash !== written && arrive());
  addEventListener("click", () => timer && write(), true); // So that Back returns to this place.
  arrive();
}
