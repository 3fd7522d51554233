// A project: its memory and its sessions.

import * as api from "./api.js";
import { counted, el, fill, icon, link, menuButton, setTitle } from "./dom.js";
import { memoryEditor } from "./memory.js";
import { keyed, refill } from "./patch.js";
import { loading, problem } from "./problems.js";
import { inFirstOrder, rowEntry } from "./rows.js";

export function projectView(id) {
  const header = el("header", {}, menuButton());
  const [trouble, gone] = [el(".standing"), el(".standing")];
  const [count, list, older] = [el("h2"), el(".card.rows"), el("p.hint")];
  const body = el(".column.page", {}, trouble);
  const steady = inFirstOrder((row) => row.id);
  let memory;

  function begin(project) {
    setTitle({ own: project.name });
    fill(header,
      menuButton(),
      el(".titles", {},
        el("h1", {}, project.name),
        el(".subtitle", {}, el("span", {}, icon("folder"), el("span", {}, project.directory)))),
      el("a.button", { href: link("new", id) }, icon("plus"), "New session"));
    memory = memoryEditor(id, project.memory_file);
    fill(body, trouble, gone, memory.nodes, count, list, older);
  }

  const polling = api.poll(loading(trouble, async (signal) => {
    const askedAt = performance.now();
    const [project, listing] = await Promise.all([
      api.get(`projects/${encodeURIComponent(id)}`, signal),
      api.get(`sessions?${new URLSearchParams({ project: id, each: 100 })}`, signal),
    ]);
    if (!memory) begin(project);
    memory.update(project.memory, askedAt);
    refill(gone, project.gone, () => project.gone && problem({ message: `the directory ${project.directory} is gone` }));
    refill(count, listing.total, () => counted(listing.total, "session"));
    keyed(list, steady(listing.sessions).map(rowEntry));
    list.hidden = !listing.total;
    fill(older, listing.total > listing.sessions.length && "Search finds the older ones.");
  }, () => polling.now()));
  return { node: el("section.view", {}, header, el(".scroll", {}, body)), stop: polling.stop };
}
