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

// The second half of a double click may land on whatever has just taken this place.
export function button(spec, label, act, attributes = {}) {
  const onclick = (event) => event.detail < 2 && act(event);
  return el(`button.${spec}`, { onclick, ...attributes }, label);
}

export function dialog(spec, label, ...children) {
  const node = el(`dialog.${spec}`, { "aria-label": label, onclose: () => node.remove() }, children);
  document.body.appendChild(node).showModal();
  return node;
}

export async function copy(text, control) {
  await navigator.clipboard.writeText(text);
  control.dataset.done = "Copied";
  setTimeout(() => delete control.dataset.done, 1500);
}

const title = { own: "", needing: 0 };

export function setTitle(parts) {
  const { own, needing } = Object.assign(title, parts);
  document.title = `${needing ? `(${needing}) ` : ""}${own ? `${own} – ` : ""}Moorage`;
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
