// What stands between a conversation and its message box.

import { diff } from "./diff.js";
import { button, el, icon, sentence } from "./dom.js";
import { problem } from "./problems.js";

export function banners({ gone, directory, warnings, busy, waiting, unanswered, outcome }, command) {
  const offer = (text, typed) => el(".banner.offer", {}, el("span", {}, text), button("button", "Continue", () => command(typed)));
  const idle = !busy && !gone && !waiting;
  return [
    warnings.map((text) => el(".banner.warn", {}, sentence(text))),
    gone && problem({ message: `the directory ${directory} is gone, so nothing can run. Move the session:`, advice: [gone] }),
    waiting && !busy && el(".banner.warn", {}, `It waits for your answer: ${waiting}`),
    idle && outcome === "cut" && offer("The reply was cut short.", "Continue where you stopped."),
    idle && unanswered && !["cut", "failed"].includes(outcome) && offer("The last turn has no reply.", "/retry"),
  ];
}

export function waitingMessage({ seq, text }, takeBack) {
  return el(".banner.offer.queued", {}, el("span", {}, el("strong", {}, "Waiting: "), text),
    button("button", "Take back", () => takeBack(seq)));
}

export function job({ number, command: line }, command) {
  return el(".banner.offer.job", {}, el("span", {}, el("strong", {}, `Job ${number}: `), line),
    el(".buttons", {},
      button("button", "Log", () => command(`/jobs ${number}`)),
      button("button", "End", () => command(`/jobs stop ${number}`), { "aria-label": `End job ${number}` })));
}

// What a command answered.
export function result({ notices, text, files, turn }, command) {
  const news = notices.filter((line) => !line.startsWith("warning")); // The frame has those.
  const close = button("ghost", icon("close"), () => panel.remove(), { "aria-label": "Close" });
  const panel = el(".banner.result", { role: "status" }, close, el("pre", {}, text),
    files.map((file) => [
      el("strong", {}, file.path),
      file.problem && `It cannot be put back: ${file.problem}`,
      file.diff && diff(file.diff),
    ]),
    files.length && el(".buttons", {}, button("button", "Undo these changes", () => command(`/undo ${turn || ""}`.trim()))));
  return [news.map((line) => el(".banner", { role: "status" }, sentence(line))), text && panel];
}
