// RESP3, which the page speaks to the server as any client does.

/** @typedef {string | number | Uint8Array} Word */
/** @typedef {null | boolean | number | bigint | string | Uint8Array | ReplyError | Pairs | Reply[]} Reply */

export class ReplyError extends Error {}

/** A map, whose keys may be any reply. */
export class Pairs {
  /** @param {Reply[]} flat */
  constructor(flat) {
    this.entries = pairsOf(flat);
  }

  /** @param {string} name */
  get(name) {
    return this.entries.find(([key]) => asText(key) === name)?.[1] ?? null;
  }
}

const encoder = new TextEncoder();
const decoder = new TextDecoder();

/** @type {(flat: Reply[]) => [Reply, Reply][]} */
export const pairsOf = (flat) =>
  Array.from({ length: flat.length >> 1 }, (_, index) => [flat[2 * index], flat[2 * index + 1]]);
/** @type {(reply: Reply) => string} */
export const asText = (reply) => (reply instanceof Uint8Array ? decoder.decode(reply) : String(reply ?? ""));
/** @type {(reply: Reply) => Uint8Array} */
export const asBytes = (reply) => (reply instanceof Uint8Array ? reply : encoder.encode(asText(reply)));
/** @type {(reply: Reply) => Reply[]} */
export const asList = (reply) => (Array.isArray(reply) ? reply : []);
/** @type {(reply: Reply) => Pairs} */
export const asPairs = (reply) => (reply instanceof Pairs ? reply : new Pairs([]));

/** @param {Word[][]} commands */
export function encode(commands) {
  const parts = commands.flatMap((words) => [
    `*${words.length}\r\n`,
    ...words.map(asBytes).flatMap((bytes) => [`$${bytes.length}\r\n`, bytes.slice(), "\r\n"]),
  ]);
  return new Blob(parts);
}

/** Returns every reply in `bytes`. @param {Uint8Array} bytes */
export function decode(bytes) {
  let position = 0;

  /** @param {number} length */
  function take(length) {
    if (length < 0 || position + length + 2 > bytes.length) throw new Error("The reply was cut off.");
    position += length + 2;
    return bytes.subarray(position - length - 2, position - 2);
  }

  /** @returns {Reply} */
  function next() {
    const kind = String.fromCharCode(bytes[position++]);
    const line = decoder.decode(take(bytes.indexOf(13, position) - position));
    /** @param {number} count */
    const several = (count) => Array.from({ length: count }, next);
    switch (kind) {
      case "+":
        return line;
      case "-":
        return new ReplyError(line);
      case ":":
      case "(":
        return BigInt(line);
      case ",":
        return Number(line.replace("inf", "Infinity"));
      case "#":
        return line === "t";
      case "_":
        return null;
      case "$":
        return take(Number(line));
      case "=":
        return take(Number(line)).subarray("txt:".length);
      case "*":
      case "~":
      case ">":
        return several(Number(line));
      case "%":
        return new Pairs(several(2 * Number(line)));
      default:
        throw new Error("The reply is not RESP3.");
    }
  }

  const replies = [];
  while (position < bytes.length) replies.push(next());
  return replies;
}
