// How a failure is shown: what happened, the advice, and a way to try again.

import { Unreachable } from "./api.js";
import { button, el, fill, sentence } from "./dom.js";

// One that says that the server is away goes as soon as any request is answered.
export function problem(error, again, ...more) {
  const advice = (error.advice ?? []).filter(Boolean).map((line) => el("code", {}, line));
  return el(`.banner.bad${error instanceof Unreachable ? ".unreachable" : ""}`, { role: "alert" },
    el("span", {}, sentence(error.message)),
    advice,
    again && el(".buttons", {}, button("button", "Try again", again), more));
}

// Run `work`, and show in `place` how it failed. Resolves to its result, or to nothing.
export async function attempt(place, work, again = () => attempt(place, work)) {
  fill(place);
  try {
    return (await work()) ?? true;
  } catch (error) {
    fill(place, problem(error, error.status !== 400 && again));
  }
}

// For a load that is repeated: its failure shows until it succeeds.
export function loading(place, work, again) {
  return async (signal) => {
    try {
      await work(signal);
      fill(place);
    } catch (error) {
      if (signal.aborted || place.firstChild?.firstChild.textContent === sentence(error.message)) return;
      fill(place, problem(error, again));
    }
  };
}
