// One node for each item of a transcript.

import { textBox } from "./composer.js";
import { el, fill, icon, markdown, sentence } from "./dom.js";

const OPEN_DIFF_LINES = 40;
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
export function itemNode(item, actions, previous) {
  if (item.kind === "prompt") return prompt(item, actions);
  if (item.kind === "call") return call(item, previous);
  if (item.kind === "note") return el(item.failed ? ".banner.bad" : ".note", {}, sentence(item.text));
  const text = item.html && el(".markdown", {}, markdown(item.html));
  return el(".reply", {}, item.thinking && thinking(item.thinking), text);
}

export function thinking(text) {
  return el("details.thinking", {}, el("summary", {}, icon("chevron"), "Thinking"), el("p", {}, text));
}

export function diff(text) {
  const kinds = { "+": ".added", "-": ".removed", "@": ".hunk" };
  const lines = diffLines(text).map((line) => el(`span${kinds[line[0]] ?? ""}`, {}, `${line}\n`));
  return el("pre.diff", { tabindex: 0 }, el("code", {}, lines));
}

const diffLines = (text) => text.trimEnd().split("\n").slice(2); // Without the file's name.

function prompt(item, actions) {
  const node = el(".prompt");
  const rest = () => {
    node.classList.remove("editing");
    const action = (kind) =>
      el(`button.ghost.${kind}`, { onclick: () => change(kind) }, icon(kind), sentence(kind));
    fill(node, el(".bubble", {}, item.text), el(".actions", {}, action("branch"), action("edit")));
  };
  const change = (kind) => {
    const cancel = () => {
      rest();
      node.querySelector(`.${kind}`).focus();
    };
    const submit = async () => {
      if (save.disabled) return;
      save.disabled = true;
      if (await actions[kind](item, box.value)) rest();
      save.disabled = false;
    };
    const onkeydown = (event) => event.key === "Escape" && cancel();
    const box = textBox({ "aria-label": `${sentence(kind)} the prompt` }, submit);
    const save = el("button.button.primary", { onclick: submit }, EDITORS[kind].submit);
    box.value = item.text;
    node.classList.add("editing");
    fill(node, el(".editor", { onkeydown },
      box,
      el("p.hint", {}, EDITORS[kind].note),
      el(".buttons", {}, el("button.button", { onclick: cancel }, "Cancel"), save),
    ));
    box.focus();
    node.scrollIntoView({ block: "nearest" });
  };
  rest();
  return node;
}

function call(item, previous) {
  const lines = item.diff ? diffLines(item.diff) : [];
  const count = (sign) => lines.filter((line) => line[0] === sign).length;
  const node = el(`details.call.${item.state}`, {}, el("summary", {},
    el("span.dot", { role: "img", "aria-label": item.state }),
    el("span.tool", {}, item.name),
    el("span.subject", {}, item.subject.slice(0, 300)),
    item.diff && [el("span.plus", {}, `+${count("+")}`), el("span.minus", {}, `−${count("-")}`)],
    icon("chevron"),
  ));
  // Most results are never opened, so their nodes wait until they are.
  const build = () => {
    if (!node.open || node.childElementCount > 1) return;
    const long = item.subject.length > 40 || item.subject.includes("\n") || !item.result;
    if (long && !item.diff) node.append(el("pre.given", {}, item.subject));
    if (item.diff) node.append(diff(item.diff));
    else if (item.result) node.append(el("pre.output", { tabindex: 0 }, item.result));
  };
  node.addEventListener("toggle", build);
  node.open = previous?.open || (lines.length > 0 && lines.length <= OPEN_DIFF_LINES);
  build();
  return node;
}
