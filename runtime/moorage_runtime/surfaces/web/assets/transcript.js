// The scrolling conversation: apply each frame with as few changes as it needs.

import { counted, el, fill, markdown, refill } from "./dom.js";
import { itemNode, thinking } from "./items.js";

export function transcript(actions) {
  const known = new Map();
  const earlier = el(".earlier");
  const list = el(".items");
  const thoughts = el("div");
  const settled = el(".markdown");
  const open = el(".markdown");
  const working = el(".working", { role: "img", "aria-label": "Working", hidden: true }, el("i"), el("i"), el("i"));
  const column = el(".column", {}, earlier, list, el(".reply.draft", {}, thoughts, settled, open), working);
  const node = el(".scroll", { tabindex: 0, role: "region", "aria-label": "Conversation" }, column);

  // It stays at the end until the user scrolls up or edits, whatever grows or shrinks.
  let following = true;
  let lastTop = 0;
  const toEnd = () => {
    if (following && !list.querySelector(".editing")) node.scrollTop = node.scrollHeight;
  };
  node.addEventListener("scroll", () => {
    const atEnd = node.scrollHeight - node.scrollTop - node.clientHeight < 8;
    following = atEnd || (following && node.scrollTop >= lastTop);
    lastTop = node.scrollTop;
  });
  new ResizeObserver(toEnd).observe(node);

  function nodeFor(item) {
    const text = JSON.stringify(item);
    const old = known.get(item.key);
    if (old?.text === text) return old.node;
    const made = itemNode(item, actions, old?.node);
    old?.node.replaceWith(made);
    known.set(item.key, { text, node: made });
    return made;
  }

  function replaceAll(frame) {
    const keys = new Set(frame.items.map((item) => item.key));
    for (const [key, old] of known) {
      if (keys.has(key)) continue;
      old.node.remove();
      known.delete(key);
    }
    const first = list.firstChild;
    const top = first?.getBoundingClientRect().top;
    let next = null;
    for (const made of frame.items.map(nodeFor).reverse()) {
      if (!made.parentNode) list.insertBefore(made, next);
      next = made;
    }
    refill(earlier, frame.earlier, () =>
      frame.earlier && el("button.button", { onclick: actions.showEarlier },
        `Show earlier (${counted(frame.earlier, "message")})`));
    if (first?.isConnected) node.scrollTop += first.getBoundingClientRect().top - top;
  }

  function showDraft(draft) {
    if (draft.fresh) for (const part of [thoughts, settled]) fill(part);
    if (draft.thinking) {
      if (!thoughts.firstChild) thoughts.append(thinking(""));
      thoughts.querySelector("p").append(draft.thinking);
    }
    settled.append(markdown(draft.settled));
    fill(open, markdown(draft.open));
  }

  return {
    node,
    follow() {
      following = true;
      toEnd();
    },
    apply(frame) {
      if (frame.whole) replaceAll(frame);
      else for (const made of frame.items.map(nodeFor)) made.parentNode || list.append(made);
      showDraft(frame.draft);
      working.hidden = !frame.head.busy || Boolean(frame.head.question);
      toEnd();
    },
  };
}
