// An item's lineage, down to its source lines.

import { call } from "../api.js";
import { badge, capital, counted, day, h, heading, idLink, inline, meta, prose, short } from "../dom.js";
import { lineage } from "../lineage.js";
import { changed, to } from "../route.js";
import { pointOf } from "../timeline.js";

export const title = "Evidence";

export const load = async (route, world) =>
  call("why", { id: route.subject ?? "", at: await pointOf(route.at, world), page: +route.page || 1 });

const isCut = (source) => source.omitted > 0 || source.cites.some(isCut);

/** What was seen in the checkout is in no event of its own, so the lineage lacks it. */
const findingParts = ({ path, line, evidence, action, draft }) => [
  path && meta(line ? `${path}:${line}` : path),
  h("div", evidence.filter(({ ref }) => !ref).map(({ quote }) => h("blockquote", quote))),
  h("p.text", h("strong", "Next: "), inline(action)),
  draft && prose([["pre", [draft]]]),
];

export function draw(found, route, world) {
  const { id, kind, details: item, prose: text, reasons, omitted, reverted_by: revert } = found;
  const more = changed({ page: (+route.page || 1) + 1 });
  return h(".why",
    heading(`${capital(kind)} ${short(id)}`,
      h(".summary",
        route.at && ["As the ledger knew it then.", h("a", { href: changed({ at: null }) }, "Show it now")],
        kind === "session" && h("a.button", { href: to("sessions", id) }, "Read the transcript"),
        found.is_decidable &&
          h("a.button.primary", { href: to("review", null, { item: id }) }, item.verdict ? "Change the decision" : "Decide"))),
    revert && h("p.notice", "This was reverted, and is shown as it stood. ", h("a", { href: to("why", revert) }, "See the revert")),
    text.length > 0 && h("article.card.case",
      h(".statement", prose(text)),
      kind === "finding" && findingParts(item),
      item.freshness_reason && h("p.text", h("strong", `${capital(item.freshness)}: `), inline(item.freshness_reason)),
      meta(badge(revert ? "reverted" : item.status), badge(item.severity), badge(item.freshness),
        item.category ?? item.section, world.nameOf(item.repo),
        typeof item.confidence === "number" && `confidence ${Math.round(100 * item.confidence)}%`,
        item.conversations > 0 && counted(item.conversations, "conversation"),
        item.last_seen && `last seen ${day(item.last_seen)}`,
        item.superseded_by && ["superseded by ", idLink(item.superseded_by)])),
    h("section.card.case", h("h2", "Lineage"), lineage(reasons, omitted, route.at)),
    (omitted > 0 || reasons.some(isCut)) && h("nav.pager", h("a.button", { href: more }, "Show more")));
}
