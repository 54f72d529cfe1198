// The time slider. It is one element for good, so that a drag survives each redraw.

import { fill, h } from "./dom.js";
import { isCurrent, redraw } from "./screen.js";

const CHAR_PX = 7;
const GAP_PX = 14;

const handle = (label) => h("input", { type: "range", min: 0, "aria-label": label, oninput: moved });
const [from, at] = [handle("Compare from"), handle("Point in time")];
const [head, plot, names] = [h(".slider-head"), h(".plot"), h(".names")];
const [caption, tools, legend] = [h(".caption"), h(".tools"), h(".stop-legend")];
const rail = h(".rail", plot, from, at);
const element = h("section.slider.card", fill(head, caption, tools), rail, names, legend);
let shown = { stops: [] };
let isHeld = false;

rail.addEventListener("pointerdown", (event) => {
  isHeld = true;
  if (event.target.matches("input")) return;
  const box = plot.getBoundingClientRect();
  const index = ((event.clientX - box.left) / box.width) * (shown.stops.length - 1);
  const isNearFrom = !from.hidden && Math.abs(index - from.value) < Math.abs(index - at.value);
  (isNearFrom ? from : at).value = Math.round(index);
  moved();
});
addEventListener("pointerup", release);
addEventListener("pointercancel", release);

function release() {
  if (!isHeld) return;
  isHeld = false;
  redraw();
}

const ends = () =>
  from.hidden ? [null, +at.value] : [+from.value, +at.value].sort((a, b) => a - b);

function moved() {
  paint();
  shown.choose(...ends());
}

/** Each stop has a `caption` and a `weight`, and may have a `kind` and a `name` to show. */
export function slider(wanted) {
  if (isHeld || !isCurrent()) return element; // The handle is ahead of what was loaded.
  shown = wanted;
  const { stops } = shown;
  from.max = at.max = stops.length - 1;
  from.hidden = shown.from === null;
  if (String(ends()) !== String([shown.from, shown.at])) {
    [from.value, at.value] = [shown.from ?? 0, shown.at];
  }
  const left = (index) => ({ left: `${(100 * index) / Math.max(1, stops.length - 1)}%` });
  const heaviest = Math.max(1, ...stops.map((stop) => stop.weight));
  fill(plot, h(".span"), stops.map((stop, index) =>
    h(".stop", { style: left(index), "data-kind": stop.kind, title: stop.caption.join(" · ") },
      h("i", { style: { height: `${100 * Math.sqrt(stop.weight / heaviest)}%` } }))));
  fill(names, spaced(stops).map(({ stop, start }) =>
    h("span", { style: { left: `${start}px` }, "data-kind": stop.kind }, stop.name)));
  fill(tools, shown.tools);
  fill(legend, shown.legend.map(([kind, meaning]) => h("span", { "data-kind": kind }, meaning)));
  paint();
  return element;
}

/** The names that there is room for in full, marks first and then the latest, and where each starts. */
function spaced(stops) {
  const room = plot.clientWidth || Math.min(1020, innerWidth - 100);
  const wanted = stops.map((stop, index) => {
    const width = (stop.name?.length ?? 0) * CHAR_PX;
    const centre = (room * index) / Math.max(1, stops.length - 1);
    const start = Math.max(0, Math.min(room - width, centre - width / 2));
    return { stop, start, end: start + width + GAP_PX };
  }).filter(({ stop }) => stop.name).reverse();
  wanted.sort((a, b) => (b.stop.kind === "mark") - (a.stop.kind === "mark"));
  const chosen = [];
  for (const name of wanted) {
    if (chosen.every((other) => name.end <= other.start || other.end <= name.start)) chosen.push(name);
  }
  return chosen;
}

function paint() {
  const [first, last] = ends();
  const [span, ...marks] = plot.children;
  marks.forEach((mark, index) =>
    mark.classList.toggle("inside", index > (first ?? -1) && index <= last));
  const share = (index) => (100 * index) / Math.max(1, marks.length - 1);
  Object.assign(span.style, { left: `${share(first ?? 0)}%`, right: `${100 - share(last)}%` });
  const label = (index) => {
    const [what, when] = shown.stops[index].caption;
    return h("span.point", h("strong", what), h("span", when));
  };
  fill(caption, first !== null && [label(first), h("span.arrow", "→")], label(last));
  for (const input of [from, at]) input.ariaValueText = shown.stops[input.value].caption.join(", ");
}
