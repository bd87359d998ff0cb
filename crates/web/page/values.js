// One key's value, a page at a time.

import { run } from "./api.js";
import { attempt, button, empty, make, row, table } from "./dom.js";
import { count, excerpt, size, timeLeft, visible } from "./format.js";
import { asBytes, asList, asText, pairsOf } from "./resp.js";

/** @typedef {import("./resp.js").Reply} Reply */
/** @typedef {(...words: import("./resp.js").Word[]) => Promise<Reply>} Ask Runs a command on the key. */
/** @typedef {(ask: Ask, place: string) => Promise<[Reply[][], string | null]>} Page The rows, and the next place. */

const PAGE_MEMBERS = 100;
const PAGE_BYTES = 16 * 1024;
const MEMBER_BYTES = 1024;

/** @type {(command: string, rows: (found: Reply[]) => Reply[][]) => Page} */
const scanned = (command, rows) => async (ask, cursor) => {
  const [next, found] = asList(await ask(command, cursor, "COUNT", PAGE_MEMBERS));
  return [rows(asList(found)), asText(next) === "0" ? null : asText(next)];
};

/** @type {(command: string, ...options: string[]) => Page} */
const ranged =
  (command, ...options) =>
  async (ask, place) => {
    const start = Number(place);
    const found = asList(await ask(command, start, start + PAGE_MEMBERS, ...options));
    const rows = found.slice(0, PAGE_MEMBERS).map((it, index) => [start + index, ...(Array.isArray(it) ? it : [it])]);
    return [rows, found.length > PAGE_MEMBERS ? `${start + PAGE_MEMBERS}` : null];
  };

/** @type {Record<string, {length: string, headings: string[], page: Page} | undefined>} */
const COLLECTIONS = {
  hash: { length: "HLEN", headings: ["Field", "Value"], page: scanned("HSCAN", pairsOf) },
  set: { length: "SCARD", headings: ["Member"], page: scanned("SSCAN", (found) => found.map((it) => [it])) },
  list: { length: "LLEN", headings: ["#Index", "Element"], page: ranged("LRANGE") },
  zset: { length: "ZCARD", headings: ["#Rank", "Member", "#Score"], page: ranged("ZRANGE", "WITHSCORES") },
};

/** @param {HTMLElement} body @param {() => Promise<boolean>} page Adds a page, and says whether there is another. */
async function paged(body, page) {
  const more = button("More", () => attempt(body, next), "more");
  const next = async () => ((await page()) ? body.append(more) : more.remove());
  await next();
}

/** Returns its size in words. @param {HTMLElement} body @param {Ask} ask */
async function showString(body, ask) {
  const [length, text] = [Number(await ask("STRLEN")), make("pre", "code padded")];
  let bytes = new Uint8Array();
  body.append(text);
  await paged(body, async () => {
    const next = asBytes(await ask("GETRANGE", bytes.length, 2 * bytes.length + PAGE_BYTES - 1));
    bytes = new Uint8Array(await new Blob([bytes, next.slice()]).arrayBuffer());
    const isCut = next.length > 0 && bytes.length < length;
    text.textContent = visible(bytes, { isCut, keepsLines: true });
    return isCut;
  });
  return size(length);
}

/** @param {HTMLElement} body @param {Ask} ask @param {NonNullable<typeof COLLECTIONS.hash>} collection */
async function showCollection(body, ask, { length, headings, page }) {
  const members = table(headings, []);
  let place = "0";
  body.append(members);
  await paged(body, async () => {
    const [rows, next] = await page(ask, place);
    /** @param {Reply} it */
    const cell = (it) => (it instanceof Uint8Array ? make("span", "code", excerpt(it, MEMBER_BYTES)) : asText(it));
    members.tBodies[0].append(...rows.map((cells) => row(headings, cells.map(cell))));
    place = next ?? place;
    return next !== null;
  });
  return `${count(Number(await ask(length)))} in all`;
}

/** @param {HTMLElement} card @param {string} database @param {Uint8Array} key @param {() => void} onDeleted */
export function showValue(card, database, key, onDeleted) {
  /** @type {Ask} */
  const ask = async (command, ...words) => (await run(["SELECT", database], [command, key, ...words]))[1];
  const name = excerpt(key, MEMBER_BYTES);
  const [head, body] = [make("div", "bar", make("strong", "code grow", name)), make("div", "scroll")];
  async function remove() {
    if (!confirm(`Delete the key ${name}?`)) return;
    await ask("DEL");
    onDeleted();
    head.remove();
    body.replaceChildren(empty("The key is deleted."));
  }
  card.replaceChildren(head, body);
  attempt(body, async () => {
    const [type, ttlMs] = [asText(await ask("TYPE")), Number(await ask("PTTL"))];
    if (type === "none") return body.append(empty("The key no longer exists."));
    const collection = COLLECTIONS[type];
    const extent = await (collection ? showCollection(body, ask, collection) : showString(body, ask));
    const facts = make("span", "faint", ttlMs < 0 ? extent : `${extent}, expires in ${timeLeft(ttlMs)}`);
    head.append(
      make("span", "tag", type),
      facts,
      button("Delete", () => attempt(body, remove), "bad"),
    );
  });
}
