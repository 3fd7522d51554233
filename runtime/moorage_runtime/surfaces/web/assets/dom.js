// Building blocks of the page. Every string becomes a text node, except in `markdown`.

export function el(spec, attributes = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag || "div");
  if (classes.length) node.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value || value === 0) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

const shown = new WeakMap();

// Build a node's children again only if `data` has changed, which keeps focus and selection.
export function refill(node, data, build) {
  const text = JSON.stringify(data);
  if (shown.get(node) === text) return;
  shown.set(node, text);
  const focused = node.contains(document.activeElement) && document.activeElement.dataset.focus;
  fill(node, build());
  if (focused) node.querySelector(`[data-focus="${CSS.escape(focused)}"]`)?.focus();
}

export function icon(name) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = make("svg");
  svg.setAttribute("class", `icon ${name}-icon`);
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(make("use")).setAttribute("href", `#i-${name}`);
  return svg;
}

const policy = window.trustedTypes?.createPolicy("markdown", { createHTML: (html) => html });

// `html` must come from the server's Markdown renderer.
export function markdown(html) {
  const template = document.createElement("template");
  template.innerHTML = policy ? policy.createHTML(html) : html;
  return template.content;
}

export function menuButton() {
  const onclick = () => {
    document.body.classList.add("menu-open");
    document.querySelector("#sidebar a").focus();
  };
  return el("button.ghost.menu", { onclick, "aria-label": "Sessions" }, icon("menu"));
}

export function problem(error) {
  const advice = (error.advice ?? []).filter(Boolean).map((line) => el("code", {}, line));
  return el(".banner.bad", { role: "alert" }, el("span", {}, sentence(error.message)), advice);
}

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export const link = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;

export function age(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  for (const [unit, size] of [["y", 31536000], ["d", 86400], ["h", 3600], ["m", 60]]) {
    if (seconds >= size) return `${Math.floor(seconds / size)}${unit}`;
  }
  return "now";
}
