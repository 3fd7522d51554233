// One of the user's messages, and its editor for a branch or an edit.

import { textBox } from "./composer.js";
import { button, el, fill, icon, sentence } from "./dom.js";
import * as drafts from "./drafts.js";

const EDITORS = {
  branch: {
    submit: "Create branch",
    note: "A new session gets the history up to this message, and answers it. This one stays as it is. Both work in the same directory.",
  },
  edit: {
    submit: "Save and resend",
    note: "Everything after this message is dropped from the conversation. The dropped text stays in the session’s file, and changes made by tools are not undone.",
  },
};

// `actions.branch` and `actions.edit` take an item and its new text, and resolve to success.
export function prompt(item, actions) {
  const node = el(".prompt");
  const draft = `edit ${actions.session} ${item.key}`;

  function rest() {
    drafts.drop(draft);
    node.classList.remove("editing");
    const action = (kind) => button(`ghost.${kind}`, [icon(kind), sentence(kind)], () => {
      change(kind).focus();
      node.scrollIntoView({ block: "nearest" });
    });
    fill(node, el(".bubble", {}, item.text), el(".actions", {}, action("branch"), action("edit")));
  }

  function change(kind) {
    const cancel = () => {
      rest();
      node.querySelector(`.${kind}`).focus();
    };
    const submit = async () => {
      if (save.disabled) return;
      save.disabled = true;
      if (await actions[kind](item, box.value, submit)) rest();
      save.disabled = false;
    };
    // Esc is too easy to press for it to discard new words.
    const onkeydown = (event) => event.key === "Escape" && !drafts.read(draft) && cancel();
    const box = textBox({ "aria-label": `${sentence(kind)} the prompt` }, submit);
    const save = button("button.primary", EDITORS[kind].submit, submit);
    box.value = item.text;
    node.classList.add("editing");
    fill(node, el(".editor", { onkeydown },
      drafts.bind(box, draft, { kind, index: item.index }),
      el("p.hint", {}, EDITORS[kind].note),
      el(".buttons", {}, button("button", "Cancel", cancel), save),
    ));
    return box;
  }

  const kept = drafts.read(draft);
  if (kept) change(kept.kind);
  else rest();
  return node;
}
