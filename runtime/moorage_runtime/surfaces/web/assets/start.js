// A new session, in the workspace or in a project.

import * as api from "./api.js";
import { composer } from "./composer.js";
import { el, fill, icon, link, menuButton, problem } from "./dom.js";

export function startView(chosen) {
  const told = el(".standing");
  const where = el("p.hint");
  // The chosen project is there from the start, so a quick prompt cannot land in the workspace.
  const option = (value, title, name) => el("option", { value, title, selected: value === chosen }, name);
  const workspace = el("option", {}, "Workspace");
  workspace.value = "";
  const describe = () => fill(where, select.selectedOptions[0]?.title);
  const select = el("select", { "aria-label": "Project", onchange: describe },
    workspace, chosen && option(chosen, "", chosen));

  const input = composer({
    draft: "draft",
    placeholder: "Describe a task",
    extra: el("label.chooser", {}, icon("folder"), select),
    async send(text) {
      try {
        const { id } = await api.send("sessions", { text, project: select.value || null });
        location.hash = link("session", id);
        return true;
      } catch (error) {
        fill(told, problem(error));
        return false;
      }
    },
  });

  api.get("projects").then((found) => {
    workspace.title = found.workspace;
    const namesakes = Map.groupBy(found.projects, (project) => project.name);
    chosen = select.value;
    fill(select, workspace, found.projects.map(({ id, name, directory }) =>
      option(id, directory, namesakes.get(name).length > 1 ? directory : name)));
    describe();
  }, (error) => fill(told, problem(error)));

  const node = el("section.view", {},
    el("header.bare", {}, menuButton()),
    el(".hero", {},
      el("img", { src: "/assets/icon.svg", alt: "", width: 48, height: 48 }),
      el("h1", {}, "What shall we work on?"),
      el(".column", {}, told, input.node, where)),
  );
  return { node, focus: input.focus };
}
