// Sessions, grouped by project; or the results of a search. Nothing here changes its place.

import * as api from "./api.js";
import { button, el, icon, link, setTitle } from "./dom.js";
import { keyed } from "./patch.js";
import { loading } from "./problems.js";
import { inFirstOrder, rowEntry } from "./rows.js";

const PAGE = 50;
const FOLDED = 8;

const groups = document.getElementById("groups");
const search = document.getElementById("search");
const unfolded = []; // A directory, once for each "Show more".
const steadyRows = inFirstOrder((row) => row.id);
const steadyPlaces = inFirstOrder(([directory]) => directory);
let limit = PAGE;
let polling, loadedVersion, shownQuery, opensFirst;

export function startSidebar() {
  if (polling) return polling.now();
  polling = api.poll(loading(document.getElementById("trouble"), load, () => polling.now()), true);
  addEventListener("changed", polling.now);
  search.oninput = () => {
    [limit, opensFirst] = [PAGE, false];
    groups.ariaBusy = true;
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

async function load(signal) {
  const q = search.value.trim();
  const query = q ? { q, limit } : { each: FOLDED, more: unfolded.join("\n"), limit };
  const listing = await api.get(`sessions?${new URLSearchParams(query)}`, signal);
  // A server of another version has other files. Drafts outlast the reload.
  loadedVersion ??= listing.version;
  if (listing.version !== loadedVersion) await api.reload();
  setTitle({ needing: listing.needing });
  document.body.classList.toggle("needed", listing.needing > 0);
  document.getElementById("own-version").textContent = listing.version;
  const entries = q ? results(listing) : places(listing);
  const empty = q ? "Nothing matches." : "No sessions yet.";
  keyed(groups, entries.length ? entries : [{ key: empty, build: () => el("p.empty", {}, empty) }]);
  [shownQuery, groups.ariaBusy] = [q, null];
  markCurrent();
  if (opensFirst) openFirst();
}

function results({ sessions, total }) {
  const context = (row) => [row.project?.name, row.passage && `…${row.passage}…`].filter(Boolean).join(" · ");
  const entries = sessions.map((row) => rowEntry({ ...row, context: context(row) }));
  return total > sessions.length ? [...entries, more("More results", () => (limit *= 2))] : entries;
}

function places(listing) {
  const newest = Map.groupBy(listing.sessions, (row) => row.directory ?? listing.workspace);
  const steady = Map.groupBy(steadyRows(listing.sessions), (row) => row.directory ?? listing.workspace);
  const found = steadyPlaces([...newest]).map(([directory, rows]) =>
    ({ ...placeOf(directory, rows[0].project, listing), rows: steady.get(directory), total: listing.totals[directory] }));
  const namesakes = Map.groupBy(found, (place) => place.name);
  const entries = found.map((place) => ({
    key: place.directory,
    data: [place.href, place.total, place.rows.map((row) => [row.id, rowEntry(row).data]), namesakes.get(place.name).length],
    build: (old) => group(place, namesakes.get(place.name).length > 1, old),
  }));
  return listing.directories > found.length ? [...entries, more("Older projects", () => (limit *= 2))] : entries;
}

function placeOf(directory, project, { workspace }) {
  if (directory === workspace) return { name: "Workspace", directory, href: "#/new/", sign: "home" };
  const name = project?.name ?? directory.split("/").at(-1);
  return { name, directory, href: project && link("project", project.id), sign: "folder" };
}

function group({ name, directory, href, sign, rows, total }, ambiguous, node = el("section.group", { "aria-label": name })) {
  const heading = () => el(href ? "a.row.place" : ".row.place", { href, title: directory, "data-focus": href },
    icon(sign), el("span.name", {}, name), ambiguous && el("span.aside", {}, directory.split("/").at(-2)));
  keyed(node, [
    { key: "/", data: [href, ambiguous], build: heading },
    ...rows.map(rowEntry),
    ...(total > rows.length ? [more("Show more", () => unfolded.push(directory))] : []),
  ]);
  return node;
}

function more(label, widen) {
  return { key: label, build: () => button("row.more", label, () => widen() && polling.now()) };
}

// Only among the results of what has been typed, which may be on their way.
function openFirst() {
  opensFirst = shownQuery !== search.value.trim();
  if (!opensFirst) groups.querySelector("a.row:not(.place)")?.click();
}

function moveFocus(event) {
  if (event.key === "Enter" && event.target === search) openFirst();
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = [search, ...groups.querySelectorAll("a, button")];
  if (!step || !stops.includes(event.target)) return;
  event.preventDefault();
  stops[stops.indexOf(event.target) + step]?.focus();
}
