// A session's header: its title and place, its version, and what can be done with it as a whole.

import * as api from "./api.js";
import { button, dialog, el, icon, link, menuButton } from "./dom.js";
import * as drafts from "./drafts.js";
import { attempt } from "./problems.js";

// `beside` is the other session on the page, if there is one.
export function heading(head, beside, actions) {
  const { id, title, directory, project, parent, version, pin } = head;
  const place = project
    ? el("a", { href: link("project", project.id), title: directory }, icon("folder"), el("span", {}, directory))
    : el("span", { title: directory }, icon("home"), el("span", {}, directory));
  const origin = parent && el(parent.id ? "a" : "span", { href: parent.id && link("session", parent.id) },
    icon("branch"), el("span", {}, `Branched from ${parent.title}`));
  const pinning = {
    title: pin ? "Unpin, to resume on the active version" : `It last ran on ${version}. Pin it there`,
    "aria-label": pin ? `Unpin from ${pin}` : `Pin to ${version}`,
    "data-focus": "pin",
  };
  return [
    menuButton(),
    el(".titles", {}, el("h1", { title }, title || id), el(".subtitle", {}, origin, place)),
    parent?.id && !beside && el("a.ghost", { href: link("session", parent.id, id), "aria-label": "Side by side" },
      icon("columns"), el("span.wide", {}, "Side by side")),
    (pin || version) && button(`chip${pin ? ".on" : ""}`, [icon("pin"), pin ? `Pinned to ${pin}` : version],
      () => actions.act(pin ? "unpin" : "pin"), pinning),
    menu({
      "Show changes": () => actions.command("/diff"),
      Permissions: () => actions.command("/permissions"),
      Status: () => actions.command("/status"),
      Rename: () => rename(head),
      Export: actions.download,
      Delete: () => confirmDeletion(head),
    }),
    beside && el("a.ghost", { href: link("session", beside), "aria-label": "Close this side" }, icon("close")),
  ];
}

export async function download(id) {
  const { markdown } = await api.get(`sessions/${encodeURIComponent(id)}/export`);
  const href = URL.createObjectURL(new Blob([markdown], { type: "text/markdown" }));
  el("a", { href, download: `moorage-${id}.md` }).click();
  URL.revokeObjectURL(href);
}

function menu(entries) {
  const list = el(".card.entries", { popover: true, onclick: () => list.hidePopover() },
    Object.entries(entries).map(([label, act]) => button("row", label, act)));
  const opener = el("button.ghost", { "aria-label": "More", "data-focus": "more" }, icon("more"));
  opener.popoverTargetElement = list;
  opener.onclick = () => {
    const { right, bottom } = opener.getBoundingClientRect();
    list.style.inset = `${bottom + 4}px ${innerWidth - right}px auto auto`;
  };
  return [opener, list];
}

function ask(title, content, verb, work) {
  const told = el(".standing");
  const submit = async () => (await attempt(told, work, submit)) && opened.close();
  const opened = dialog("card.small", title, el("h2", {}, title), content, told,
    el(".buttons", {}, button("button", "Cancel", () => opened.close()), button("button.primary", verb, submit)));
  return submit;
}

function rename({ id, title }) {
  const draft = `title ${id}`;
  const onkeydown = (event) => event.key === "Enter" && !event.isComposing && submit();
  const box = drafts.bind(el("input", { "aria-label": "Title", value: title, maxlength: 72, onkeydown }), draft);
  const submit = ask("Rename the session", box, "Rename", async () => {
    await api.send(`sessions/${encodeURIComponent(id)}/rename`, { title: box.value });
    drafts.drop(draft);
  });
  box.select();
}

function confirmDeletion({ id, title }) {
  const warning = el("p.hint", {}, `“${title || id}” is gone for good. The files that it changed stay as they are.`);
  ask("Delete the session?", warning, "Delete", async () => {
    await api.send(`sessions/${encodeURIComponent(id)}`, {}, "DELETE");
    drafts.forget(id);
    location.hash = "#/new";
  });
}
