// Where the work on a branch stands: what `ledger resume` gives an agent.

import { counted, day, empty, h, heading, inline, meta, prose, replaceText } from "../dom.js";
import { to } from "../route.js";

export const title = "Branches";
export const needsRepo = true;
export const inRepo = true;

const CITED = /\[([a-z0-9]+:\d+|[\w-]{8,})\]/g;

export async function load(route, { once, repo }) {
  const branches = repo ? await once("branches", { repo }) : [];
  const branch = route.subject ? branches.find(({ key }) => key === route.subject) : branches[0];
  return { branches, branch, state: branch && (await once("resume", { repo, branch: branch.name })) };
}

export function draw({ branches, branch, state }, route, world) {
  if (!branches.length) return empty("No branch is on record", "`ledger init` imports past sessions.");
  return [
    heading("Branches", h(".summary", h("span", inline("What `ledger resume` tells an agent")))),
    h(".review.narrow",
      h("nav.card.queue.scrolls", { "aria-label": "Branches" }, branches.map((each) =>
        h("a", { href: to("branches", each.key, { repo: world.repoKey }), "aria-current": each.key === branch?.key && "true" },
          h("span.text", each.name), meta(counted(each.sessions, "session"), day(each.time))))),
      state ? h("article.card.case.resume", linked(state)) : empty("There is no such branch here")),
  ];
}

function linked({ prose: nodes, sessions }) {
  return replaceText(prose(nodes), CITED, (whole, id) => {
    const session = sessions.find((each) => each.startsWith(id));
    if (session) return h("a.id", { href: to("sessions", session) }, "transcript");
    return id.includes(":") ? h("a.id", { href: to("why", id) }, "source") : whole;
  });
}
