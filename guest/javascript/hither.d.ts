// What a library's functions can use. See docs/javascript.md.

/** A key or a value. A string stands for its UTF-8. */
type Bytes = string | TypedArray | ArrayBuffer;

type TypedArray =
  | Int8Array | Uint8Array | Uint8ClampedArray | Int16Array | Uint16Array | Int32Array | Uint32Array
  | Float32Array | Float64Array | BigInt64Array | BigUint64Array;

/** Its strings are `Uint8Array`s in a `binary` function, apart from a status such as `OK`. */
type CommandReply =
  | null | boolean | number | bigint | string | Uint8Array | Error
  | CommandReply[] | { [name: string]: CommandReply };

/** The tenant's data, inside the call's transaction. */
declare const db: {
  /** A copy of the value. */
  get(key: Bytes): Uint8Array | null;
  /** The value as text. Throws if it is not UTF-8. */
  getString(key: Bytes): string | null;
  /** Copies from byte `offset` as much as fits. Returns the value's whole length in bytes, or -1. */
  getInto(key: Bytes, destination: TypedArray | ArrayBuffer, offset?: number): number;
  /** Stores the value, and clears the key's expiry. */
  put(key: Bytes, value: Bytes): void;
  /** Returns whether the key existed. */
  delete(key: Bytes): boolean;
  /** Runs a data command. Throws its error, after which it has had no effect. */
  command(name: string, ...args: (Bytes | number | bigint)[]): CommandReply;
  /** Milliseconds since 1970, fixed for the call. */
  now(): number;
};

/** Lines for `hither fn logs`. They stay in the log even if the call fails. */
declare const console: {
  debug(...values: unknown[]): void;
  log(...values: unknown[]): void;
  info(...values: unknown[]): void;
  warn(...values: unknown[]): void;
  error(...values: unknown[]): void;
  /** Logs an error unless the condition holds. */
  assert(condition: unknown, ...values: unknown[]): void;
};

interface Function {
  /** The function never writes, so FCALL_RO may call it. */
  readOnly?: boolean;
  /** Its keys and arguments are `Uint8Array`s rather than strings. */
  binary?: boolean;
}

declare class TextEncoder {
  readonly encoding: "utf-8";
  encode(text?: string): Uint8Array;
  encodeInto(text: string, destination: Uint8Array): { read: number; written: number };
}

declare class TextDecoder {
  constructor(label?: "utf-8" | "utf8", options?: { fatal?: boolean; ignoreBOM?: boolean });
  readonly encoding: "utf-8";
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;
  decode(input?: ArrayBufferView | ArrayBuffer, options?: { stream?: boolean }): string;
}
