// Writing a JavaScript library, loading it, calling it, and reading its result and its log.

import { run } from "./api.js";
import { codeArea } from "./code.js";
import { attempt, button, empty, field, form, make, messageOf } from "./dom.js";
import { clock, visible } from "./format.js";
import { renderReply } from "./replies.js";
import { asBytes, asList, asPairs, asText } from "./resp.js";

const EXAMPLE = `#!js name=example

// A call is one transaction: all of its writes happen, or none.
export function visit(keys, args) {
  const [page = "home"] = keys;
  const before = Number(db.getString(page) ?? 0);
  const visits = before + Number(args[0] ?? 1);
  db.put(page, String(visits));
  console.log(page, "has", visits, "visits");
  return { page, visits };
}
`;
const LOG_LINES = 200;

/** Splits at spaces, but for those within quotes. @param {string} text */
const wordsOf = (text) =>
  Array.from(text.matchAll(/"([^"]*)"(?!\S)|'([^']*)'(?!\S)|\S+/g), (it) => it[1] ?? it[2] ?? it[0]);

/** @param {import("./resp.js").Reply} reply */
function logLine(reply) {
  const line = asPairs(reply);
  const [level, origin] = [asText(line.get("level")), asText(line.get("function") ?? line.get("library"))];
  const heading = make("span", "faint", `${clock(Number(line.get("time_ms")))} ${origin} `);
  const colour = level === "error" ? "bad" : level.startsWith("warn") ? "digits" : "";
  return make(
    "div",
    {},
    heading,
    make("span", { className: colour, title: level }, visible(asBytes(line.get("message")))),
  );
}

class Editor {
  code = codeArea(() => this.loadButton.click());
  loadButton = button("Load", () => this.load(), "primary end");
  libraries = make("select", { ariaLabel: "Library" });
  status = make("span", { role: "status" });
  name = field("Function");
  names = make("datalist", { id: "function-names" });
  keys = field("Keys");
  arguments = field("Arguments");
  result = make(
    "div",
    { className: "output", ariaLabel: "Result", role: "region" },
    empty("Load the library, and call a function."),
  );
  log = make("div", { className: "output", ariaLabel: "Log", role: "log" });
  /** The source as it was last opened or loaded. */
  saved = EXAMPLE;
  /** The name of the library that it is of, or none. */
  chosen = "";

  constructor() {
    this.code.source = EXAMPLE;
    this.name.setAttribute("list", this.names.id);
    this.loadButton.title = "Loads the library, in place of any of the same name (Ctrl+Enter)";
    this.libraries.onchange = () => attempt(this.result, () => this.open(this.libraries.value));
    const call = form(
      () => this.call(),
      this.name,
      this.names,
      this.keys,
      this.arguments,
      make("button", "primary", "Call"),
    );
    const refresh = button("Refresh", () => this.readLog(), "end");
    this.element = make(
      "div",
      "split",
      make("section", "card", make("div", "bar", this.libraries, this.status, this.loadButton), this.code.element),
      make(
        "div",
        "stack",
        make("section", "card", call, this.result),
        make("section", "card", make("div", "bar", make("h2", {}, "Log"), refresh), this.log),
      ),
    );
  }

  /** @param {string} chosen The library whose first function is offered. */
  async list(chosen) {
    const libraries = asList((await run(["FUNCTION", "LIST"]))[0]).map(asPairs);
    const described = libraries.map((it) => ({
      name: asText(it.get("library_name")),
      isScript: asText(it.get("engine")) === "JS",
      functions: asList(it.get("functions")).map((it) => asText(asPairs(it).get("name"))),
    }));
    const options = described.filter((it) => it.isScript).map(({ name }) => make("option", { value: name }, name));
    this.libraries.replaceChildren(make("option", { value: "" }, "New library"), ...options);
    this.chosen = chosen;
    this.libraries.value = chosen;
    this.names.replaceChildren(...described.flatMap((it) => it.functions).map((value) => make("option", { value })));
    const own = described.find((it) => it.name === chosen)?.functions;
    if (own && !own.includes(this.name.value)) this.name.value = own[0] ?? "";
  }

  /** @param {string} name */
  async open(name) {
    if (this.code.source !== this.saved && !confirm("Discard the changes that have not been loaded?")) {
      this.libraries.value = this.chosen;
      return;
    }
    const found = name && (await run(["FUNCTION", "LIST", "LIBRARYNAME", name, "WITHCODE"]))[0];
    const library = asList(found)
      .map(asPairs)
      .find((it) => asText(it.get("library_name")) === name);
    this.code.source = library ? asText(library.get("library_code")) : EXAMPLE;
    this.saved = this.code.source;
    this.say("", "");
    await this.list(name);
  }

  /** @param {string} text @param {string} className */
  say(text, className) {
    Object.assign(this.status, { textContent: text, className });
  }

  async load() {
    const source = this.code.source;
    this.say("Loading…", "faint");
    try {
      const name = asText((await run(["FUNCTION", "LOAD", "REPLACE", source]))[0]);
      this.saved = source;
      await this.list(name);
      this.result.replaceChildren(empty("Call a function."));
      this.say(`Loaded ${name}`, "good");
    } catch (error) {
      this.result.replaceChildren(make("p", "code padded bad", messageOf(error)));
      this.say("Not loaded", "bad");
    }
    await this.readLog();
  }

  async call() {
    const [keys, rest] = [wordsOf(this.keys.value), wordsOf(this.arguments.value)];
    await attempt(this.result, async () => {
      const [reply] = await run(["FCALL", this.name.value.trim(), keys.length, ...keys, ...rest]);
      this.result.replaceChildren(make("div", "code padded", renderReply(reply)));
    });
    await this.readLog();
  }

  readLog() {
    return attempt(this.log, async () => {
      const [reply] = await run(["FUNCTION", "LOGS", "COUNT", LOG_LINES]);
      const lines = asList(asPairs(reply).get("lines")).map(logLine);
      this.log.replaceChildren(
        lines.length
          ? make("div", "code padded", ...lines)
          : empty("What functions print with console.log appears here."),
      );
      this.log.scrollTop = this.log.scrollHeight;
    });
  }
}

/** It outlives its view, so that a look at the keys loses no text. @type {Editor | undefined} */
let editor;

/** @param {HTMLElement} main @param {import("./api.js").Context} context */
export function showEditor(main, { session }) {
  editor ??= new Editor();
  const shown = editor;
  main.append(make("h1", {}, `Libraries of ${session.tenant}`), shown.element);
  attempt(shown.result, () => shown.list(shown.chosen));
  shown.readLog();
}

addEventListener("beforeunload", (event) => {
  if (editor && editor.code.source !== editor.saved) event.preventDefault();
});
