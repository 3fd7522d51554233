// Requests to the server, with the token.

import { newToken, pair } from "./pairing.js";

export class Refused extends Error {
  constructor(status, { error, advice }) {
    super(error);
    Object.assign(this, { status, advice });
  }
}

export class Unreachable extends Error {}

const pause = (time) => new Promise((done) => setTimeout(done, time));
let token; // A promise. After any break, whoever has the port must prove itself again.
let unanswered; // The last change whose answer was lost.

export async function adopt(candidate) {
  if (/^[\w-]+$/.test(candidate)) await pair(candidate).catch(() => pause(1000).then(() => adopt(candidate)));
}

// Never from a stranger, whose code would run as this page.
export async function reload() {
  if (await newToken()) location.reload();
}

async function withToken(path, options, tries = 2) {
  const known = await (token ??= newToken());
  const headers = { authorization: `Bearer ${known}`, "content-type": "application/json" };
  const response = known ? await fetch(`/api/${path}`, { ...options, headers }) : new Response(null, { status: 401 });
  if (response.status !== 401) return response;
  token = undefined;
  return known && tries > 1 ? withToken(path, options, tries - 1) : response;
}

function lost(signal) {
  if (!signal?.aborted) [token, document.getElementById("offline").hidden] = [undefined, false];
  throw new Unreachable("the server does not answer; is `moorage serve` running?");
}

async function request(method, path, body, signal) {
  const response = await withToken(path, { method, signal, body: JSON.stringify(body) }).catch(() => lost(signal));
  document.getElementById("offline").hidden = true;
  for (const stale of document.querySelectorAll(".unreachable")) stale.remove();
  dispatchEvent(new Event(response.status === 401 ? "locked" : "unlocked"));
  if (response.ok) return response;
  if (response.status === 413) throw new Refused(413, { error: "that is larger than 4 MiB" });
  throw new Refused(response.status, await response.json().catch(() => ({ error: response.statusText })));
}

export const get = async (path, signal) => (await request("GET", path, undefined, signal)).json();

// The same change, made again after its answer was lost, has the same key. So it happens once.
export async function send(path, { key, ...body } = {}, method = "POST") {
  const change = JSON.stringify([method, path, body]);
  key ??= unanswered?.change === change ? unanswered.key : crypto.randomUUID();
  unanswered = undefined;
  try {
    const result = await (await request(method, path, { ...body, key })).json().catch(() => lost());
    dispatchEvent(new Event("changed"));
    return result;
  } catch (error) {
    if (error instanceof Unreachable) unanswered = { change, key };
    throw error;
  }
}

export async function* lines(path, signal) {
  const response = await request("GET", path, undefined, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let partial = "";
  for (let piece; !(piece = await reader.read()).done; ) {
    const [first, ...others] = piece.value.split("\n");
    const whole = [partial + first, ...others];
    partial = whole.pop();
    for (const line of whole) yield JSON.parse(line);
  }
  token = undefined; // The server is on its way out.
}

// Run `work` again and again; in a hidden tab only if `always`, since a browser has six connections
// for all tabs. `now` starts it over, and `stop` ends it.
export function repeat(work, gap, always = false) {
  let run, timer, stopped;
  const halt = () => {
    run?.abort();
    clearTimeout(timer);
  };
  const now = async () => {
    halt();
    if (stopped || (document.hidden && !always)) return;
    const { signal } = (run = new AbortController());
    const start = performance.now();
    try {
      await work(signal);
    } finally {
      if (!signal.aborted) timer = setTimeout(now, gap(performance.now() - start));
    }
  };
  document.addEventListener("visibilitychange", now);
  now();
  const stop = () => {
    stopped = true;
    halt();
    document.removeEventListener("visibilitychange", now);
  };
  return { now, stop };
}

// A slow answer is asked for less often, so that a large store does not keep the server busy.
export function poll(work, always) {
  const gap = (took) => (document.hidden ? 10000 : Math.min(Math.max(1500, took * 20), 10000));
  return repeat(work, gap, always);
}
