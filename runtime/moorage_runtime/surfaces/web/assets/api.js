// Requests to the server, with the token.

export class Refused extends Error {
  constructor(status, { error, advice }) {
    super(error);
    Object.assign(this, { status, advice });
  }
}

export class Unreachable extends Error {}

let token = localStorage.getItem("token");

const pause = (time) => new Promise((done) => setTimeout(done, time));

// Any site can open this page with a fragment, so a token is kept only once it has worked.
export async function adopt(candidate) {
  if (!/^[\w-]+$/.test(candidate)) return;
  const headers = { authorization: `Bearer ${candidate}` };
  const ask = () => fetch("/api/projects", { headers }).catch(() => pause(1000).then(ask));
  if ((await ask()).status === 401) return;
  localStorage.setItem("token", (token = candidate));
}

async function request(method, path, body, signal) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  let response;
  try {
    response = await fetch(`/api/${path}`, { method, headers, signal, body: JSON.stringify(body) });
  } catch {
    if (!signal?.aborted) document.getElementById("offline").hidden = false;
    throw new Unreachable("the server does not answer; is `moorage serve` running?");
  }
  document.getElementById("offline").hidden = true;
  for (const stale of document.querySelectorAll(".unreachable")) stale.remove();
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("locked"));
  if (response.status === 413) throw new Refused(413, { error: "that is larger than 4 MiB" });
  throw new Refused(response.status, await response.json().catch(() => ({ error: response.statusText })));
}

export const get = async (path, signal) => (await request("GET", path, undefined, signal)).json();

export async function send(path, body = {}, method = "POST") {
  const result = await (await request(method, path, body)).json();
  dispatchEvent(new Event("changed"));
  return result;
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
