// A session as a line of a list.

import { age, el, icon, link } from "./dom.js";

export function sessionRow(row) {
  const state = row.need ?? (row.state === "running" && row.state);
  const mark = state
    ? el(`span.mark.${row.state}`, { title: row.detail }, state)
    : el("span.aside", {}, age(row.updated));
  const attributes = { href: link("session", row.id), title: row.title, "data-focus": row.id };
  const pinned = `Pinned to ${row.pin}`;
  return el("a.row", attributes,
    row.branched_from && icon("branch"),
    el("span.name", {}, row.title || row.id),
    row.pin && el("span.pinned", { role: "img", "aria-label": pinned, title: pinned }, icon("pin")),
    mark,
    row.context && el("span.passage", {}, row.context));
}

// For `keyed`.
export function rowEntry(row) {
  const data = [row.title, row.state, row.need, row.detail, row.pin, row.context, age(row.updated)];
  return { key: row.id, data, build: () => sessionRow(row) };
}

// Gives a function that keeps things in the order in which they were first seen. A new one goes in
// after the one that it follows.
export function inFirstOrder(keyOf) {
  let order = [];
  return (things) => {
    const byKey = new Map(things.map((thing) => [keyOf(thing), thing]));
    const known = new Set(order);
    order = order.filter((key) => byKey.has(key));
    let place = 0;
    for (const key of byKey.keys()) {
      if (known.has(key)) place = Math.max(place, order.indexOf(key) + 1);
      else order.splice(place++, 0, key);
    }
    return order.map((key) => byKey.get(key));
  };
}
