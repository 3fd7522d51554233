// Text boxes that grow, and the one that sends a prompt.

import { completion } from "./completion.js";
import { button, el, icon } from "./dom.js";
import * as drafts from "./drafts.js";

// Enter submits, unless Shift is down or the keyboard is a phone's, which has no Shift-Enter.
export function textBox(attributes, submit) {
  const box = el("textarea", { rows: 1, ...attributes });
  box.fit = () => {
    box.style.height = "auto";
    box.style.height = `${box.scrollHeight}px`;
  };
  box.addEventListener("input", box.fit);
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    if (matchMedia("(pointer: coarse)").matches && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    submit();
  });
  requestAnimationFrame(box.fit);
  return box;
}

// `send` gets the text and a key that makes it safe to send again, and resolves to whether the
// text was taken. Until then it stays. `draft` and `target` are functions.
export function composer({ draft, target, placeholder, send, stop, extra }) {
  let sending = false;
  const submit = async () => {
    const text = box.value;
    if (sending || !text.trim()) return;
    sendButton.disabled = sending = true;
    // The key is kept with the draft, so it holds after a reload too.
    const name = draft();
    const kept = drafts.read(name);
    const key = (kept?.text === text && kept.key) || crypto.randomUUID();
    drafts.write(name, { text, key });
    if (await send(text, key)) {
      // The user may have typed on, here or after opening this session again.
      const present = drafts.read(name)?.text ?? "";
      if (box.isConnected) drafts.setText(box, box.value.replace(text, ""));
      else if (present === text) drafts.drop(name);
    }
    sendButton.disabled = sending = false;
  };
  const box = drafts.bind(textBox({ placeholder, "aria-label": "Message" }, submit), draft);
  const sendButton = button("round.primary", icon("send"), submit, { "aria-label": "Send" });
  const stopButton = button("round", icon("stop"), stop, { "aria-label": "Stop", hidden: true });
  box.addEventListener("keydown", (event) => event.key === "Escape" && !stopButton.hidden && stop());
  return {
    node: el(".composer", {}, completion(box, target), box, el(".composer-foot", {}, extra, stopButton, sendButton)),
    box,
    submit,
    add: (text) => text && drafts.setText(box, [box.value, text].filter(Boolean).join("\n")),
    set({ busy, gone, question }) {
      stopButton.hidden = !busy;
      box.disabled = sendButton.hidden = Boolean(gone);
      box.placeholder = question ? "A message for after the question" : busy ? "Steer it" : placeholder;
    },
  };
}
