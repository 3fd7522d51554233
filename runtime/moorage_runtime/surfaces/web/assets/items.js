// One node for each item of a transcript.

import { diff, diffLines } from "./diff.js";
import { button, copy, el, icon, markdown, sentence } from "./dom.js";
import { morph, morphText } from "./patch.js";
import { problem } from "./problems.js";
import { prompt } from "./prompt.js";

const OPEN_DIFF_LINES = 40;

// `previous` is the node that this item had, or the reply in flight that it finishes.
export function itemNode(item, actions, previous) {
  const note = () => el(".note", {}, sentence(item.text));
  return ({ prompt, reply, call, failure, aside, event }[item.kind] ?? note)(item, actions, previous);
}

export const emptyReply = () => el(".reply", {}, el(".markdown"));

// `change` makes the new text from the old.
export function setThinking(node, change) {
  const old = node.querySelector(".thinking p")?.firstChild;
  const text = change(old?.data ?? "");
  if (!text) node.querySelector(".thinking")?.remove();
  else if (old) morphText(old, text);
  else node.prepend(el("details.thinking", {}, el("summary", {}, icon("chevron"), "Thinking"), el("p", {}, text)));
}

function reply(item, _, node = emptyReply()) {
  node.classList.remove("draft");
  setThinking(node, () => item.thinking);
  morph(node.querySelector(".markdown"), markdown(item.html));
  const copying = button("ghost", icon("copy"), () => copy(item.text, copying), { "aria-label": "Copy reply" });
  if (item.html) node.append(el(".actions", {}, copying));
  return node;
}

function failure(item, actions) {
  const other = item.settings_differ && button("button", "Use the model in my settings", actions.retryWithSettings);
  const otherwise = el("span.hint", {}, "A new message sets this turn aside, and you can take it up later.");
  return problem({ message: item.text, advice: item.advice }, item.standing && actions.retry, other, otherwise);
}

function aside(item, actions) {
  return el(".set-aside", { role: "group", "aria-label": "Not sent" },
    el(".bubble", {}, item.text),
    el("p.hint", {}, el("strong", {}, "Not sent: "), item.facts.join("\n")),
    el(".buttons", {},
      button("button", "Reword", () => actions.draft(item.text)),
      button("button", "Send again", () => actions.resend(item))));
}

function event(item) {
  return el(".call.event", {}, el(".line", {}, item.title), item.text.trim() && el("pre.output", { tabindex: 0 }, item.text));
}

function call(item, _, previous) {
  const lines = item.diff ? diffLines(item.diff) : [];
  const count = (sign) => lines.filter((line) => line[0] === sign).length;
  const node = el(`details.call.${item.state}`, {}, el("summary", { "data-focus": item.key },
    el("span.line", {},
      el("span.dot", { role: "img", "aria-label": item.state }),
      el("span.tool", {}, item.name),
      el("span.subject", {}, item.subject.slice(0, 300)),
      item.diff && [el("span.plus", {}, `+${count("+")}`), el("span.minus", {}, `−${count("-")}`)],
      icon("chevron")),
    item.tail && el("span.tail", {}, item.tail),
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
