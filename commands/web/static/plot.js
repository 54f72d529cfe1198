// Bar and line charts. The drawing stretches with its card, and the labels are ordinary text.

import { h, number } from "./dom.js";

export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;

function roundedUp(value) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(value, 2)));
  const steps = [1, 2, 3, 4, 6, 8, 10].map((step) => step * magnitude);
  return steps.find((step) => step >= value && step % 2 === 0);
}

/** `series` maps each name to its values, one for each label. Bars are stacked; lines are not. */
export function chart(title, labels, series, { lines = false } = {}) {
  const values = Object.values(series);
  const heights = labels.map((_, at) => {
    const here = values.map((row) => row[at]);
    return lines ? Math.max(...here) : here.reduce((sum, value) => sum + value);
  });
  const top = roundedUp(Math.max(...heights));
  const readout = h(".readout", { "aria-live": "polite" });
  let reading = null;
  const read = (at) => {
    slots.forEach((slot, index) => slot.classList.toggle("read", index === at));
    const figures = at === null ? [] : Object.entries(series).map(([name, row]) => `${number(row[at])} ${name}`);
    readout.textContent = at === null ? "" : `${labels[at]}: ${figures.join(", ")}`;
    reading = at;
  };
  const last = labels.length - 1;
  const onkeydown = (event) => {
    const at = { ArrowLeft: (reading ?? last) - 1, ArrowRight: (reading ?? last) + 1, Home: 0, End: last }[event.key];
    if (at === undefined) return;
    event.preventDefault();
    read(Math.max(0, Math.min(last, at)));
  };
  const slots = labels.map((_, at) =>
    h(".slot", { onpointerenter: () => read(at), onpointerleave: () => read(null) },
      !lines && values.map((row, index) =>
        h(`i.series-${index}`, { style: { height: `${(100 * row[at]) / top}%` } }))));
  const keyboard = { tabindex: 0, onkeydown, onfocus: () => read(reading ?? last), onblur: () => read(null) };
  return h("figure.card.chart",
    h("figcaption", h("h2", title),
      Object.keys(series).map((name, index) => h(`span.key.series-${index}`, name))),
    h(".frame", { ...keyboard, role: "img", "aria-label": `${title}, ${labels[0]} to ${labels.at(-1)}` },
      h(".scale", [top, top / 2, 0].map((value) => h("span", compact(value)))),
      h(".slots", lines && curves(values, top), slots),
      h(".ends", h("span", labels[0]), labels.length > 1 && h("span", labels.at(-1)))),
    readout);
}

function curves(values, top) {
  const count = values[0].length;
  return h("svg", { viewBox: `0 0 ${count} 100`, preserveAspectRatio: "none" }, values.map((row, index) => {
    const y = (value) => 100 - (100 * value) / top;
    const points = row.map((value, at) => `${at + 0.5},${y(value)}`);
    const line = `M0,${y(row[0])} L${points.join(" ")} H${count}`;
    return [
      h(`path.area.series-${index}`, { d: `${line} V100 H0 Z` }),
      h(`path.line.series-${index}`, { d: line }),
    ];
  }));
}

/** One bar, divided by `counts`. */
export function shares(title, counts) {
  const parts = Object.entries(counts);
  return h("figure.card.chart",
    h("figcaption", h("h2", title)),
    h(".shares", parts.map(([name, count]) => count > 0 && h(`i.${name}`, { style: { flexGrow: count } }))),
    h("dl.figures", parts.map(([name, count]) => h("div", h(`dt.key.${name}`, name), h("dd", number(count))))));
}
