// The key browser. It sees what the login's own connection would.

import { run } from "./api.js";
import { attempt, button, empty, field, form, make, row, table } from "./dom.js";
import { count, excerpt, timeLeft } from "./format.js";
import { asBytes, asList, asText } from "./resp.js";
import { showValue } from "./values.js";

const DATABASES = 16;
const PAGE_KEYS = 100;
/** A rare pattern must not walk a large database on one click. */
const MOST_STEPS = 20;
const HEADINGS = ["Key", "Type", "#Expires in"];

/** @param {string} database @param {string} pattern @param {string} cursor */
async function scan(database, pattern, cursor) {
  const keys = [];
  for (let step = 0; step === 0 || (cursor !== "0" && keys.length < PAGE_KEYS / 2 && step < MOST_STEPS); step++) {
    const effort = step && !keys.length ? 50 * PAGE_KEYS : PAGE_KEYS;
    const [, reply] = await run(["SELECT", database], ["SCAN", cursor, "MATCH", pattern, "COUNT", effort]);
    const [next, found] = asList(reply);
    cursor = asText(next);
    keys.push(...asList(found).map(asBytes));
  }
  const questions = keys.flatMap((key) => [
    ["TYPE", key],
    ["PTTL", key],
  ]);
  const [, total, ...answers] = await run(["SELECT", database], ["DBSIZE"], ...questions);
  const found = keys.map((key, index) => ({
    key,
    name: excerpt(key, 200),
    type: asText(answers[2 * index]),
    ttlMs: Number(answers[2 * index + 1]),
  }));
  found.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  return { cursor, total: Number(total), found: found.filter((it) => it.type !== "none") };
}

/** @param {HTMLElement} main @param {import("./api.js").Context} context */
export function showKeys(main, { session }) {
  const numbers = Array.from({ length: DATABASES }, (_, it) => make("option", { value: `${it}` }, `Database ${it}`));
  const [databases, pattern] = [make("select", { ariaLabel: "Database" }, ...numbers), field("Pattern", "user:*")];
  const [summary, list] = [make("span", "faint"), make("div", "scroll")];
  const value = make("section", "card");
  const controls = form(search, databases, pattern, make("button", "primary", "Search"));
  databases.onchange = search;
  const head = make("div", "bar", make("h1", {}, `Keys of ${session.tenant}`), summary);
  main.append(head, make("div", "split", make("section", "card", controls, list), value));
  search();

  function search() {
    const [database, glob, keys] = [databases.value, pattern.value || "*", table(HEADINGS, [])];
    // A search that is overtaken goes on writing into its own place, which is no longer shown.
    const place = make("div", {}, keys);
    const more = button("More", () => attempt(place, page), "more");
    let cursor = "0";
    async function page() {
      const step = await scan(database, glob, cursor);
      for (const { key, name, type, ttlMs } of step.found) {
        const line = row(HEADINGS, [button(name, () => {}, "link"), make("span", "tag", type), timeLeft(ttlMs)]);
        line.onclick = () => {
          keys.querySelector(".chosen")?.classList.remove("chosen");
          line.classList.add("chosen");
          showValue(value, database, key, () => line.remove());
        };
        keys.tBodies[0].append(line);
      }
      cursor = step.cursor;
      if (place.isConnected) summary.textContent = `${count(step.total)} in database ${database}`;
      if (cursor !== "0") place.append(more);
      else place.replaceChildren(keys.tBodies[0].rows.length ? keys : empty("No key matches."));
    }
    list.replaceChildren(place);
    value.replaceChildren(empty("Choose a key."));
    attempt(place, page);
  }
}
