// The Ask view: a question and a budget in; the block, and the reasons for it, out.

import { call } from "./api.js";
import { byId, counted, element, fill, number, reporting } from "./dom.js";
import { sourceLink } from "./source.js";

const BUDGETS = [100, 150, 200, 300, 400, 500, 600, 800, 1000, 1500, 2000, 3000, 4000, 6000, 8000, 12000, 16000, 32000,
  64000, 128000, 200000];
const HUES = 6;
const LEGEND_FILES = 12;
const MATCHES = { good: "good match", weak: "weak match", none: "nothing matches" };
const REASONS = {
  "over budget": "no room was left",
  trimmed: "the rest of a passage that was kept",
  "low score": "far behind the best",
  duplicate: "another passage says the same",
  "no match": "on another subject",
};
// In a file's own text the server escapes these, so any that remain are the block's.
const TAGS = /(<\/?(?:source|at|under|question)(?: [^<>\n]*)?>)/;

let corpus, timer;
let latest = 0;

export function askOf(chosen) {
  corpus = chosen?.name;
  latest += 1;
  showResult(false);
  if (corpus) askSoon();
}

function showResult(shown) {
  byId("result").hidden = !shown;
  byId("welcome").hidden = shown;
}

const ask = reporting(async () => {
  clearTimeout(timer);
  const [turn, budget] = [++latest, byId("budget").valueAsNumber];
  const asked = { corpus, budget, query: byId("query").value, effort: byId("effort").value, mode: byId("mode").value };
  byId("result").ariaBusy = "true";
  const answer = await call("POST", "pack/tokens", { ...asked, explain: true }).catch((error) => error);
  if (turn !== latest) return;
  byId("result").ariaBusy = "false";
  showResult(!(answer instanceof Error));
  if (answer instanceof Error) throw answer;
  const paths = [...new Set(answer.pack.passages.map((passage) => passage.path))];
  const hues = new Map(paths.map((path, place) => [path, `hue-${place % HUES}`]));
  showSpending(answer, budget, hues);
  showBlock(answer.pack);
  showPassages(answer, hues);
  showDropped(answer.pack.dropped);
});

function askSoon() {
  clearTimeout(timer);
  if (byId("query").value.trim() && byId("budget").validity.valid) timer = setTimeout(ask, 200);
}

function showSpending({ pack, passages, question, tags }, budget, hues) {
  fill(byId("spent"), [
    element("strong", "", number(pack.tokens)),
    ` of ${number(budget)} tokens `,
    element("span", "muted", `from a corpus of ${number(pack.corpus_tokens)}, counted by ${pack.tokenizer}`),
  ]);
  fill(byId("facts"), [
    element("span", `chip ${pack.match}`, MATCHES[pack.match]),
    element("span", "chip", pack.mode === "inline" ? "inline: the whole corpus fits" : pack.stages.join(" › ")),
  ]);
  const files = new Map();
  const parts = pack.passages.map(({ path }, place) => {
    files.set(path, (files.get(path) ?? 0) + passages[place]);
    return [path, passages[place], hues.get(path)];
  });
  const rest = [["tags", tags, "hue-tags"], ["question", question, "hue-question"], ["unused", budget - pack.tokens, "hue-free"]];
  fill(byId("bar"), [...parts, ...rest].map(([name, tokens, hue]) => {
    const part = element("div", hue);
    part.style.flexGrow = tokens;
    part.title = `${name}: ${counted(tokens, "token")}`;
    return part;
  }));
  const named = [...files].map(([path, tokens]) => [path, tokens, hues.get(path)]);
  const others = named.splice(LEGEND_FILES);
  if (others.length) named.push([counted(others.length, "other file"), others.reduce((sum, [, n]) => sum + n, 0), ""]);
  fill(byId("legend"), [...named, ...rest].map(([name, tokens, hue]) =>
    element("li", hue, `${name} `, element("span", "muted", number(tokens)))));
  const embedded = pack.stages.includes("embeddings") ? pack.coverage.chunk_vectors : 1;
  const partial = pack.coverage.words < 1 ? [`Still indexing: ${Math.floor(100 * pack.coverage.words)}% of files searched.`]
    : embedded < 1 ? [`All files searched by words, ${Math.floor(100 * embedded)}% by meaning.`] : [];
  fill(byId("notes"), [...partial, ...pack.notes].map((note) => element("li", "", note)));
}

function showBlock({ context, passages }) {
  const paths = passages.map(({ path }) => path).filter((path, place, all) => path !== all[place - 1]);
  const order = [...new Set(paths)];
  let source = -1;
  fill(byId("block"), context.split(TAGS).map((piece, place) => {
    if (place % 2 === 0) return piece;
    if (piece.startsWith("<source")) source += 1;
    return element("span", /^<\/?question/.test(piece) ? "tag" : `tag hue-${order.indexOf(paths[source]) % HUES}`, piece);
  }));
}

function showPassages({ pack, passages }, hues) {
  byId("passage-count").textContent = number(passages.length);
  fill(byId("passages"), pack.passages.map((passage, place) => {
    const places = ["page", "slide", "sheet"].filter((kind) => passage[kind]).map((kind) => `${kind} ${passage[kind]}`);
    const score = pack.mode === "inline" ? "" : `score ${passage.score.toFixed(2)} · `;
    const figures = element("span", "figures", score + counted(passages[place], "token"));
    return element("li", hues.get(passage.path),
      element("div", "row", element("span", "grow", sourceLink(corpus, passage)), figures),
      element("p", "section", [...places, passage.section].filter(Boolean).join(", ")),
      signalsOf(passage));
  }));
}

function signalsOf({ signals }) {
  const sorted = Object.entries(signals ?? {}).filter(([, points]) => Math.abs(points) >= 0.005).sort((a, b) => b[1] - a[1]);
  const list = element("ul", "signals", ...sorted.map(([name, points]) => {
    const item = element("li", "", `${name.replaceAll("_", " ")} ${points < 0 ? "−" : "+"}${Math.abs(points).toFixed(2)}`);
    item.style.setProperty("--share", Math.max(0, points / sorted[0][1]));
    return item;
  }));
  list.ariaLabel = "Each signal's share of the score";
  return list;
}

function showDropped(dropped) {
  byId("dropped-count").textContent = number(dropped.length);
  const groups = Map.groupBy(dropped, ({ reason }) => (reason.startsWith("duplicate") ? "duplicate" : reason));
  const shown = [...groups].map(([reason, items]) => {
    const list = element("ul");
    fill(list, items.map((item) =>
      element("li", "", sourceLink(corpus, item), element("span", "muted", item.reason === reason ? "" : ` ${item.reason}`))));
    const why = element("span", "muted", ` ${number(items.length)}${REASONS[reason] ? ` · ${REASONS[reason]}` : ""}`);
    return element("details", "", element("summary", "", reason, why), list);
  });
  fill(byId("dropped"), shown.length ? shown : [element("p", "muted", "Nothing was left out.")]);
}

async function copy() {
  // The clipboard's API exists only on HTTPS and loopback.
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(byId("block").textContent);
  } else {
    getSelection().selectAllChildren(byId("block"));
    document.execCommand("copy");
  }
  byId("copy").textContent = "Copied";
  setTimeout(() => (byId("copy").textContent = "Copy"), 1500);
}

function placeSlider() {
  const budget = byId("budget").valueAsNumber;
  byId("slider").value = Math.max(0, BUDGETS.findLastIndex((step) => step <= budget));
  byId("slider").ariaValueText = `${budget} tokens`;
}

byId("slider").max = BUDGETS.length - 1;
placeSlider();
byId("slider").addEventListener("input", () => {
  byId("budget").value = BUDGETS[byId("slider").value];
  placeSlider();
  askSoon();
});
byId("budget").addEventListener("input", placeSlider);
for (const id of ["budget", "effort", "mode"]) byId(id).addEventListener("change", askSoon);
byId("ask-form").addEventListener("submit", ask);
byId("copy").addEventListener("click", reporting(copy));
