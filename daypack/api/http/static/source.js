// The lines around a passage, in a dialog.

import { call } from "./api.js";
import { button, byId, element, fill } from "./dom.js";

const AROUND = 30;
const BUDGET = 20000;

// A button that opens a file, at `start_line` to `end_line` where those are given.
export function sourceLink(corpus, { path, start_line: first, end_line: last }) {
  const label = first ? `${path}:${first}${last > first ? `-${last}` : ""}` : path;
  return button("link", label, async () => {
    const range = first ? { start_line: Math.max(1, first - AROUND), end_line: last + AROUND } : {};
    const read = await call("POST", "read", { corpus, path, budget: BUDGET, ...range });
    const rows = read.text.replace(/\n$/, "").split("\n").map((text, offset) => {
      const line = read.start_line + offset;
      const row = element("div", line >= first && line <= last ? "marked" : "", element("span", "", text));
      row.dataset.line = line;
      return row;
    });
    if (read.next) rows.push(element("div", "muted", element("span", "", "The rest is too long to show here.")));
    byId("source-title").textContent = label;
    fill(byId("source-lines"), rows);
    byId("source").showModal();
    (byId("source-lines").querySelector(".marked") ?? rows[0]).scrollIntoView({ block: "center" });
  });
}
