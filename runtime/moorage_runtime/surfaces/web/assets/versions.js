// What runs where. Nothing here changes anything.

import * as api from "./api.js";
import { el, menuButton, sentence, setTitle } from "./dom.js";
import { refill } from "./patch.js";
import { loading } from "./problems.js";
import { sessionRow } from "./rows.js";

export function versionsView() {
  setTitle({ own: "Versions" });
  const [trouble, list] = [el(".standing"), el(".stack")];
  const body = el(".column.page", {}, trouble, list);
  const { stop, now } = api.poll(loading(trouble, async (signal) => {
    const found = await api.get("versions", signal);
    refill(list, found, () => cards(found));
  }, () => now()));
  const titles = el(".titles", {}, el("h1", {}, "Versions"), el(".subtitle", {}, "What runs where"));
  return { node: el("section.view", {}, el("header", {}, menuButton(), titles), el(".scroll", {}, body)), stop };
}

function cards({ versions, sessions, version, build }) {
  if (!versions.length) {
    return el(".banner", {}, `This copy of Moorage, ${version}, is no installed version, so it cannot be updated while it works. Install it:`,
      el("code", {}, "moorage setup"));
  }
  return [
    el("p.hint", {}, "New sessions start on the active version. A turn finishes on the version that it started on."),
    versions.map((row) => card(row, sessions, build)),
  ];
}

function card(row, sessions, serving) {
  const running = sessions.filter((session) => row.pids.includes(session.pid));
  const held = sessions.filter((session) => session.runs_on === row.build && !running.includes(session));
  const others = row.pids.filter((pid) => !running.some((session) => session.pid === pid));
  const folders = row.pins.filter((owner) => !held.concat(running).some(({ id }) => owner.includes(id)));
  const idle = !row.active && row.build !== serving && !row.pids.length && !row.pins.length;
  const part = (title, content) => content.length && [el("h3", {}, title), content];
  return el("section.card.version", { "aria-label": row.build },
    el(".version-head", {},
      el("h2", {}, row.version),
      row.active && el("span.chip.on", {}, row.held ? "Active, held until the next update" : "Active"),
      row.build === serving && el("span.chip", {}, "Serves this page"),
      el("span.aside", { title: row.path }, `${row.build} · Python ${row.python}`)),
    row.yanked && el(".banner.warn", {}, sentence(row.yanked)),
    part("Running", running.map(sessionRow)),
    part("Kept for", [...held.map(sessionRow), ...folders.map((owner) => el("p.hint", {}, owner))]),
    others.length && el("p.hint", {}, `Other processes: ${others.join(", ")}`),
    idle && row.why.map((why) => el("p.hint", {}, sentence(why))),
  );
}
