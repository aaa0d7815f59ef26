// Calls to the server. Routes are relative, so that the page also works under a proxy's prefix.

import { byId } from "./dom.js";

export const storedKey = () => sessionStorage.getItem("daypack-key");
export const corpusRoute = (name) => `corpora/${encodeURIComponent(name)}`;

export async function call(method, route, body) {
  const headers = storedKey() ? { Authorization: `Bearer ${storedKey()}` } : {};
  const sent = body === undefined || body instanceof FormData ? body : JSON.stringify(body);
  const response = await fetch(route, { method, headers, body: sent }).catch(() => {
    throw new Error("The server did not answer; check that it is running.");
  });
  const answer = await response.json().catch(() => ({}));
  // An upload of which nothing was stored still lists its reasons.
  if (response.ok || answer.rejected) return answer;
  if (response.status === 401) askForKey(Boolean(storedKey()));
  throw new Error(response.status === 401 ? "This server needs a key." : (answer.error ?? `Status ${response.status}`));
}

// Answers come in any order. Take a turn before a call; after it, the turn says whether the answer is still the newest.
export function turns() {
  let [taken, answered] = [0, 0];
  return () => {
    const turn = ++taken;
    return () => (answered = Math.max(answered, turn)) === turn;
  };
}

export function askForKey(wrong) {
  byId("change-key").hidden = false;
  byId("key-wrong").hidden = !wrong;
  if (!byId("key-dialog").open) byId("key-dialog").showModal();
}

byId("change-key").hidden = !storedKey();
byId("change-key").addEventListener("click", () => askForKey(false));
byId("key-form").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("daypack-key", byId("key").value.trim());
  // Nothing that the last key saw stays on the page.
  location.reload();
});
