// The frame: the choice of corpus, of view and of theme.

import { call, corpusRoute } from "./api.js";
import { askOf } from "./ask.js";
import { documentsOf, poll } from "./documents.js";
import { byId, fill, reporting } from "./dom.js";

const VIEWS = ["ask", "documents"];

let offered = { corpora: [], write: false };

async function load(wanted) {
  offered = await call("GET", "corpora");
  const options = offered.corpora.map(({ name }) => new Option(name, name, false, name === wanted));
  fill(byId("corpus"), options.length ? options : [new Option("none yet", "")]);
  if (!options.length) goTo("documents");
  await choose();
}

async function choose() {
  const chosen = offered.corpora.find(({ name }) => name === byId("corpus").value);
  sessionStorage.setItem("daypack-corpus", chosen?.name ?? "");
  askOf(chosen);
  await documentsOf(chosen, offered.write);
}

function showView() {
  const shown = location.hash === "#documents" ? "documents" : "ask";
  for (const view of VIEWS) {
    byId(`${view}-view`).hidden = view !== shown;
    byId(`to-${view}`).ariaCurrent = view === shown ? "page" : null;
  }
  poll();
}

// `hashchange` comes later, perhaps after the next key, which would then land in the view that is being left.
function goTo(view) {
  location.hash = view;
  showView();
}

function showTheme() {
  const theme = localStorage.getItem("daypack-theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  document.documentElement.dataset.theme = theme;
  byId("theme").textContent = theme === "dark" ? "Light" : "Dark";
}

byId("theme").addEventListener("click", () => {
  localStorage.setItem("daypack-theme", byId("theme").textContent.toLowerCase());
  showTheme();
});
byId("corpus").addEventListener("change", reporting(choose));
byId("create").addEventListener("submit", reporting(async () => {
  const name = byId("new-name").value;
  await call("PUT", corpusRoute(name));
  byId("create").reset();
  await load(name);
  byId("choose").focus();
}));
byId("delete-corpus").addEventListener("click", reporting(async () => {
  const name = byId("corpus").value;
  if (!confirm(`Delete the corpus ${name} and all its documents? This cannot be undone.`)) return;
  await call("DELETE", corpusRoute(name));
  await load();
  byId("corpus").focus();
}));
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.closest("input, dialog")) return;
  event.preventDefault();
  goTo("ask");
  byId("query").select();
});
for (const view of VIEWS) {
  byId(`to-${view}`).addEventListener("click", ({ ctrlKey, metaKey, shiftKey }) => ctrlKey || metaKey || shiftKey || goTo(view));
}
addEventListener("hashchange", showView);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", showTheme);

showTheme();
showView();
reporting(() => load(sessionStorage.getItem("daypack-corpus")))();
