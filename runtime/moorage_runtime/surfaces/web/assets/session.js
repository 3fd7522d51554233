// One session: its header, its conversation, what it asks, and the composer.

import * as api from "./api.js";
import { composer } from "./composer.js";
import { counted, el, fill, icon, link, menuButton, problem, refill, sentence } from "./dom.js";
import { diff } from "./items.js";
import { transcript } from "./transcript.js";

const PERMISSIONS = [
  ["yes", "Allow", "This call only"],
  ["always", "Always allow", "This command, or changes in this directory, until the conversation’s process ends"],
  ["no", "Refuse"],
];

// `beside` is the other session on the page, if there is one.
export function sessionView(id, beside) {
  const path = `sessions/${encodeURIComponent(id)}`;
  const header = el("header", {}, menuButton());
  const standing = el(".standing");
  const asking = el("div", { "aria-live": "polite" });
  const told = el(".standing");
  const model = el("span.model");
  const meter = el("span.meter");
  let head = {};
  let last = 80;
  let broken = false;

  async function attempt(work) {
    fill(told);
    try {
      const notices = (await work())?.notices ?? [];
      const news = notices.filter((text) => !text.startsWith("warning")); // The frame has those.
      fill(told, news.map((text) => el(".banner", { role: "status" }, sentence(text))));
      return true;
    } catch (error) {
      fill(told, problem(error));
      return false;
    }
  }
  const act = (verb, body) => attempt(() => api.send(`${path}/${verb}`, body));
  const begin = (verb, body) => {
    conversation.follow();
    return act(verb, body);
  };
  const branch = (item, text) => attempt(async () => {
    const changed = text === item.text.replace(/\r\n?/g, "\n") ? {} : { prompt_override: text };
    const made = await api.send(`${path}/branch`, { message_index: item.index, ...changed });
    // If this fails, the branch offers to try again, and says why then.
    await api.send(`sessions/${made.id}/prompt`, { text: "/retry" }).catch(() => {});
    location.hash = link("session", made.id);
  });

  const conversation = transcript({
    branch,
    edit: (item, text) => act("edit_message", { message_index: item.index, text }),
    showEarlier() {
      last *= 3;
      frames.now();
    },
  });
  const input = composer({
    draft: `draft ${id}`,
    placeholder: "Reply",
    extra: [model, meter],
    send: (text) => begin("prompt", { text }),
    stop: () => act("stop").then(input.focus),
  });
  const node = el("section.view.session", {},
    header,
    conversation.node,
    el("footer", {}, el(".column", {}, standing, told, asking, input.node)),
  );

  function show(frame) {
    const isNew = head.question?.seq !== frame.head.question?.seq;
    if (head.id && (isNew || head.busy !== frame.head.busy)) dispatchEvent(new Event("changed"));
    if (broken) fill(told);
    if (head.busy && !frame.head.busy) told.querySelector(".bad")?.remove();
    const [typing, answering] = [input.node, asking].map((part) => part.contains(document.activeElement));
    [head, broken] = [frame.head, false];
    const { title, directory, project, parent, version, pin, question } = head;
    document.title = `${question ? "● " : ""}${title || id} – Moorage`;
    node.classList.toggle("busy", head.busy);
    node.classList.toggle("asking", Boolean(question));
    model.textContent = head.model;
    meter.textContent = head.meter;
    input.set(head);
    refill(header, [title, directory, project, parent, version, pin], () => heading(head, beside, act));
    refill(asking, question, () => question && questionCard(question, act));
    // On the card and not on Allow, where a key meant for the composer would press it.
    if (isNew && (typing || answering) && document.activeElement.matches("textarea, body")) {
      (asking.firstChild ?? input).focus();
    }
    const offer = !head.busy && !head.gone && head.unanswered && !head.waiting;
    refill(standing, [head.gone, head.warnings, offer, head.busy, head.waiting], () =>
      banners(head, offer && (() => begin("prompt", { text: "/retry" }))));
    conversation.apply(frame);
  }

  const frames = api.repeat(async (signal) => {
    try {
      for await (const frame of api.lines(`${path}/frames?last=${last}`, signal)) show(frame);
    } catch (error) {
      if (!(error instanceof api.Refused)) return; // The server is away, and is asked again.
      if (!broken) fill(told, problem(error));
      broken = true;
      input.set({ busy: false, gone: true });
    }
  }, () => (broken ? 3000 : 500));

  return { node, stop: frames.stop, focus: input.focus };
}

function heading({ id, title, directory, project, parent, version, pin }, beside, act) {
  const place = project
    ? el("a", { href: link("project", project.id), title: directory }, icon("folder"), el("span", {}, directory))
    : el("span", { title: directory }, icon("home"), el("span", {}, directory));
  const origin = parent && el(parent.id ? "a" : "span", { href: parent.id && link("session", parent.id) },
    icon("branch"), el("span", {}, `Branched from ${parent.title}`));
  const pinning = {
    onclick: () => act(pin ? "unpin" : "pin"),
    title: pin ? "Unpin, to resume on the active version" : `It last ran on ${version}. Pin it there`,
    "aria-label": pin ? `Unpin from ${pin}` : `Pin to ${version}`,
    "data-focus": "pin",
  };
  return [
    menuButton(),
    el(".titles", {}, el("h1", { title }, title || id), el(".subtitle", {}, origin, place)),
    parent?.id && !beside && el("a.ghost", { href: link("session", parent.id, id), "aria-label": "Side by side" },
      icon("columns"), el("span.wide", {}, "Side by side")),
    (pin || version) && el(`button.chip${pin ? ".on" : ""}`, pinning, icon("pin"), pin ? `Pinned to ${pin}` : version),
    beside && el("a.ghost", { href: link("session", beside), "aria-label": "Close this side" }, icon("close")),
  ];
}

function banners({ gone, directory, warnings, busy, waiting, rounds_at_stake: rounds }, retry) {
  const atStake = rounds ? ` A new message drops its ${counted(rounds, "finished round")}.` : "";
  return [
    warnings.map((text) => el(".banner.warn", {}, sentence(text))),
    gone && problem({ message: `the directory ${directory} is gone, so nothing can run. Move the session:`, advice: [gone] }),
    waiting && !busy && el(".banner.warn", {}, `It waits for your answer: ${waiting}`),
    retry && el(".banner.offer", {},
      el("span", {}, `The last turn has no reply.${atStake}`),
      el("button.button", { onclick: retry }, "Continue")),
  ];
}

// It has a box of its own, so that a prompt being typed cannot become an answer.
function questionCard(question, act) {
  const permission = question.kind === "permission";
  const answer = (text) => text.trim() && act("answer", { question: question.seq, text });
  const choices = permission ? PERMISSIONS : (question.choices ?? []).map((text, at) => [`${at + 1}`, text]);
  const own = permission ? "Or say why not" : "Your answer";
  const onkeydown = (event) => event.key === "Enter" && !event.isComposing && answer(event.target.value);
  return el(".question", { role: "group", "aria-label": "Question", tabindex: -1 },
    el("h2", {}, permission ? "Allow this?" : "The agent asks"),
    el(permission ? "pre.given" : "p", {}, question.text),
    question.diff && diff(question.diff),
    el(".buttons", {},
      choices.map(([text, label, title]) =>
        el(`button.button${text === "yes" ? ".primary" : ""}`, { title, onclick: () => answer(text) }, label)),
      el("input", { placeholder: own, "aria-label": own, enterkeyhint: "send", onkeydown })),
  );
}
