// Says that another version is ready, and restarts the server on it when asked.

import * as api from "./api.js";
import { el } from "./dom.js";
import { refill } from "./patch.js";
import { problem } from "./problems.js";

const place = document.getElementById("update");
let watching, restartedFrom;
let asked; // The version that was last tried. Why it failed stays on show.

export function watchForUpdates() {
  watching ??= api.repeat(look, () => (restartedFrom ? 300 : 3000));
  watching.now();
}

async function look(signal) {
  try {
    const { build, ready } = await api.get("update", signal);
    if (restartedFrom && build !== restartedFrom) await api.reload();
    else if (!restartedFrom && ready !== asked) refill(place, ready, () => ready && offer(ready, build));
  } catch {
    // The server is away, which the page says.
  }
}

function offer(version, build) {
  async function restart() {
    asked = version;
    refill(place, "restarting", () => el(".banner", {}, `Restarting on ${version}…`));
    try {
      await api.send("update");
      restartedFrom = build;
      watching.now();
    } catch (error) {
      if (error instanceof api.Unreachable) asked = undefined;
      refill(place, error.message, () => problem(error, restart));
    }
  }
  const title = "Restart the server on it. Running turns go on.";
  return el(".banner.offer", {}, `${version} is ready`, el("button.button", { onclick: restart, title }, "Restart"));
}
