// Where each function's calls run: on the server, or on the clients that it hands them back to.

import { poll } from "./api.js";
import { empty, make, meter, scopeBar, table } from "./dom.js";
import { count, microseconds, rate } from "./format.js";

/**
 * @typedef {Record<"tenant" | "library" | "name", string> & Record<"server_calls" | "client_calls" |
 *   "aborted" | "returned" | "errors" | "cpu_ns", number>} Row
 */

const HEADINGS = [
  "Tenant",
  "Function",
  "Where calls run",
  "#Calls/s",
  "#On the server",
  "#On clients",
  "#Aborted",
  "#Returned",
  "#Errors",
  "#Server time each",
];

/** @param {Row} row @param {Row | undefined} earlier @param {number} seconds */
function cells(row, earlier, seconds) {
  /** @param {"server_calls" | "client_calls"} name */
  const since = (name) => (earlier ? Math.max(0, row[name] - earlier[name]) : 0);
  const recent = since("server_calls") + since("client_calls");
  const [server, client] = recent
    ? [since("server_calls"), since("client_calls")]
    : [row.server_calls, row.client_calls];
  const places = meter("long", ["server", server / (server + client)], ["client", client / (server + client)]);
  places.title = `${count(server)} on the server and ${count(client)} on clients, ${recent ? "just now" : "in all"}`;
  return [
    row.tenant,
    make("span", {}, make("span", "code", row.name), make("span", "faint", ` in ${row.library}`)),
    places,
    rate(earlier ? recent / seconds : null),
    ...[row.server_calls, row.client_calls, row.aborted, row.returned].map(count),
    make("span", row.errors ? "bad" : "", count(row.errors)),
    microseconds(row.server_calls ? row.cpu_ns / 1000 / row.server_calls : null),
  ];
}

/** @param {HTMLElement} main @param {import("./api.js").Context} context */
export function showFunctions(main, context) {
  const [summary, card] = [make("span", "faint"), make("section", "card wide")];
  const legend = make(
    "p",
    "bar faint",
    make("span", {}, make("span", "dot server"), "On the server"),
    make("span", {}, make("span", "dot client"), "On remote clients"),
    make(
      "span",
      "end",
      "A bar shows the latest calls, or all if there were none. Attached clients' own calls are not seen.",
    ),
  );
  main.append(scopeBar(context, "functions", summary), card, legend);

  /** @type {Map<string, Row>} */
  let earlier = new Map();
  let earlierMs = 0;
  /** @param {{rows: Row[], count: number}} view */
  function show({ rows, count: all }) {
    /** @param {Row} row */
    const key = (row) => `${row.tenant}:${row.name}`;
    const seconds = (performance.now() - earlierMs) / 1000;
    const lines = rows.map((row) => cells(row, earlier.get(key(row)), seconds));
    card.replaceChildren(rows.length ? table(HEADINGS, lines) : empty("No library is loaded. The editor loads one."));
    summary.textContent = all > rows.length ? `the ${rows.length} most called of ${count(all)} functions` : "";
    [earlier, earlierMs] = [new Map(rows.map((row) => [key(row), row])), performance.now()];
  }
  poll(context, "functions", show);
}
