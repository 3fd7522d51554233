// A unified diff, and room to review a long one.

import { button, dialog, el, icon } from "./dom.js";

const KINDS = { "+": ".added", "-": ".removed", "@": ".hunk" };
const SHORT = 8;

export const diffLines = (text) => text.trimEnd().split("\n").slice(2); // Without the file's name.

export function diff(text) {
  const name = text.slice(4, text.indexOf("\n"));
  const review = () => {
    const close = button("ghost", icon("close"), () => opened.close(), { "aria-label": "Close" });
    const opened = dialog("review", name, el("header", {}, el(".titles", {}, el("h1", {}, name)), close), lines(text));
  };
  const count = diffLines(text).length;
  return el(".diff-box", {}, lines(text), count > SHORT && button("ghost", [icon("expand"), `Review all ${count} lines`], review));
}

function lines(text) {
  const spans = diffLines(text).map((line) => el(`span${KINDS[line[0]] ?? ""}`, {}, `${line}\n`));
  return el("pre.diff", { tabindex: 0 }, el("code", {}, spans));
}
