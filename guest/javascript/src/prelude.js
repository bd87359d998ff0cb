// Runs before each library. It completes the globals, and returns `flatten`.
(db, host) => {
  const define = (name, value) => Object.defineProperty(globalThis, name, { value, writable: true });

  // Compiled code takes memory in every instance, so these wait for their first use.
  const defineLazily = (names, compile) => {
    let values;
    for (const name of names) {
      Object.defineProperty(globalThis, name, {
        configurable: true,
        get: () => {
          values ??= compile()(host);
          return define(name, values[name])[name];
        },
        set: (value) => define(name, value),
      });
    }
  };

  // So do the methods for collections, which become the prototype of `db` when it first lacks a name.
  const collections = () => {
    const methods = host.compileCollections()(db);
    Reflect.setPrototypeOf(db, methods);
    return methods;
  };
  const handler = { get: (_, name) => collections()[name], has: (_, name) => name in collections() };
  Object.setPrototypeOf(db, new Proxy({}, handler));

  globalThis.db = db;
  defineLazily(["TextEncoder", "TextDecoder"], host.compileEncoding);
  defineLazily(["console"], host.compileConsole);
  Math.random = host.random;
  // It would promise a fine clock, and there is none.
  delete globalThis.performance;

  // An object as a reply: a set's members, a map's names and values in turn, a string or bytes.
  return (object) => {
    if (object instanceof Set) return [...object];
    if (object instanceof Date) return object.toISOString();
    if (object instanceof DataView) return new Uint8Array(object.buffer, object.byteOffset, object.byteLength);
    return (object instanceof Map ? [...object] : Object.entries(object)).flat();
  };
};
