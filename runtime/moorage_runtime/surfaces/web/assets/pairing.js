// The key that lets this browser in across restarts of the server. It is never sent, and no script
// can read it back. See access.py.

const HMAC = { name: "HMAC", hash: "SHA-256" };
const bytes = (text) => new TextEncoder().encode(text);
const settled = (request) => new Promise((done, fail) => {
  request.onsuccess = () => done(request.result);
  request.onerror = () => fail(request.error);
});

async function withKeys(act) {
  const opening = indexedDB.open("moorage");
  opening.onupgradeneeded = () => opening.result.createObjectStore("keys");
  const database = await settled(opening);
  return settled(act(database.transaction("keys", "readwrite").objectStore("keys"))).finally(() => database.close());
}

async function signed(key, text) {
  const signature = new Uint8Array(await crypto.subtle.sign(HMAC, key, bytes(text)));
  return [...signature].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

// Any site can open this page with a fragment, so a wrong token changes nothing.
export async function pair(tokenOfTheLink) {
  const response = await fetch("/api/pairing", { headers: { authorization: `Bearer ${tokenOfTheLink}` } });
  if (!response.ok) return;
  const key = await crypto.subtle.importKey("raw", bytes((await response.json()).key), HMAC, false, ["sign"]);
  await withKeys((keys) => keys.put(key, "server"));
}

// For this run of the server; or nothing, unless it proves to be the one that gave us the key.
export async function newToken() {
  const nonce = crypto.randomUUID();
  const { run, proof } = await (await fetch(`/api/hello?nonce=${nonce}`)).json().catch(() => ({}));
  const key = await withKeys((keys) => keys.get("server"));
  return key && proof === (await signed(key, `server ${run} ${nonce}`)) ? signed(key, `browser ${run}`) : undefined;
}
