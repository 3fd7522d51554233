// A project's memory. The agent may add to it while the user edits, and a save keeps both.

import * as api from "./api.js";
import { button, el } from "./dom.js";
import * as drafts from "./drafts.js";
import { refill } from "./patch.js";
import { attempt } from "./problems.js";

export function memoryEditor(id, file) {
  const draft = `memory ${id}`;
  const [others, told] = [el(".standing"), el(".standing")];
  const state = el("span.hint", { role: "status" });
  const box = el("textarea.memory", { "aria-label": "Memory", placeholder: "Nothing yet.", oninput: () => show() });
  const saveButton = button("button.primary", "Save", () => save());
  let base = drafts.read(draft)?.base; // What the text in the box was made from.
  let present; // What the file holds.
  let savedAt = 0;
  box.value = drafts.read(draft)?.text ?? "";

  function show() {
    if (base === undefined || (box.value === base && !saveButton.disabled)) {
      if (box.value !== present) box.value = present;
      base = present;
    }
    const changed = box.value !== base;
    if (changed) drafts.write(draft, { text: box.value, base });
    else drafts.drop(draft);
    state.textContent = saveButton.disabled ? "Saving…" : changed ? "Not saved yet" : savedAt ? "Saved" : "";
    refill(others, [base, present], () => base !== present && difference(base, present));
  }

  async function save() {
    const text = box.value;
    if (saveButton.disabled) return;
    saveButton.disabled = true;
    show();
    const path = `projects/${encodeURIComponent(id)}/memory`;
    const saved = await attempt(told, () => api.send(path, { text, previous: base, merge: true }, "PUT"), save);
    saveButton.disabled = false;
    if (saved) [base, present, savedAt] = [text, saved.memory, performance.now()];
    show();
  }

  return {
    nodes: [
      el("h2", {}, "Memory"),
      el("p.hint", {}, "New sessions of this project start with this Markdown, and the agent can add to it. Sessions that exist keep what they started with."),
      box,
      others,
      told,
      el(".buttons", {}, el("span.hint.file", { title: file }, file), state, saveButton),
    ],
    // `askedAt` is when the request for this text was sent, which a save may have overtaken.
    update(text, askedAt) {
      if (askedAt < savedAt || saveButton.disabled) return;
      present = text;
      show();
    },
  };
}

function difference(base, present) {
  const missing = (text, other, sign) => {
    const known = new Set(other.split("\n"));
    return text.split("\n").filter((line) => line.trim() && !known.has(line)).map((line) => `${sign} ${line}`);
  };
  return el(".banner.warn", { role: "alert" },
    "The memory has changed while you edit. Saving keeps these changes too:",
    el("code", {}, [...missing(base, present, "−"), ...missing(present, base, "+")].join("\n")));
}
