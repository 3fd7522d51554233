// Which view the address names.

import * as api from "./api.js";
import { el, fill, setTitle } from "./dom.js";
import * as drafts from "./drafts.js";
import { projectView } from "./project.js";
import { sessionView } from "./session.js";
import { markCurrent, startSidebar } from "./sidebar.js";
import { startView } from "./start.js";
import { watchForUpdates } from "./update.js";
import { versionsView } from "./versions.js";

const main = document.getElementById("main");
const search = document.getElementById("search");
let views = [];

function viewsFor([kind, ...ids]) {
  if (kind === "session" && ids.length) {
    const shown = ids.slice(0, 2);
    return shown.map((id, at) => sessionView(id, shown[1 - at]));
  }
  if (kind === "project" && ids.length) return [projectView(ids[0])];
  return [kind === "versions" ? versionsView() : startView(ids[0])];
}

function show(next) {
  for (const view of views) view.stop?.();
  for (const open of document.querySelectorAll("dialog")) open.close();
  views = next;
  fill(main, views.map((view) => view.node));
  document.body.classList.remove("menu-open");
}

async function route() {
  const [, token] = location.hash.match(/^#token=(.*)/) ?? [];
  if (token !== undefined) {
    history.replaceState(null, "", "#/new"); // Out of the address bar and the history.
    await api.adopt(token);
  }
  await drafts.findOpenTabs();
  document.body.classList.remove("locked");
  setTitle({ own: "" });
  let parts = [];
  try {
    parts = location.hash.split("/").slice(1).map(decodeURIComponent);
  } catch {
    // A mangled address opens the start page.
  }
  show(viewsFor(parts));
  // On a phone this would cover the conversation with a keyboard.
  if (matchMedia("(hover: hover)").matches) views.at(-1).focus?.();
  startSidebar();
  watchForUpdates();
  markCurrent();
}

function lock() {
  if (document.body.classList.contains("locked")) return;
  document.body.classList.add("locked");
  const node = el("section.view", {}, el(".hero", {},
    el("img", { src: "/assets/icon.svg", alt: "", width: 48, height: 48 }),
    el("h1", {}, "This page needs its token"),
    el("p", {}, "Open the link that ", el("code", {}, "moorage serve"), " printed."),
  ));
  show([{ node }]);
}

function closeMenu() {
  if (!document.body.classList.contains("menu-open")) return;
  document.body.classList.remove("menu-open");
  main.querySelector(".menu")?.focus();
}

// A new link may be to a server of another version, which has other files.
addEventListener("hashchange", () => (location.hash.startsWith("#token=") ? location.reload() : route()));
addEventListener("locked", lock);
addEventListener("unlocked", () => document.body.classList.contains("locked") && route());
addEventListener("keydown", (event) => {
  const typing = event.target.matches("input, textarea, select");
  const command = event.ctrlKey || event.metaKey;
  if ((event.key === "/" && !typing && !command) || (event.key === "k" && command)) {
    event.preventDefault();
    document.body.classList.add("menu-open");
    search.focus();
  } else if (event.key === "Escape") closeMenu();
});
document.getElementById("scrim").onclick = closeMenu;
document.getElementById("sidebar").onclick = (event) => event.target.closest("a") && closeMenu();
document.getElementById("skip").onclick = () => (views.at(-1).focus ?? (() => main.focus()))();
route();
