// The Documents view: uploads, what is stored, and how far indexing has come.

import { call, corpusRoute, turns } from "./api.js";
import { button, byId, counted, element, fill, number, reporting } from "./dom.js";
import { sourceLink } from "./source.js";

const LAYERS = { words: "Words and structure", file_vectors: "File vectors", chunk_vectors: "Chunk vectors" };
const SKIPPED_SHOWN = 50;
// Well inside what one request may hold, and small enough for the count to move.
const BATCH = { files: 25, bytes: 16e6 };
const POLL_MS = { busy: 1000, idle: 5000 };

const [listTurn, statusTurn] = [turns(), turns()];
let corpus, mayWrite, next, timer;

export async function documentsOf(chosen, write) {
  [corpus, mayWrite] = [chosen, write];
  const editable = write && corpus?.uploaded;
  byId("upload-card").hidden = byId("delete-corpus").hidden = !editable;
  byId("corpus-card").hidden = byId("reindex").hidden = !write;
  byId("index-card").hidden = !corpus;
  for (const id of ["size", "upload-state", "rejected", "document-list", "document-count"]) fill(byId(id), []);
  byId("more").hidden = true;
  byId("list-note").textContent = write ? "There is no corpus yet. Create one, then upload files." : "This key has no corpus.";
  await Promise.all([list(), watch()]);
}

async function list(start = "") {
  const [asked, isNewest] = [corpus, listTurn()];
  if (!asked) return;
  byId("list-note").textContent = asked.uploaded ? "" : "This corpus follows the operator's own files, so it takes no uploads.";
  if (!asked.uploaded) return;
  const page = await call("GET", `${corpusRoute(asked.name)}/documents?${new URLSearchParams({ start })}`);
  // Two presses of "Show more" ask for the same page.
  if (asked !== corpus || (start && start !== next) || !isNewest()) return;
  fill(byId("document-list"), [...(start ? byId("document-list").children : []), ...page.documents.map(row)]);
  if (!start && !page.documents.length) byId("list-note").textContent = "Nothing has been uploaded yet.";
  next = page.next;
  byId("more").hidden = next === null;
}

function row({ path, size }) {
  const kilobytes = element("span", "figures", `${number(Math.ceil(size / 1024))} KB`);
  const item = element("li", "row", element("span", "grow", sourceLink(corpus.name, { path })), kilobytes);
  const remove = button("danger", "Delete", async () => {
    if (!confirm(`Delete ${path}? This cannot be undone.`)) return;
    await call("POST", `${corpusRoute(corpus.name)}/delete`, { paths: [path] });
    ((item.nextElementSibling ?? item.previousElementSibling)?.querySelector("button") ?? byId("choose")).focus();
    item.remove();
    await watch();
  });
  remove.ariaLabel = `Delete ${path}`;
  if (mayWrite) item.append(remove);
  return item;
}

async function watch() {
  const [asked, isNewest] = [corpus, statusTurn()];
  let busy = false;
  try {
    if (!asked || document.hidden) return;
    const status = await call("POST", "status", { corpus: asked.name });
    // A key that is limited to some documents may not follow a re-index.
    const job = await call("GET", `${corpusRoute(asked.name)}/reindex`).catch(() => ({ state: "idle" }));
    if (asked === corpus && isNewest()) showIndex(status, job);
    busy = job.state === "running" || Object.values(status.coverage).some((share) => share < 1);
  } finally {
    clearTimeout(timer);
    if (!byId("documents-view").hidden) timer = setTimeout(poll, busy ? POLL_MS.busy : POLL_MS.idle);
  }
}

export function poll() {
  return watch().catch((error) => fill(byId("index-notes"), [element("li", "", error.message)]));
}

function showIndex({ files, chunks, tokens, coverage, skipped, notes }, job) {
  byId("size").textContent = [counted(files, "file"), counted(chunks, "chunk"), counted(tokens, "token")].join(" · ");
  byId("document-count").textContent = number(files);
  fill(byId("layers"), Object.entries(LAYERS).flatMap(([layer, name]) => {
    const share = job.state === "running" && job.layer === layer ? job.done / (job.total || 1) : coverage[layer];
    const bar = Object.assign(element("progress"), { value: share, ariaLabel: name });
    return [element("span", "", name), bar, element("span", "figures", `${Math.floor(100 * share)}%`)];
  }));
  const said = {
    idle: "",
    running: `Re-indexing: ${LAYERS[job.layer]?.toLowerCase()}, ${job.done} of ${job.total}.`,
    done: "The last re-index finished.",
    failed: `The last re-index failed: ${job.error}`,
    interrupted: "The last re-index was interrupted.",
  }[job.state];
  // A screen reader speaks at every write.
  if (byId("reindex-state").textContent !== said) byId("reindex-state").textContent = said;
  const lines = [...notes, ...skipped.slice(0, SKIPPED_SHOWN).map(({ path, reason }) => `Skipped ${path}: ${reason}`)];
  if (skipped.length > SKIPPED_SHOWN) lines.push(`${counted(skipped.length - SKIPPED_SHOWN, "more file")} skipped.`);
  fill(byId("index-notes"), lines.map((line) => element("li", "", line)));
}

function* batches(files) {
  let [batch, bytes] = [[], 0];
  for (const file of files) {
    if (batch.length === BATCH.files || (batch.length && bytes + file.size > BATCH.bytes)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(file);
    bytes += file.size;
  }
  if (batch.length) yield batch;
}

async function upload(files, folders = []) {
  const [route, metadata] = [`${corpusRoute(corpus.name)}/documents`, byId("metadata").value.trim()];
  let [sent, stored] = [0, 0];
  fill(byId("rejected"), folders.map(({ name }) => element("li", "", `${name}: a folder cannot be dropped; drop the files in it`)));
  try {
    for (const batch of batches(files)) {
      byId("upload-state").textContent = `Uploading and reading: ${number(sent)} of ${counted(files.length, "file")} done.`;
      const form = new FormData();
      for (const file of batch) form.append("files", file);
      if (metadata) form.append("metadata", metadata);
      const answer = await call("POST", route, form);
      byId("rejected").append(...answer.rejected.map(({ path, reason }) => element("li", "", `${path}: ${reason}`)));
      sent += batch.length;
      stored += answer.stored.length;
      poll();
    }
  } finally {
    byId("upload-state").textContent = `${number(stored)} of ${counted(files.length, "file")} stored and searchable.`;
    await list();
  }
}

byId("choose").addEventListener("click", () => byId("files").click());
byId("files").addEventListener("change", reporting(({ target }) => {
  const files = [...target.files];
  target.value = "";
  return upload(files);
}));
for (const type of ["dragover", "dragleave", "drop"]) {
  byId("drop").addEventListener(type, (event) => {
    event.preventDefault();
    byId("drop").classList.toggle("over", type === "dragover");
  });
}
byId("drop").addEventListener("drop", reporting(({ dataTransfer }) => {
  // A folder passes for a file until it is read, which fails the whole request.
  const items = [...dataTransfer.items].filter(({ kind }) => kind === "file");
  const isFolder = (item) => item.webkitGetAsEntry()?.isDirectory;
  const files = (chosen) => chosen.map((item) => item.getAsFile());
  return upload(files(items.filter((item) => !isFolder(item))), files(items.filter(isFolder)));
}));
byId("more").addEventListener("click", reporting(() => list(next)));
byId("reindex").addEventListener("click", reporting(async () => {
  await call("POST", `${corpusRoute(corpus.name)}/reindex`);
  await watch();
}));
