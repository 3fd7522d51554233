// Requests to the server, with the token.

export class Refused extends Error {
  constructor(status, { error, advice }) {
    super(error);
    Object.assign(this, { status, advice });
  }
}

let token = localStorage.getItem("token");

// Any site can open this page with a fragment, so a token is kept only once it has worked.
export async function adopt(candidate) {
  if (!/^[\w-]+$/.test(candidate)) return;
  const headers = { authorization: `Bearer ${candidate}` };
  if ((await fetch("/api/projects", { headers })).status === 401) return;
  localStorage.setItem("token", (token = candidate));
}

async function request(method, path, body, signal) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  let response;
  try {
    response = await fetch(`/api/${path}`, { method, headers, signal, body: JSON.stringify(body) });
  } catch {
    if (!signal?.aborted) document.getElementById("offline").hidden = false;
    throw new Error("the server does not answer; is `moorage serve` running?");
  }
  document.getElementById("offline").hidden = true;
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

// Run `work` again and again, but not in a hidden tab: a browser has six connections for all tabs.
// `now` starts it over, and `stop` ends it.
export function repeat(work, pause) {
  let run, timer;
  const halt = () => {
    run?.abort();
    clearTimeout(timer);
  };
  const now = async () => {
    halt();
    if (document.hidden) return;
    const { signal } = (run = new AbortController());
    const start = performance.now();
    try {
      await work(signal);
    } finally {
      if (!signal.aborted) timer = setTimeout(now, pause(performance.now() - start));
    }
  };
  document.addEventListener("visibilitychange", now);
  now();
  const stop = () => {
    halt();
    document.removeEventListener("visibilitychange", now);
  };
  return { now, stop };
}

// A slow answer is asked for less often, so that a large store does not keep the server busy.
export const poll = (work) => repeat(work, (took) => Math.min(Math.max(1500, took * 20), 10000));
