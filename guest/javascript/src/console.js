// `console`, which shows values on one line. The host escapes the line and cuts it to length.
({ log }) => {
  // Together these bound the work on a value that is large, deep or cyclic.
  const SHOWN_ITEMS = 32;
  const SHOWN_LEVELS = 3;

  const list = (open, items, show, close) => {
    const shown = [];
    for (const item of items) {
      if (shown.length === SHOWN_ITEMS) return `${open}${shown.join(", ")}, ...${close}`;
      shown.push(show(item));
    }
    return open + shown.join(", ") + close;
  };

  const inspect = (value, outer = []) => {
    if (typeof value === "string") return JSON.stringify(value);
    if (typeof value === "bigint") return `${value}n`;
    if (typeof value === "function") return `[Function ${value.name || "(anonymous)"}]`;
    if (typeof value !== "object" || value === null) return Object.is(value, -0) ? "-0" : String(value);
    if (value instanceof Error || value instanceof RegExp) return String(value);
    if (value instanceof Date) return value.toJSON() ?? "Invalid Date";
    if (outer.includes(value)) return "[Circular]";
    if (outer.length === SHOWN_LEVELS) return Array.isArray(value) ? "[...]" : "{...}";

    const show = (item) => inspect(item, [...outer, value]);
    const kind = value.constructor?.name ?? "Object";
    if (Array.isArray(value)) return list("[", value, show, "]");
    if (value instanceof Map) return list("Map {", value, (pair) => pair.map(show).join(" => "), "}");
    if (value instanceof Set) return list("Set {", value, show, "}");
    if (value instanceof ArrayBuffer) return list(`${kind} [`, new Uint8Array(value), show, "]");
    if (ArrayBuffer.isView(value) && "length" in value) return list(`${kind} [`, value, show, "]");
    const field = (name) => `${name}: ${show(value[name])}`;
    return list(kind === "Object" ? "{" : `${kind} {`, Object.keys(value), field, "}");
  };

  const plain = (value) => (typeof value === "string" ? value : inspect(value));
  const whole = (value) => (typeof value === "bigint" ? value : Math.trunc(Number(value)));
  const SPECIFIERS = { s: plain, d: whole, i: whole, f: Number, o: inspect, O: inspect, c: () => "" };

  const format = (values) => {
    if (typeof values[0] === "string" && values.length > 1) {
      const substitute = (specifier, letter) => {
        if (letter === "%") return "%";
        return values.length > 0 ? SPECIFIERS[letter](values.shift()) : specifier;
      };
      const start = values.shift().replace(/%([%sdifoOc])/g, substitute);
      values.unshift(start);
    }
    return values.map(plain).join(" ");
  };

  const [debug, info, warn, error] = [0, 1, 2, 3].map(
    (level) =>
      (...values) =>
        log(level, format(values)),
  );
  const assert = (condition, ...values) => {
    if (!condition) error(values.length > 0 ? `Assertion failed: ${format(values)}` : "Assertion failed");
  };
  return { console: { debug, log: info, info, warn, error, assert } };
};
