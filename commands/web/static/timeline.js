// The slider's two axes: what the ledger knew at a point in its log, and what had happened by a day.

import { counted, h, minute, number, tabs, utcDay } from "./dom.js";
import { changed, replace } from "./route.js";
import { slider } from "./slider.js";

export const START = "start";
const NOW = "now";

/** What the server takes for an id in the URL. */
export async function pointOf(id, world) {
  if (!id || id === NOW) return undefined;
  if (id === START) return {};
  return (await world.once("milestones")).find((stop) => stop.id === id)?.point ?? id;
}

/** Any point may be in the URL. One that is no milestone gets a stop of its own. */
export async function logStops(route, world) {
  const milestones = await world.once("milestones");
  const stops = milestones.map((milestone) => stopOf(milestone, world));
  for (const id of new Set([route.from, route.at])) {
    if (!id || [START, NOW].includes(id) || stops.some((stop) => stop.id === id)) continue;
    const isNamed = ({ kind, label, run }) => (kind === "mark" ? label : kind === "run" && run) === id;
    const named = milestones.find(isNamed);
    if (named) stops.find((stop) => stop.id === named.id).alias = id;
    if (named) continue;
    const { events, recorded } = await world.once("place", { at: id });
    stops.push({ id, events, weight: 0, caption: [`At ${id}`, `${minute(recorded)} · ${share(events, world)}`] });
  }
  return [
    { id: START, weight: 0, caption: ["The beginning", "nothing recorded"] },
    ...stops.sort((a, b) => a.events - b.events),
    { id: NOW, weight: 0, caption: ["Now", counted(world.events, "event")] },
  ];
}

const share = (events, world) => `event ${number(events)} of ${number(world.events)}`;

function stopOf({ id, kind, label, recorded, time, learned, events }, world) {
  const decision = label === "item.decided" ? "A decision" : "A fact stated";
  const isImport = Date.parse(time) < Date.parse(recorded);
  const reached = isImport ? `, at work of ${utcDay(time)}` : "";
  const step = label.includes(".") ? `Event ${id}` : `During ${label}${reached}`;
  const what = { mark: `Mark “${label}”`, run: `After ${label}`, decision, step }[kind];
  const name = (kind === "mark" || kind === "run") && label;
  return { id, kind, name, events, weight: learned, caption: [what, `${minute(recorded)} · ${share(events, world)}`] };
}

/** Each stop is the last moment of a day, week or month. */
export async function calendarStops(route, world) {
  const { unit, periods } = (await world.once("activity", { repo: world.repo })).work;
  const stops = periods.map(({ start, prompts }, index) => {
    const next = periods[index + 1]?.start;
    const id = next ? new Date(Date.parse(next) - 1).toISOString() : NOW;
    const about = `${counted(prompts, "prompt")} ${unit === "day" ? "on" : `in the ${unit} from`} ${utcDay(start)}`;
    const caption = [next ? `Up to ${utcDay(id)}` : "Up to now", about];
    return { id, since: start, name: next ? utcDay(id) : "now", weight: prompts, caption };
  });
  if (!stops.length) stops.push({ id: NOW, weight: 0, caption: ["Now", "nothing is dated"] });
  if (!stops.some(({ id }) => id === route.until)) {
    const day = Date.parse(route.until) ? utcDay(route.until) : route.until;
    const own = { id: route.until, weight: 0, caption: [`Up to ${day}`, "as the address has it"] };
    stops.splice(stops.findIndex(({ id }) => id > route.until || id === NOW), 0, own);
  }
  return stops;
}

export function timeline({ stops, isDated, isCalendar }, route) {
  const placeOf = (id) => stops.findIndex((stop) => stop.id === id || stop.alias === id);
  const axis = isDated && tabs([
    [false, "Known", changed({ until: null })],
    [true, "Happened", changed({ until: route.until ?? NOW, at: null, from: null })],
  ], isCalendar);
  if (axis) axis.title = "Known: what the ledger held then. Happened: what today's ledger holds up to then.";
  if (isCalendar) {
    const choose = (_, last) => replace(changed({ until: stops[last].id }));
    const legend = [["bar", "prompts"]];
    return slider({ stops, at: placeOf(route.until), from: null, choose, tools: axis, legend });
  }
  const at = placeOf(route.at ?? NOW);
  const earlier = stops.slice(0, Math.max(0, at - 1)).findLast(({ kind }) => kind === "mark");
  const toggled = changed({ from: route.from ? null : (earlier?.id ?? START), until: null });
  const choose = (first, last) => replace(changed({
    from: first !== null && stops[first].id, at: stops[last].id !== NOW && stops[last].id, until: null,
  }));
  return slider({
    stops, at, choose,
    from: route.from ? placeOf(route.from) : null,
    tools: [axis, h("a.button", { href: toggled, "aria-current": route.from && "true" }, "Compare")],
    legend: [["bar", "stated, derived or decided"], ["run", "end of a run"], ["decision", "decision or stated fact"], ["mark", "mark"]],
  });
}
