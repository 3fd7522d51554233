// A new session, in the workspace or in a project.

import * as api from "./api.js";
import { composer } from "./composer.js";
import { el, fill, icon, link, menuButton } from "./dom.js";
import * as drafts from "./drafts.js";
import { modeChooser } from "./modes.js";
import { result } from "./panels.js";
import { refill } from "./patch.js";
import { attempt, loading } from "./problems.js";

// With no project named, not even the workspace's "", it is that of the latest draft.
export function startView(chosen = drafts.named("new ")[0]?.slice("new ".length) ?? "") {
  const [trouble, told] = [el(".standing"), el(".standing")];
  const where = el("p.hint");
  const describe = () => fill(where, select.selectedOptions[0]?.title);

  function option(value, title, name) {
    return Object.assign(el("option", { title }, name), { value, selected: value === chosen });
  }

  function choose() {
    drafts.drop(`new ${chosen}`);
    chosen = select.value;
    drafts.setText(input.box, [drafts.read(`new ${chosen}`)?.text, input.box.value].filter(Boolean).join("\n"));
    history.replaceState(null, "", link("new", chosen));
    describe();
  }

  async function send(text, key) {
    const sent = await attempt(told, () => api.send("send", { text, key, project: chosen || null, permissions }), input.submit);
    if (sent?.id && node.isConnected) location.hash = link("session", sent.id);
    else if (sent) fill(told, result(sent));
    return sent;
  }

  // The chosen project is there from the start, so a quick prompt cannot land in the workspace.
  const select = el("select", { "aria-label": "Project", onchange: choose },
    option("", "", "Workspace"), chosen && option(chosen, "", chosen));
  let permissions; // Unless one is chosen here, the session follows the settings.
  const mode = modeChooser(() => mode.show((permissions = mode.value)));
  const input = composer({
    draft: () => `new ${chosen}`,
    target: () => (chosen ? { project: chosen } : {}),
    placeholder: "Describe a task",
    extra: [el("label.chooser", {}, icon("folder"), select), mode],
    send,
  });

  const polling = api.poll(loading(trouble, async (signal) => {
    const { projects, workspace, permissions: configured } = await api.get("projects", signal);
    mode.show(permissions ?? configured);
    const namesakes = Map.groupBy(projects, (project) => project.name);
    refill(select, [projects, workspace], () => [
      option("", workspace, "Workspace"),
      projects.map(({ id, name, directory }) => option(id, directory, namesakes.get(name).length > 1 ? directory : name)),
      chosen && !projects.some(({ id }) => id === chosen) && option(chosen, "This project is gone", chosen),
    ]);
    describe();
  }, () => polling.now()));

  const node = el("section.view", {},
    el("header.bare", {}, menuButton()),
    el(".hero", {},
      el("img", { src: "/assets/icon.svg", alt: "", width: 48, height: 48 }),
      el("h1", {}, "What shall we work on?"),
      el(".column", {}, trouble, told, input.node, where)),
  );
  return { node, stop: polling.stop, focus: () => input.box.focus() };
}
