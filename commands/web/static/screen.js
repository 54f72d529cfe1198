// What is on the screen: the data that was loaded for a route, drawn for the route of this moment.
//
// A page has `load(route, world)`, which calls the server, and `draw(data, route, world)`. It may have:
//   controls(data, route, world)  an element that stays above it; called without data on arrival
//   covers(data, loaded, route)   whether the data of the route `loaded` will do for `route`
//   settle(data, route)           a more exact URL to stand at
//   drawn(main)                   work on the elements, once they are in place
//   drawsInPassing                true to show what was loaded even if the route has moved on
//   keys                          what each key does

import { call } from "./api.js";
import { empty, fill, inline } from "./dom.js";
import { currentVisit, followMoves, here, href, replace } from "./route.js";

const [controls, main, trouble] = ["controls", "page", "trouble"].map((id) => document.getElementById(id));
const FOCUSABLE = "a[href], button, select, input, textarea, summary, [tabindex]";

let frame; // Gives each route its page and its world, and draws what is around the page.
let stamp; // The state of the log that `remembered` belongs to.
let remembered = new Map();
let held = null; // The latest load, unless a write of ours has outdated it.
let writes = 0;
let drawn = {};
let isLoading = false;
let isWanted = false;
const places = new Map(); // The scroll position and the focus with which each visit was left.

/** A call that is made once for each state of the log. */
export function once(name, asked = {}) {
  const [key, calls] = [JSON.stringify([name, asked]), remembered];
  const forget = (error) => {
    calls.delete(key);
    throw error;
  };
  if (!calls.has(key)) calls.set(key, call(name, asked).catch(forget));
  return calls.get(key);
}

/** Whether the screen shows the place where the person is. Until it does, nothing can be decided. */
export const isCurrent = () => held !== null && drawn.route === here();
export const keys = () => (isCurrent() && drawn.page.keys) || {};
export const isBehind = (latest) => !isLoading && latest !== stamp;

const fits = (route) =>
  held?.route.name === route.name &&
  (href(held.route) === href(route) || Boolean(held.page.covers?.(held.data, held.route, route)));

export function start(given) {
  frame = given;
  followMoves(() => {
    const page = frame.pageOf(here());
    if (page && page !== drawn.page) showControls(page.controls?.(null, here()));
    fits(here()) ? draw(here()) : load();
  });
}

/** Draws the same data again, for a page whose own state has changed. */
export function redraw() {
  drawn.state = null;
  if (fits(here())) draw(here());
}

/** After a write of ours. Loads under way are void, and so is the data, unless it can be `amended`. */
export function outdate(amended) {
  writes += 1;
  held = amended && held?.route.name === here().name ? { ...held, data: amended(held.data) } : null;
  [stamp, remembered, drawn.state] = [undefined, new Map(), null];
}

/** One load at a time. Of those asked for meanwhile, as in a drag, only the last is made. */
export async function load() {
  isWanted = true;
  if (isLoading) return;
  isLoading = true;
  main.ariaBusy = "true";
  while (isWanted) {
    isWanted = false;
    const route = here();
    await loadFor(route).catch((error) => drawFailure(error, route));
  }
  main.ariaBusy = "false";
  isLoading = false;
}

async function loadFor(route) {
  const [page, writesBefore] = [frame.pageOf(route), writes];
  if (!page) throw new Error("There is no such page.");
  const latest = await call("stamp");
  if (latest !== stamp) [stamp, remembered] = [latest, new Map()];
  const world = await frame.worldOf(route);
  const data = await page.load(route, world);
  if (writes !== writesBefore) return void (stamp = undefined);
  fill(trouble);
  held = { route, page, data, world };
  if (fits(here())) return draw(here());
  isWanted = true;
  if (page.drawsInPassing && route.name === here().name) draw(route);
}

/** What is on the screen stays, with whatever was typed into it, if it is the place asked for. */
function drawFailure(error, route) {
  const isPassing = error.status === 0 || error.status >= 500;
  if (isPassing) stamp = undefined; // The next poll tries again.
  if (route !== here()) return void (isWanted = true);
  if (isPassing && drawn.page) return fill(trouble, inline(`${error.message} ${error.hint ?? ""}`));
  [held, drawn] = [null, {}];
  showControls(frame.pageOf(route)?.controls?.(null, route));
  fill(main, empty(error.message, error.hint));
}

function draw(route) {
  const { page, data, world } = held;
  const exact = route === here() && page.settle?.(data, route);
  if (exact) return replace(exact);
  const state = JSON.stringify([route, data, world.events > 0, world.repo, world.repos]);
  const place = JSON.stringify([route.name, route.subject, route.page, route.q, route.focus]);
  const [former, visit] = [drawn, currentVisit()];
  const left = { scrolled: scrollY, focus: nameOf(document.activeElement) };
  drawn = { route, page, state, place, visit };
  frame.draw(route, world, data);
  showControls(page.controls?.(data, route, world));
  if (state !== former.state) {
    const opened = [...main.querySelectorAll("details[id]")].map(({ id, open }) => [id, open]);
    const listed = main.querySelector(".scrolls")?.scrollTop ?? 0;
    fill(main, page.draw(data, route, world));
    if (page === former.page) main.querySelector(".scrolls")?.scrollTo(0, listed);
    if (place === former.place) {
      for (const [id, open] of opened) document.getElementById(id)?.toggleAttribute("open", open);
    }
    page.drawn?.(main, route);
  }
  if (visit !== former.visit) places.set(former.visit, left);
  const back = visit !== former.visit && places.get(visit);
  refocus(back ? back.focus : left.focus);
  if (back) scrollTo(0, back.scrolled);
  else if (place !== former.place) showSubject();
}

function showControls(element) {
  if (controls.firstChild !== (element ?? null)) fill(controls, element);
  element?.dispatchEvent(new Event("shown"));
}

function showSubject() {
  scrollTo(0, 0);
  const subject = main.querySelector(".focus");
  (subject?.querySelector("mark") ?? subject)?.scrollIntoView({ block: "center" });
  if (subject) subject.tabIndex = -1;
  subject?.focus({ preventScroll: true });
}

const nameOf = (element) =>
  element?.matches(FOCUSABLE) && `${element.tagName} ${element.ariaLabel ?? element.textContent}`;

/** Drawing replaces elements, and a keyboard must not lose its place by it. */
function refocus(name) {
  if (document.activeElement !== document.body) return;
  const same = name && [...document.querySelectorAll(FOCUSABLE)].find((each) => nameOf(each) === name);
  (same || main).focus({ preventScroll: true });
}
