// The processes that have mapped a tenant's memory, and what each keeps alive there.

import { poll } from "./api.js";
import { empty, make, scopeBar, table } from "./dom.js";
import { count, size } from "./format.js";

/**
 * @typedef {Record<"tenant" | "user" | "protection", string> & {holds_lock: boolean} &
 *   Record<"pid" | "pins" | "pinned_bytes" | "commits_held_back", number>} Row
 */

const HEADINGS = [
  "Tenant",
  "Login",
  "#Process",
  "Protection",
  "#Views and buffers",
  "#Pinned",
  "#Commits held back",
  "Writer lock",
];

/** @param {Row} row */
const cells = (row) => [
  row.tenant,
  row.user,
  `${row.pid}`,
  make("span", "tag", row.protection),
  count(row.pins),
  size(row.pinned_bytes),
  count(row.commits_held_back),
  row.holds_lock ? make("span", "bad", "held") : "–",
];

/** @param {HTMLElement} main @param {import("./api.js").Context} context */
export function showAttached(main, context) {
  const [summary, card] = [make("span", "faint"), make("section", "card wide")];
  const note =
    "A view keeps its value in memory after the key has changed. An old snapshot keeps all that later commits replaced.";
  main.append(scopeBar(context, "attached", summary), card, make("p", "faint", note));

  /** @param {{rows: Row[], count: number}} view */
  function show({ rows, count: all }) {
    card.replaceChildren(rows.length ? table(HEADINGS, rows.map(cells)) : empty("No process is attached."));
    summary.textContent = all > rows.length ? `the ${rows.length} of ${count(all)} clients that pin the most` : "";
  }
  poll(context, "attached", show);
}
