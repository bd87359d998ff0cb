// Any reply, as indented text.

import { make } from "./dom.js";
import { count, excerpt } from "./format.js";
import { Pairs, ReplyError } from "./resp.js";

const MOST_ITEMS = 2000;
const STRING_BYTES = 16 * 1024;

/** @param {import("./resp.js").Reply} reply @param {{items: number}} left @returns {HTMLElement} */
export function renderReply(reply, left = { items: MOST_ITEMS }) {
  /** @template Item @param {string} brackets @param {Item[]} items @param {(item: Item) => import("./dom.js").Child[]} render */
  function nested(brackets, items, render) {
    const element = make("span", {}, brackets[0]);
    for (const [index, item] of items.entries()) {
      if (left.items-- <= 0) {
        element.append(make("span", "nested faint", `… ${count(items.length - index)} more`));
        break;
      }
      element.append(make("span", "nested", ...render(item)));
    }
    element.append(brackets[1]);
    return element;
  }
  if (Array.isArray(reply)) return nested("[]", reply, (item) => [renderReply(item, left)]);
  if (reply instanceof Pairs) {
    return nested("{}", reply.entries, ([key, value]) => [renderReply(key, left), ": ", renderReply(value, left)]);
  }
  if (reply instanceof ReplyError) return make("span", "bad", reply.message);
  if (reply instanceof Uint8Array) return make("span", "text", `"${excerpt(reply, STRING_BYTES, true)}"`);
  return make("span", typeof reply === "number" || typeof reply === "bigint" ? "digits" : "keyword", String(reply));
}
