// What the agent asks. It has a box of its own, so that a message being typed is no answer.

import { diff } from "./diff.js";
import { button, el } from "./dom.js";
import * as drafts from "./drafts.js";

const DEAF_MS = 600; // A click or a key that comes sooner was meant for something else.

// `send` takes the answer's fields, and resolves to whether they were taken.
export function questionCard(question, draft, send) {
  const permission = question.kind === "permission";
  const own = permission ? "Or say why not" : "Your answer";
  const onkeydown = (event) => event.key === "Enter" && !event.isComposing && sendTyped();
  const box = drafts.bind(el("input", { placeholder: own, "aria-label": own, enterkeyhint: "send", onkeydown }), draft);

  const listen = (listening) => controls.forEach((control) => (control.disabled = !listening));
  async function answer(fields, usesBox) {
    if (controls[0].disabled) return;
    listen(false);
    if (usesBox) drafts.drop(draft); // Or it would be taken for a draft that lost its question.
    if (await send(fields)) return;
    drafts.setText(box, box.value);
    listen(true);
  }
  const sendTyped = () => box.value.trim() && answer({ text: box.value }, true);
  const choice = (label, text, spec = "button") => button(spec, label, () => answer({ text }));

  const choices = permission
    ? [
        choice("Allow", "yes", "button.primary"),
        question.offers_always && choice("Always allow", "always"),
        question.rule && choice("Save for this project", "save"),
      ].filter(Boolean)
    : question.choices.map((text) => choice(text, text));
  const last = permission
    ? button("button", "Refuse", () => answer({ text: box.value, refuse: true }, true))
    : button("button.primary", "Answer", sendTyped);
  const controls = [...choices, last];
  listen(false);
  setTimeout(listen, DEAF_MS, true);

  return el(".question", { role: "group", "aria-label": "Question" },
    el("h2", {}, permission ? "Allow this?" : "The agent asks"),
    el(permission ? "pre.given" : "p.asked", { tabindex: 0 }, question.text),
    question.diff && diff(question.diff),
    question.terms.length && el("p.hint.terms", {}, question.terms.join("\n")),
    choices.length && el(`.buttons${permission ? "" : ".choices"}`, {}, choices),
    el(".own", {}, box, last),
  );
}
