// A text area for JavaScript, with line numbers and colours.

import { make } from "./dom.js";

/** Longer text is shown without colours, which would make typing slow. */
const MOST_COLOURED_CHARACTERS = 50_000;
const KEYWORDS =
  "break case catch class const continue default do else export extends false finally for function if in " +
  "instanceof let new null of return switch this throw true try typeof undefined var while yield";
const TOKENS = new RegExp(
  [
    String.raw`(?<comment>^#!.*|\/\/.*|\/\*[^]*?(?:\*\/|$))`,
    String.raw`(?<text>"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|\x60(?:\\[^]|[^\x60\\])*\x60?)`,
    String.raw`(?<digits>\b\d[\w.]*)`,
    String.raw`(?<keyword>\b(?:${KEYWORDS.replaceAll(" ", "|")})\b)`,
    String.raw`(?<host>\b(?:db|console)\.\w+)`,
  ].join("|"),
  "g",
);

/** @param {string} source */
function coloured(source) {
  const pieces = document.createDocumentFragment();
  let end = 0;
  for (const match of source.length > MOST_COLOURED_CHARACTERS ? [] : source.matchAll(TOKENS)) {
    const kind = Object.entries(match.groups ?? {}).find(([, text]) => text !== undefined)?.[0];
    pieces.append(source.slice(end, match.index), make("span", kind, new Text(match[0])));
    end = match.index + match[0].length;
  }
  pieces.append(`${source.slice(end)}\n`);
  return pieces;
}

/** @param {() => void} onSubmit For Ctrl and Enter. */
export function codeArea(onSubmit) {
  const area = make("textarea", { ariaLabel: "Source", spellcheck: false, wrap: "off", autocapitalize: "off" });
  const [lines, copy] = [make("pre", { className: "lines", ariaHidden: "true" }), make("pre", { ariaHidden: "true" })];
  function paint() {
    lines.textContent = area.value
      .split("\n")
      .map((_, index) => index + 1)
      .join("\n");
    copy.replaceChildren(coloured(area.value));
  }
  area.oninput = paint;
  area.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    if (event.ctrlKey || event.metaKey) return onSubmit();
    const line = area.value.slice(0, area.selectionStart).split("\n").at(-1) ?? "";
    const indent = (line.match(/^[ \t]*/)?.[0] ?? "") + (/[{[(]$/.test(line) ? "  " : "");
    // Unlike setting the value, this can be undone.
    document.execCommand("insertText", false, `\n${indent}`);
  };
  return {
    element: make("div", "source", make("div", "sheet", lines, copy, area)),
    get source() {
      return area.value;
    },
    set source(text) {
      area.value = text;
      paint();
    },
  };
}
