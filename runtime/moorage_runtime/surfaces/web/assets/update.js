// Says that another version is ready, and restarts the server on it when asked.

import * as api from "./api.js";
import { el } from "./dom.js";
import { refill } from "./patch.js";
import { problem } from "./problems.js";

const place = document.getElementById("update");
let watching, restartedFrom;

export function watchForUpdates() {
  watching ??= api.repeat(look, () => (restartedFrom ? 300 : 3000));
  watching.now();
}

async function look(signal) {
  try {
    const { build, ready } = await api.get("update", signal);
    if (restartedFrom && build !== restartedFrom) location.reload();
    else if (!restartedFrom) refill(place, ready, () => ready && offer(ready, build));
  } catch (error) {
    if (restartedFrom && error.status === 404) location.reload(); // a version that lacks the route
  }
}

function offer(version, build) {
  async function restart() {
    try {
      await api.send("update");
      restartedFrom = build;
      refill(place, "restarting", () => el(".banner", {}, `Restarting on ${version}…`));
      watching.now();
    } catch (error) {
      refill(place, error.message, () => problem(error, restart));
    }
  }
  const title = "Restart the server on it. Running turns go on.";
  return el(".banner.offer", {}, `${version} is ready`, el("button.button", { onclick: restart, title }, "Restart"));
}
