// All drawing. Strings only ever become text nodes, and the page's policy forbids parsing HTML.

import { changed, to } from "./route.js";

const SVG_TAGS = new Set(["svg", "path", "rect"]);
const PROSE_TAGS = /^(p|br|hr|h[1-6]|ul|ol|li|em|strong|code|pre|blockquote|table|thead|tbody|t[rhd])$/;
const DIFF_TAGS = { equal: "span", delete: "del", insert: "ins" };
const HIDDEN_CONTROLS = /[\u202a-\u202e\u2066-\u2069]/g;

/** An element, such as `h("a.chip", {href}, "text")`. Empty children are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag || "div");
  if (classes.length) element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value || value === 0) element.setAttribute(name, value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  const shown = children.flat(Infinity).filter(Boolean);
  element.replaceChildren(...shown.map((child) => (child instanceof Node ? child : plain(child))));
  return element;
}

// Stored text must not reorder a line: a person approves what they read.
const plain = (text) =>
  String(text).replace(HIDDEN_CONTROLS, (char) => `\\u${char.charCodeAt(0).toString(16)}`);

export const number = (count) => count.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const short = (id) => (/^[a-z0-9]{8}[^:]*$/i.test(id) ? id.slice(0, 8) : id);
export const titleOf = (text) => text.match(/^# (.+)/)?.[1] ?? text;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

const dates = (options) => (time) =>
  time ? new Date(time).toLocaleString(undefined, options) : "undated";
export const day = dates({ dateStyle: "medium" });
export const utcDay = dates({ dateStyle: "medium", timeZone: "UTC" });
export const weekday = dates({ dateStyle: "full" });
export const minute = dates({ dateStyle: "medium", timeStyle: "short" });
export const clock = dates({ timeStyle: "short" });

/** A line of text with its `code` set apart. */
export const inline = (text) =>
  text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));

export const prose = (nodes) => h(".prose", nodes.map(proseNode));

function proseNode(node) {
  if (typeof node === "string") return node;
  const [tag, children, start] = node;
  return h(PROSE_TAGS.test(tag) ? tag : "span", { start }, children.map(proseNode));
}

/** A word-level diff, less the side that `without` names. */
export const words = (parts, without) =>
  parts
    .filter(([kind]) => kind !== without)
    .map(([kind, text]) => [text.match(/^\s*/)[0], h(DIFF_TAGS[kind], inline(text.trimStart()))]);

const TONES = {
  good: /(^|→ )(active|added|fresh|approved|adopted|gained|landed)$/,
  bad: /stale|contested|conflict|rejected|discarded|retired|failed|lost|critical|reverted|gone/,
  warn: /draft|drifting|superseded|reworded|changed|candidate|high|declined|rewritten|replaced/,
};

export function badge(text) {
  const tone = Object.keys(TONES).find((name) => TONES[name].test(text)) ?? "plain";
  return text && h(`span.badge.${tone}`, text);
}

export const meta = (...parts) =>
  h(".meta", parts.flat().filter(Boolean).map((part) => h("span", part)));

export const idLink = (id, at) =>
  id && h("a.id", { href: to("why", id, { at }), title: "Show the evidence" }, short(id));

export const empty = (title, advice) =>
  h(".empty", h("h2", inline(title)), advice && h("p", inline(advice)));

export const heading = (title, ...beside) => h(".heading", h("h1", title), beside);

export const tabs = (choices, current) =>
  h("nav.tabs", choices.map(([value, label, href]) =>
    h("a", { href, "aria-current": value === current && "page" }, label)));

export function select(label, choices, current, choose) {
  const options = choices.map(([value, text]) => new Option(text, value, false, value === current));
  const onchange = ({ target }) => choose(target.value);
  return h("select", { "aria-label": label, onchange }, options);
}

export function pager({ rows, number: page, first, total, more }) {
  if (page === 1 && !more) return null;
  const step = (label, target, exists) =>
    h("a.button", { href: exists && changed({ page: target, focus: null, item: null }) }, label);
  const span = `${number(first)}–${number(first + rows.length - 1)}`;
  return h("nav.pager", { "aria-label": "Pages" },
    step("Previous", page - 1, page > 1),
    h("span", total ? `${span} of ${number(total)}` : span),
    step("Next", page + 1, more));
}

/** The decisions that the library offers on a case. */
export const actionButtons = (item, take, { withKeys = true } = {}) =>
  item.actions.map((action) =>
    h(action.key === "a" ? "button.primary" : "button", { onclick: () => take(action) },
      capital(action.label), withKeys && h("kbd", action.key)));

/** Puts `make(match, ...groups)` in the place of each match in an element's text. */
export function replaceText(element, pattern, make) {
  const [walker, nodes] = [document.createTreeWalker(element, NodeFilter.SHOW_TEXT), []];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes) {
    let done = 0;
    const parts = [...node.data.matchAll(pattern)].flatMap((match) => {
      const before = node.data.slice(done, match.index);
      done = match.index + match[0].length;
      return [before, make(...match)];
    });
    if (done) node.replaceWith(...parts, node.data.slice(done));
  }
  return element;
}

const TOAST_MS = 8000;
let toastTimer;

export function toast(...content) {
  const element = document.getElementById("toast");
  element.hidden = false;
  fill(element, content);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.hidden = true), TOAST_MS);
}
