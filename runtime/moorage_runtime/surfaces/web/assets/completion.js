// Offers commands at the start of the message box, and files after an @.

import * as api from "./api.js";
import { el, fill } from "./dom.js";
import { setText } from "./drafts.js";

// `target` gives the session or the project whose files are meant.
export function completion(box, target) {
  const node = el(".offers", { role: "listbox", "aria-label": "Completions" });
  let offers = [];
  let chosen, asking;

  const word = () => box.value.slice(0, box.selectionEnd).slice(-300).match(/^\/\w*$|(?<!\S)@\S*$/)?.[0];

  function show(found, at = -1) {
    [offers, chosen] = [found, at];
    fill(node, offers.map(({ text, help }, index) => {
      const onmousedown = (event) => {
        event.preventDefault(); // The box keeps the focus.
        accept(index);
      };
      return el(".row", { role: "option", "aria-selected": `${index === chosen}`, onmousedown },
        el("span.name", {}, text), el("span.aside.wide", {}, help));
    }));
    node.children[chosen]?.scrollIntoView({ block: "nearest" });
  }

  function accept(index) {
    const { text } = offers[index];
    const before = box.value.slice(0, box.selectionEnd - (word()?.length ?? 0)) + text + (text.endsWith("/") ? "" : " ");
    setText(box, before + box.value.slice(box.selectionEnd));
    box.setSelectionRange(before.length, before.length);
  }

  function close() {
    asking?.abort();
    show([]);
  }

  box.addEventListener("blur", close);
  box.addEventListener("input", async () => {
    if (!word() || document.activeElement !== box) return close();
    asking?.abort();
    const { signal } = (asking = new AbortController());
    const query = new URLSearchParams({ word: word(), ...target() });
    const found = await api.get(`completions?${query}`, signal).catch(() => ({ completions: [] }));
    if (!signal.aborted) show(found.completions);
  });
  box.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: offers.length - 1 }[event.key];
    if (!offers.length || event.isComposing) return;
    if (step !== undefined) show(offers, chosen < 0 ? (event.key === "ArrowDown" ? 0 : step) : (chosen + step) % offers.length);
    else if (event.key === "Tab" && !event.shiftKey) accept(Math.max(chosen, 0));
    else if (event.key === "Enter" && chosen >= 0) accept(chosen);
    else if (event.key === "Escape") close();
    else return;
    event.preventDefault();
    event.stopImmediatePropagation();
  }, { capture: true });
  return node;
}
