// Numbers and bytes as short text.

/** @typedef {number | null} Figure */

const NOTHING = "–";

/** @param {Figure} value @param {number} step @param {string[]} units */
function scaled(value, step, units) {
  if (value === null) return NOTHING;
  const power = Math.min(units.length - 1, Math.floor(Math.log(Math.max(1, value)) / Math.log(step)));
  const number = value / step ** power;
  return `${number >= 100 ? Math.round(number) : Number(number.toPrecision(3))}${units[power]}`;
}

/** @type {Record<"count" | "rate" | "size" | "microseconds" | "percent", (value: Figure) => string>} */
export const { count, rate, size, microseconds, percent } = {
  count: (value) => value?.toLocaleString("en-US") ?? NOTHING,
  rate: (value) => scaled(value && Math.round(value * 10) / 10, 1000, ["", " k", " M"]),
  size: (bytes) => scaled(bytes, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]),
  microseconds: (value) => scaled(value, 1000, [" µs", " ms", " s"]),
  percent: (share) => (share === null ? NOTHING : `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`),
};

/** @param {number} ms */
export function timeLeft(ms) {
  const units = /** @type {const} */ ([
    ["d", 86_400_000],
    ["h", 3_600_000],
    ["min", 60_000],
    ["s", 1000],
  ]);
  const [name, unitMs] = units.find(([, unitMs]) => ms >= 2 * unitMs) ?? ["ms", 1];
  return ms < 0 ? NOTHING : `${Math.round(ms / unitMs)} ${name}`;
}

/** @param {number} ms Since 1970. */
export const clock = (ms) => new Date(ms).toLocaleTimeString("en-GB");

const strict = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** @param {number} code */
const escaped = (code) => (code < 256 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u{${code.toString(16)}}`);

/** Text in which nothing is invisible, and nothing reorders what follows it. @param {string} text */
export const plain = (text, keepsLines = true) =>
  text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (it) =>
    keepsLines && "\n\t".includes(it) ? it : escaped(it.codePointAt(0) ?? 0),
  );

/**
 * The same for bytes. What is not UTF-8 is shown byte by byte.
 * @param {Uint8Array} bytes
 * @param {{isCut?: boolean, keepsLines?: boolean}} options A cut may have gone through a character.
 */
export function visible(bytes, { isCut = false, keepsLines = false } = {}) {
  for (let dropped = 0; dropped < (isCut ? 4 : 1); dropped++) {
    try {
      return plain(strict.decode(bytes.subarray(0, bytes.length - dropped)), keepsLines);
    } catch {}
  }
  return Array.from(bytes, (it) => (it >= 32 && it < 127 ? String.fromCharCode(it) : escaped(it))).join("");
}

/** The same for the start of bytes that may be many. @param {Uint8Array} bytes @param {number} mostBytes */
export function excerpt(bytes, mostBytes, keepsLines = false) {
  const isCut = bytes.length > mostBytes;
  return visible(bytes.subarray(0, mostBytes), { isCut, keepsLines }) + (isCut ? `… (${size(bytes.length)})` : "");
}
