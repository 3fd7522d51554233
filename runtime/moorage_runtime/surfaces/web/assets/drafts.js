// Whatever is typed is kept, under the name of what it is meant for, until it is sent.
// A draft outlasts a navigation, a reload and the tab. Its name is like "message SESSION".
// Each belongs to one tab, which alone changes it. Once that tab is closed, another takes it over.

const PREFIX = "draft:";
const unstored = new Map(); // Past the browser's quota.
let openTabs = new Set();
let lookedAt = 0; // What was written later is of a tab that has opened since.

// A tab holds a lock for as long as it lives. After a reload it waits for its old one, which a
// duplicated tab never gets.
const hold = (name, options = {}) => new Promise((held, failed) => {
  navigator.locks.request(name, options, () => (held(name), new Promise(() => {}))).catch(failed);
});
const tab = await hold(sessionStorage.getItem("tab") ?? crypto.randomUUID(), { signal: AbortSignal.timeout(1000) })
  .catch(() => hold(crypto.randomUUID()));
sessionStorage.setItem("tab", tab);

const own = (name) => `${PREFIX}${name}\n${tab}`;
const timeOf = (key) => JSON.parse(localStorage.getItem(key))?.time;

export async function findOpenTabs() {
  const now = Date.now();
  openTabs = new Set((await navigator.locks.query()).held.map((lock) => lock.name));
  lookedAt = now;
}

// This tab's and those of closed ones, the latest first.
function stored() {
  return Object.keys(localStorage).filter((key) => key.startsWith(PREFIX))
    .map((key) => {
      const [name, owner] = key.slice(PREFIX.length).split("\n");
      return { key, name, owner };
    })
    .filter(({ key, owner }) => owner === tab || (!openTabs.has(owner) && timeOf(key) < lookedAt))
    .sort((one, other) => timeOf(other.key) - timeOf(one.key));
}

export function read(name) {
  const draft = unstored.get(name) ?? JSON.parse(localStorage.getItem(own(name)));
  const left = !draft && stored().find((entry) => entry.name === name);
  if (!left) return draft ?? undefined;
  const taken = JSON.parse(localStorage.getItem(left.key));
  localStorage.removeItem(left.key);
  write(name, taken);
  return taken;
}

// `draft` has `text`, and whatever else is needed to take it up again.
export function write(name, draft) {
  drop(name);
  try {
    localStorage.setItem(own(name), JSON.stringify({ ...draft, time: Date.now() }));
  } catch {
    unstored.set(name, draft);
  }
}

export function drop(name) {
  unstored.delete(name);
  localStorage.removeItem(own(name));
}

// Those of a deleted session, whichever tab they belong to.
export function forget(session) {
  const isOfIt = (name) => name.split(/\s/)[1] === session;
  for (const name of [...unstored.keys()].filter(isOfIt)) unstored.delete(name);
  for (const key of Object.keys(localStorage).filter(isOfIt)) localStorage.removeItem(key);
}

// The names that start so, the latest first.
export function named(start) {
  return [...new Set([...unstored.keys(), ...stored().map(({ name }) => name)])].filter((name) => name.startsWith(start));
}

// Fill `box` from its draft, and keep that up to date. `name` is a function if the target can change.
export function bind(box, name, more = {}) {
  const current = typeof name === "function" ? name : () => name;
  const store = () => (box.value ? write(current(), { ...more, text: box.value }) : drop(current()));
  box.value = read(current())?.text ?? box.value;
  box.addEventListener("input", store);
  return box;
}

export function setText(box, text) {
  box.value = text;
  box.dispatchEvent(new Event("input"));
}

addEventListener("beforeunload", (event) => unstored.size && event.preventDefault());
