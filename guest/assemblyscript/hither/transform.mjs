// A transform for `asc` that turns the entry file's exported functions into a Hither library.
//
// It gives each function an export that follows the ABI, and writes the manifest. It imports nothing
// of the compiler's, so it works wherever that is installed, and it moves no line or column.

import { readFileSync } from "node:fs";
import { join } from "node:path";

const ENTRY = "~lib/hither/entry";

/** A mistake in the library, for which a stack trace of this file would be noise. */
class LibraryError extends Error {
  constructor(message, range) {
    super(range ? `${range.source.normalizedPath}:${range.source.lineAt(range.start)}: ${message}` : message);
    this.stack = this.message;
  }
}

const textOf = (node) => node.range.toString();
const isExportedFunction = (statement) => statement.signature && /^export\b/.test(textOf(statement));

/** The name in a statement `name.readOnly = true`. */
const readOnlyName = (statement) => /^(\w+)\s*\.\s*readOnly\s*=\s*true\s*;?$/.exec(textOf(statement))?.[1];

/** Replaces part of the text with spaces. */
const blank = (text, start, end) => text.slice(0, start) + text.slice(start, end).replace(/\S/g, " ") + text.slice(end);

function parameter({ type, initializer }, index) {
  const take = `__hither.take<${textOf(type)}>()`;
  const value = initializer ? `__hither.has<${textOf(type)}>() ? ${take} : ${textOf(initializer)}` : take;
  return `const __${index}: ${textOf(type)} = ${value};`;
}

function wrapper({ name, signature, typeParameters, range }, usesRandom) {
  const { parameters, returnType } = signature;
  if (typeParameters) throw new LibraryError(`'${name.text}' is exported, and so cannot be generic`, range);
  const call = `${name.text}(${parameters.map((_, index) => `__${index}`).join(", ")})`;
  return `
export function fn_${name.text}(__keys: i32, __arguments: i32): void {
  __hither.begin(__keys, __arguments);${usesRandom ? " __hither.reseed();" : ""}
  ${parameters.map(parameter).join("\n  ")}
  __hither.finish();
  ${textOf(returnType) === "void" ? `${call}; __hither.sendOk();` : `__hither.send(${call});`}
}`;
}

function readPackage(directory) {
  try {
    return JSON.parse(readFileSync(join(directory, "package.json"), "utf8").replace(/^\ufeff/, ""));
  } catch (cause) {
    throw new LibraryError(`The library takes its name from package.json, which cannot be read: ${cause.message}`);
  }
}

/** The lines that the package's name and its field `hither` stand for. */
function libraryLines({ name, hither: { placement, ...unknown } = {} }) {
  if (typeof name !== "string") throw new LibraryError('The library takes its name from "name" in package.json');
  if (Object.keys(unknown).length > 0 || ![undefined, "server"].includes(placement)) {
    throw new LibraryError('"hither" in package.json can only be { "placement": "server" }');
  }
  const library = name.replace(/^@.*\//, "").replaceAll("-", "_");
  return ["abi 1", `library ${library}`, ...(placement ? ["placement server"] : [])];
}

export default class {
  #manifest = [];

  afterParse(parser) {
    // The compiler reports a syntax error better than this could.
    if (parser.diagnostics.length > 0) return;
    const own = parser.sources.filter((source) => !source.internalPath.startsWith("~lib/"));
    const [entry] = own;
    if (!parser.sources.some((source) => source.internalPath === ENTRY)) {
      throw new LibraryError(`${entry.normalizedPath} must import from "hither"`);
    }
    const functions = entry.statements.filter(isExportedFunction);
    if (functions.length === 0) throw new LibraryError(`${entry.normalizedPath} has no \`export function\``);
    const marks = entry.statements.filter(readOnlyName);
    const stray = marks.find((mark) => !functions.some((it) => it.name.text === readOnlyName(mark)));
    if (stray) throw new LibraryError(`'${readOnlyName(stray)}' is not an exported function`, stray.range);

    this.#manifest = libraryLines(readPackage(this.baseDir));
    for (const { name } of functions) {
      const isReadOnly = marks.some((mark) => readOnlyName(mark) === name.text);
      this.#manifest.push(`function ${name.text}${isReadOnly ? " no-writes" : ""}`);
    }

    let { text } = entry;
    for (const { range } of marks) text = blank(text, range.start, range.end);
    for (const { range } of functions) text = blank(text, range.start, range.start + "export".length);
    const usesRandom = own.some((source) => /\bMathf?\.random\b/.test(source.text));
    text += `\nimport * as __hither from "${ENTRY}";${functions.map((it) => wrapper(it, usesRandom)).join("")}`;

    parser.sources.splice(parser.sources.indexOf(entry), 1);
    parser.donelog.delete(entry.internalPath);
    parser.parseFile(text, entry.normalizedPath, true);
  }

  afterCompile(module) {
    module.addCustomSection("hither", new TextEncoder().encode(`${this.#manifest.join("\n")}\n`));
  }
}
