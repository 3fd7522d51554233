// Whatever is typed is kept, under the name of what it is meant for, until it is sent.
// A draft outlasts a navigation, a reload and the tab. Its name is like "message SESSION".

const PREFIX = "draft:";
const unstored = new Map(); // Past the browser's quota.

export function read(name) {
  return unstored.get(name) ?? JSON.parse(localStorage.getItem(PREFIX + name)) ?? undefined;
}

// `draft` has `text`, and whatever else is needed to take it up again.
export function write(name, draft) {
  drop(name);
  try {
    localStorage.setItem(PREFIX + name, JSON.stringify({ ...draft, time: Date.now() }));
  } catch {
    unstored.set(name, draft);
  }
}

export function drop(name) {
  unstored.delete(name);
  localStorage.removeItem(PREFIX + name);
}

// The names that start so, the latest first.
export function named(start) {
  const stored = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
  return [...unstored.keys(), ...stored.map((key) => key.slice(PREFIX.length))]
    .filter((name) => name.startsWith(start))
    .sort((one, other) => read(other).time - read(one).time);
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
