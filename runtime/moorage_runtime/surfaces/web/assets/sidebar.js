// Sessions, grouped by project, newest first.

import * as api from "./api.js";
import { age, el, icon, link, problem, refill } from "./dom.js";

const PAGE = 100;
const FOLDED = 8;
const MARKED = ["running", "waiting", "blocked", "failed", "damaged"];

const groups = document.getElementById("groups");
const search = document.getElementById("search");
const unfolded = new Set();
let limit = PAGE;
let listing, polling, loadedVersion;

export function startSidebar() {
  if (polling) return polling.now();
  polling = api.poll(load);
  addEventListener("changed", polling.now);
  search.oninput = () => {
    limit = PAGE;
    polling.now();
  };
  document.getElementById("sidebar").onkeydown = moveFocus;
}

export function markCurrent() {
  const [, kind, ...ids] = location.hash.split("/");
  const open = [`#/${kind}`, ...ids.map((id) => `#/${kind}/${id}`)];
  for (const row of document.querySelectorAll("#sidebar a.row")) {
    row.ariaCurrent = open.includes(row.getAttribute("href")) ? "page" : null;
  }
}

export function sessionRow(row) {
  const mark = MARKED.includes(row.state)
    ? el(`span.mark.${row.state}`, { title: row.detail }, row.state)
    : el("span.aside", {}, age(row.updated));
  const attributes = { href: link("session", row.id), title: row.title, "data-focus": row.id };
  const name = el("span.name", {}, row.title || row.id);
  return el("a.row", attributes, row.branched_from && icon("branch"), name, mark);
}

async function load(signal) {
  try {
    listing = await api.get(`sessions?${new URLSearchParams({ q: search.value, limit })}`, signal);
  } catch (error) {
    if (error instanceof api.Refused) refill(groups, error.message, () => problem(error));
    return;
  }
  // A server of another version has other files. Drafts outlast the reload; open editors do not.
  loadedVersion ??= listing.version;
  if (listing.version !== loadedVersion && !document.querySelector(".editing")) location.reload();
  document.getElementById("own-version").textContent = listing.version;
  draw();
}

function draw() {
  const ages = listing.sessions.map((row) => age(row.updated));
  refill(groups, [listing, ages, unfolded.size, search.value], () => {
    const found = Map.groupBy(listing.sessions, (row) => placeOf(row).href);
    if (!found.size) return el("p.empty", {}, search.value ? "Nothing matches." : "No sessions yet.");
    const places = [...found.values()].map((rows) => ({ ...placeOf(rows[0]), rows }));
    const namesakes = Map.groupBy(places, (place) => place.name);
    const older = () => {
      limit *= 2;
      polling.now();
    };
    return [
      places.map((place) => group(place, namesakes.get(place.name).length > 1)),
      listing.total > listing.sessions.length && more("older", "Older sessions", older),
    ];
  });
  markCurrent();
}

function placeOf({ project, directory }) {
  if (project) return { ...project, href: link("project", project.id), sign: "folder" };
  if (directory && directory !== listing.workspace) return { name: "No project", sign: "folder" };
  return { name: "Workspace", directory: listing.workspace, href: "#/new/", sign: "home" };
}

function group({ name, directory, href, sign, rows }, ambiguous) {
  const all = unfolded.has(href) || search.value || rows.length <= FOLDED + 1;
  const shown = rows.filter((row, at) => all || at < FOLDED || row.pid);
  const unfold = () => {
    unfolded.add(href);
    draw();
  };
  const parent = ambiguous && el("span.aside", {}, directory?.split("/").at(-2));
  const heading = [icon(sign), el("span.name", {}, name), parent];
  return el("section.group", { "aria-label": name },
    el(href ? "a.row.place" : ".row.place", { href, title: directory, "data-focus": href }, heading),
    shown.map(sessionRow),
    shown.length < rows.length && more(rows[FOLDED].id, "Show more", unfold),
  );
}

const more = (focus, label, onclick) => el("button.row.more", { onclick, "data-focus": focus }, label);

function moveFocus(event) {
  if (event.key === "Enter" && event.target === search) {
    groups.querySelector("a.row:not(.place)")?.click();
  }
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = [search, ...groups.querySelectorAll("a, button")];
  if (!step || !stops.includes(event.target)) return;
  event.preventDefault();
  stops[stops.indexOf(event.target) + step]?.focus();
}
