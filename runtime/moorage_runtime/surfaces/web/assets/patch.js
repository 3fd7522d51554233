// Change the page as little as the data asks, so that focus, selection and a click under way last.

import { fill } from "./dom.js";

const shown = new WeakMap();

// Build a node's children again only if `data` has changed.
export function refill(node, data, build) {
  const text = JSON.stringify(data) ?? "";
  if (shown.get(node) === text) return;
  shown.set(node, text);
  keepingFocus(node, () => fill(node, build()));
}

const lists = new WeakMap();

// Make the children of `parent` these entries, each `{ key, data, build }`. An entry keeps its node
// until its data changes; then `build` gets the old node, and may return it.
export function keyed(parent, entries) {
  const old = lists.get(parent) ?? new Map();
  const kept = new Map();
  lists.set(parent, kept);
  keepingFocus(parent, () => {
    for (const { key, data, build } of entries) {
      const known = old.get(key);
      const same = known && (known.data === data || JSON.stringify(known.data) === JSON.stringify(data));
      kept.set(key, { data, node: same ? known.node : build(known?.node) });
    }
    for (const [key, { node }] of old) if (kept.get(key)?.node !== node) node.remove();
    let next = parent.firstChild;
    for (const { node } of kept.values()) {
      if (node === next) next = node.nextSibling;
      else parent.insertBefore(node, next);
    }
  });
}

// Make the children of `node`, from the index `start` on, like those of `wanted`. It is for content
// that grows at its end, and has no listeners.
export function morph(node, wanted, start = 0) {
  const fresh = [...wanted.childNodes];
  fresh.forEach((child, at) => {
    const old = node.childNodes[start + at];
    if (!old) node.append(child);
    else if (old.nodeName !== child.nodeName) old.replaceWith(child);
    else if (old.nodeType === Node.TEXT_NODE) morphText(old, child.data);
    else if (!old.cloneNode().isEqualNode(child.cloneNode())) old.replaceWith(child);
    else if (!old.isEqualNode(child)) morph(old, child);
  });
  while (node.childNodes.length > start + fresh.length) node.lastChild.remove();
}

export function morphText(node, text) {
  let same = 0;
  while (same < text.length && node.data[same] === text[same]) same++;
  if (node.data !== text) node.replaceData(same, node.length, text.slice(same));
}

function keepingFocus(node, change) {
  const focused = node.contains(document.activeElement) && document.activeElement.dataset.focus;
  change();
  if (focused && !node.contains(document.activeElement)) {
    node.querySelector(`[data-focus="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  }
}
