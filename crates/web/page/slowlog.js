// The login's own slow log.

import { run } from "./api.js";
import { attempt, button, empty, make, table } from "./dom.js";
import { clock, microseconds, visible } from "./format.js";
import { asBytes, asList, asText } from "./resp.js";

const HEADINGS = ["Time", "#Took", "Command", "Client"];

/** @param {import("./resp.js").Reply} entry */
function cells(entry) {
  const [, seconds, durationUs, words, address, name] = asList(entry);
  const command = asList(words).map((word) => visible(asBytes(word)));
  return [
    clock(1000 * Number(seconds)),
    microseconds(Number(durationUs)),
    make("span", "code", command.join(" ")),
    make("span", "faint number", `${asText(name)} ${asText(address)}`),
  ];
}

/** @param {HTMLElement} main @param {import("./api.js").Context} context */
export function showSlowLog(main, { session }) {
  const card = make("section", "card wide");
  const read = () =>
    attempt(card, async () => {
      const entries = asList((await run(["SLOWLOG", "GET", -1]))[0]);
      card.replaceChildren(entries.length ? table(HEADINGS, entries.map(cells)) : empty("No command has been slow."));
    });
  main.append(
    make("div", "bar", make("h1", {}, `Slow commands of ${session.tenant}`), button("Refresh", read, "end")),
    card,
  );
  read();
}
