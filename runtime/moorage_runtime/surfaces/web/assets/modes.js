// The choice of a permission mode.

import { el } from "./dom.js";

const MODES = { ask: "Ask first", auto: "Run unasked", strict: "Only what is allowed" };

export function modeChooser(onchange) {
  const node = el("select.mode", { "aria-label": "Permissions", onchange },
    Object.entries(MODES).map(([value, label]) => el("option", { value }, label)));
  node.show = (mode) => {
    if (node.dataset.shown !== mode || document.activeElement !== node) node.value = mode;
    node.dataset.shown = mode;
  };
  node.selectedIndex = -1; // Until it is known.
  return node;
}
