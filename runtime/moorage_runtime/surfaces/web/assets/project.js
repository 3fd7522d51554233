// A project: its memory and its sessions.

import * as api from "./api.js";
import { counted, el, fill, icon, link, menuButton, problem } from "./dom.js";
import { sessionRow } from "./sidebar.js";

export function projectView(id) {
  const header = el("header", {}, menuButton());
  const body = el(".column.page");
  const path = `projects/${encodeURIComponent(id)}`;
  const sessions = api.get(`sessions?${new URLSearchParams({ project: id })}`);
  Promise.all([api.get(path), sessions]).then(([project, listing]) => {
    document.title = `${project.name} – Moorage`;
    fill(header,
      menuButton(),
      el(".titles", {},
        el("h1", {}, project.name),
        el(".subtitle", {}, el("span", {}, icon("folder"), el("span", {}, project.directory)))),
      el("a.button", { href: link("new", id) }, icon("plus"), "New session"));
    fill(body,
      project.gone && problem({ message: `the directory ${project.directory} is gone` }),
      memory(project, path),
      el("h2", {}, counted(listing.total, "session")),
      listing.total && el(".card.rows", {}, listing.sessions.map(sessionRow)),
      listing.total > listing.sessions.length && el("p.hint", {}, "Search finds the older ones."));
  }, (error) => fill(body, problem(error)));
  return { node: el("section.view", {}, header, el(".scroll", {}, body)) };
}

function memory(project, path) {
  let previous = project.memory;
  const told = el(".standing");
  const state = el("span.hint", { role: "status" });
  const oninput = () => {
    box.classList.toggle("editing", box.value !== previous);
    fill(state, box.value !== previous && "Not saved yet");
  };
  const box = el("textarea.memory", { "aria-label": "Memory", placeholder: "Nothing yet.", oninput });
  box.value = previous;

  async function save() {
    const text = box.value;
    fill(told);
    try {
      await api.send(`${path}/memory`, { text, previous }, "PUT");
      previous = text;
      box.classList.remove("editing");
      fill(state, "Saved");
    } catch (error) {
      const { memory: present } = await api.get(path).catch(() => ({ memory: previous }));
      if (present === previous) return fill(told, problem(error));
      previous = present;
      fill(told, el(".banner.warn", { role: "alert" },
        "The memory has changed meanwhile, to the text below. Take what you want from it, and save again.",
        el("code", {}, present)));
    }
  }

  return [
    el("h2", {}, "Memory"),
    el("p.hint", {}, "New sessions of this project start with this Markdown, and the agent can add to it. Sessions that exist keep what they started with."),
    box,
    told,
    el(".buttons", {}, el("span.hint.file", { title: project.memory_file }, project.memory_file), state,
      el("button.button.primary", { onclick: save }, "Save")),
  ];
}
