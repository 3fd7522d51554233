// Text boxes that grow, and the one that sends a prompt.

import { el, icon } from "./dom.js";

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

// `send` resolves to whether the text was taken. Until then it stays, also over a reload.
export function composer({ draft, placeholder, send, stop, extra }) {
  let sending = false;
  const keep = () => {
    try {
      sessionStorage.setItem(draft, box.value);
    } catch {
      // Past the browser's quota, the text lives in the box alone.
    }
  };
  const submit = async () => {
    const text = box.value;
    if (sending || !text.trim()) return;
    sendButton.disabled = sending = true;
    if ((await send(text)) && box.value.startsWith(text)) {
      box.value = box.value.slice(text.length);
      box.fit();
      keep();
    }
    sendButton.disabled = sending = false;
  };
  const box = textBox({ placeholder, "aria-label": "Message", oninput: keep }, submit);
  box.value = sessionStorage.getItem(draft) ?? "";
  const sendButton = el("button.round.primary", { onclick: submit, "aria-label": "Send" }, icon("send"));
  const stopButton = el("button.round", { onclick: stop, "aria-label": "Stop", hidden: true }, icon("stop"));
  return {
    node: el(".composer", {}, box, el(".composer-foot", {}, extra, sendButton, stopButton)),
    focus: () => box.focus(),
    set({ busy, gone }) {
      sendButton.hidden = busy;
      stopButton.hidden = !busy;
      box.disabled = Boolean(gone);
    },
  };
}
