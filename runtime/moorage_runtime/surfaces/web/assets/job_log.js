// A job's log, which follows the job for as long as it is on show.

import * as api from "./api.js";
import { button, el, icon } from "./dom.js";
import { morphText } from "./patch.js";

// `load` resolves to the job as it is now, and `first` is what it gave before.
export function jobLog(first, load) {
  const [title, text] = [el("strong"), new Text()];
  const log = el("pre.log", { tabindex: 0 }, text);
  const close = button("ghost", icon("close"), () => panel.remove(), { "aria-label": "Close" });
  const panel = el(".banner.result", { role: "group", "aria-label": "Log" }, close, title, log);
  let job = first;

  function show() {
    const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 3;
    title.textContent = `Job ${job.number}, ${job.state}: ${job.command.slice(0, 160)}`;
    morphText(text, job.log);
    if (atEnd) log.scrollTop = log.scrollHeight;
  }

  // Once it is on the page.
  setTimeout(() => {
    show();
    const following = api.repeat(async (signal) => {
      job = await load(signal).catch(() => job);
      show();
      if (!panel.isConnected || job.state !== "running") following.stop();
    }, () => 700);
  });
  return panel;
}
