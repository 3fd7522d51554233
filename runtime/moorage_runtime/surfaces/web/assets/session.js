// One session: its header, its conversation, what it asks, and the message box.

import * as api from "./api.js";
import { composer } from "./composer.js";
import { el, fill, link, menuButton, setTitle } from "./dom.js";
import * as drafts from "./drafts.js";
import { download, heading } from "./heading.js";
import { jobLog } from "./job_log.js";
import { modeChooser } from "./modes.js";
import * as panels from "./panels.js";
import { refill } from "./patch.js";
import { attempt, problem } from "./problems.js";
import { questionCard } from "./question.js";
import { transcript } from "./transcript.js";

const EARLIER = 160;

// `beside` is the other session on the page, if there is one.
export function sessionView(id, beside) {
  const path = `sessions/${encodeURIComponent(id)}`;
  const header = el("header", {}, menuButton());
  const [trouble, standing, jobs, told, queued] = Array.from({ length: 5 }, () => el(".standing"));
  const asking = el("div", { "aria-live": "polite" });
  const [model, context, meter] = ["model", "context", "meter"].map((name) => el(`span.${name}`));
  const mode = modeChooser(() => changeMode());
  let head = {};
  let process = {};
  let first;
  let editing = false;
  let modeChange; // The request, while it is on its way.

  // What the user does.

  // Nothing overtakes a change of mode, and what waits for one fails with it. Or a turn could run
  // under the old mode.
  async function post(route, body) {
    await modeChange;
    return api.send(route, body);
  }

  const act = (verb, body, again) => attempt(told, () => post(`${path}/${verb}`, body), again);

  async function command(text, key, again = () => command(text)) {
    const asksForNew = text.match(/^\/new(?:\s+(.*))?$/s);
    if (asksForNew) return startAnother(asksForNew[1]);
    if (text.trim() === "/export") return attempt(told, () => download(id));
    const [, job] = text.match(/^\/jobs\s+(\d{1,9})\s*$/) ?? [];
    const loadLog = (signal) => api.get(`${path}/log?job=${job}`, signal);
    if (job) return attempt(told, async () => fill(told, jobLog(await loadLog(), loadLog)));
    const sent = await attempt(told, () => post("send", { session: id, text, key }), again);
    if (!sent) return false;
    if (!sent.text) conversation.follow();
    fill(told, panels.result(sent, command));
    setTimeout(input.add, 0, sent.draft); // Once the command has left the box.
    watching.now();
    return true;
  }

  function startAnother(text) {
    const name = `new ${head.project?.id ?? ""}`;
    if (text) drafts.write(name, { text: [drafts.read(name)?.text, text].filter(Boolean).join("\n") });
    location.hash = link("new", head.project?.id ?? "");
    return true;
  }

  async function changeMode() {
    const chosen = mode.value;
    const change = () => {
      const sent = (modeChange = post("send", { session: id, text: `/permissions ${chosen}`, key: crypto.randomUUID() }));
      return sent.finally(() => modeChange === sent && (modeChange = undefined));
    };
    if (await attempt(told, change)) {
      head.permissions = chosen;
      process.permissions &&= chosen;
    }
    showMode();
  }

  const branch = (item, text, again) => attempt(told, async () => {
    const changed = text === item.text.replace(/\r\n?/g, "\n") ? {} : { prompt_override: text };
    const made = await post(`${path}/branch`, { message_index: item.index, ...changed });
    // If this fails, the branch offers to try again, and says why then.
    await api.send(`sessions/${made.id}/prompt`, { text: "/retry" }).catch(() => {});
    location.hash = link("session", made.id);
  }, again);

  async function edit(item, text, again) {
    editing = true;
    const done = await act("edit_message", { message_index: item.index, text }, again);
    editing = false;
    return done;
  }

  const conversation = transcript({
    session: id,
    branch,
    edit,
    draft: (text) => input.add(text),
    resend: (item) => act("resend", { aside: item.id }),
    retry: () => command("/retry"),
    retryWithSettings: async () => (await command("/model default")) && command("/retry"),
    showEarlier() {
      first = Math.max(first - EARLIER, 0);
      frames.now();
    },
  });
  const input = composer({
    draft: () => `message ${id}`,
    target: () => ({ session: id }),
    placeholder: "Reply",
    extra: [mode, model, context, meter],
    send: (text, key) => command(text, key, input.submit),
    stop: () => act("stop").then(() => input.box.focus()),
  });
  const node = el("section.view.session", {},
    header,
    conversation.node,
    el("footer", {}, el(".column", {}, el(".panels", {}, trouble, standing, jobs, told, queued, asking), input.node)),
  );

  // What the session does.

  function show(frame) {
    const before = head;
    head = frame.head;
    if (frame.whole) first = frame.earlier;
    const { title, directory, project, parent, version, pin, question, busy } = head;
    const isNew = before.question?.seq !== question?.seq;
    if (before.id && (isNew || before.busy !== busy)) dispatchEvent(new Event("changed"));
    if ((before.busy && !busy) || (before.gone && !head.gone)) told.querySelector(".bad")?.remove();
    if (frame.whole) watching.now();
    fill(trouble);
    setTitle({ own: title || id });
    node.classList.toggle("busy", busy);
    [model.textContent, context.textContent, meter.textContent] = [head.model, head.context, head.meter];
    showMode();
    input.set(head);
    refill(header, [title, directory, project, parent, version, pin], () =>
      heading(head, beside, { act, command, download: () => command("/export") }));
    refill(standing, [head.gone, head.warnings, head.unanswered, head.outcome, busy, head.waiting], () =>
      panels.banners(head, command));
    const takeBack = async (seq) => input.add((await act("withdraw", { queued: seq }))?.text);
    refill(queued, head.queued, () => head.queued.map((message) => panels.waitingMessage(message, takeBack)));
    if (isNew) showQuestion(question);
    conversation.apply(frame);
    if (isNew || frame.whole) gatherStrayDrafts();
  }

  const showMode = () => mode.show(process.permissions ?? head.permissions);

  function showQuestion(question) {
    const wasAnswering = asking.contains(document.activeElement) || document.activeElement === document.body;
    const send = (fields) => act("answer", { question: question.seq, exact: true, ...fields }, false);
    fill(asking, question && questionCard(question, `answer ${id} ${question.seq}`, send));
    // Keys that are on their way to the message box must still arrive there.
    const isIdle = document.activeElement === input.box && !input.box.value;
    if (question?.kind === "question" && isIdle) asking.querySelector("input").focus();
    else if (wasAnswering && !question && matchMedia("(hover: hover)").matches) input.box.focus();
  }

  // Words for a question that is closed, or for a message that is gone, go to the message box.
  function gatherStrayDrafts() {
    const lastPart = (name) => name.split(" ").at(-1);
    const answers = drafts.named(`answer ${id} `).filter((name) => lastPart(name) !== `${head.question?.seq}`);
    const edits = drafts.named(`edit ${id} `).filter((name) =>
      !editing && !conversation.has(lastPart(name)) && drafts.read(name).index >= first);
    for (const name of [...answers, ...edits]) {
      const { text, index } = drafts.read(name);
      if (!conversation.hasPrompt(index, text)) input.add(text); // Else that edit has been saved.
      drafts.drop(name);
    }
  }

  function showTrouble(error) {
    if (trouble.firstChild) return;
    if (error.status !== 404) return fill(trouble, problem(error, frames.now));
    refill(header, null, () => [menuButton(), el(".titles", {}, el("h1", {}, "No such session"))]);
    fill(trouble, el(".banner.offer", { role: "alert" },
      el("span", {}, `There is no session ${id}. It may have been deleted.`),
      el("a.button", { href: "#/new" }, "Start another")));
    input.set({ gone: true });
  }

  const frames = api.repeat(async (signal) => {
    try {
      for await (const frame of api.lines(`${path}/frames${first === undefined ? "" : `?first=${first}`}`, signal)) show(frame);
    } catch (error) {
      if (error instanceof api.Refused) showTrouble(error); // Else the server is away, which the page says.
    }
  }, () => (trouble.firstChild ? 3000 : 500));

  const watching = api.poll(async (signal) => {
    if (!head.id) return;
    process = await api.get(`${path}/process`, signal).catch(() => process);
    const running = (process.jobs ?? []).map(({ number, command: line }) => ({ number, command: line }));
    refill(jobs, running, () => running.map((job) => panels.job(job, command)));
    showMode();
  });

  function stop() {
    frames.stop();
    watching.stop();
  }
  return { node, stop, focus: () => input.box.focus() };
}
