// What a library's functions can use. See docs/javascript.md.

/** A key or a value. A string stands for its UTF-8. */
type Bytes = string | TypedArray | ArrayBuffer;

type TypedArray =
  | Int8Array
  | Uint8Array
  | Uint8ClampedArray
  | Int16Array
  | Uint16Array
  | Int32Array
  | Uint32Array
  | Float32Array
  | Float64Array
  | BigInt64Array
  | BigUint64Array;

/** Its strings are `Uint8Array`s in a `binary` function, apart from a status such as `OK`. */
type CommandReply =
  | null
  | boolean
  | number
  | bigint
  | string
  | Uint8Array
  | Error
  | CommandReply[]
  | { [name: string]: CommandReply };

/** A word of a command. */
type Word = Bytes | number | bigint;

/** A score, or text such as `"(5"`, which leaves out the 5. */
type ScoreBound = number | string;

/**
 * The common commands on collections. See docs/collections.md.
 * `T` is `Uint8Array` in a `binary` function, as in `db.hget<Uint8Array>(key, field)`.
 */
interface Collections {
  hget<T = string>(key: Bytes, field: Word): T | null;
  /** Takes fields and values in turn. Returns how many fields are new. */
  hset(key: Bytes, field: Word, value: Word, ...more: Word[]): number;
  hset(key: Bytes, fields: Record<string, Word> | Map<Word, Word>): number;
  hdel(key: Bytes, ...fields: Word[]): number;
  hexists(key: Bytes, field: Word): boolean;
  /** The sum is a `bigint` if a number cannot hold it. */
  hincrby(key: Bytes, field: Word, amount: number | bigint | string): number | bigint;
  hlen(key: Bytes): number;
  hgetall<T = string>(key: Bytes): Record<string, T>;

  lpush(key: Bytes, ...elements: Word[]): number;
  rpush(key: Bytes, ...elements: Word[]): number;
  lpop<T = string>(key: Bytes): T | null;
  rpop<T = string>(key: Bytes): T | null;
  lindex<T = string>(key: Bytes, index: number): T | null;
  /** Both positions are inclusive, and negative ones count from the end. */
  lrange<T = string>(key: Bytes, start: number, stop: number): T[];
  ltrim(key: Bytes, start: number, stop: number): void;
  llen(key: Bytes): number;

  sadd(key: Bytes, ...members: Word[]): number;
  srem(key: Bytes, ...members: Word[]): number;
  sismember(key: Bytes, member: Word): boolean;
  smembers<T = string>(key: Bytes): T[];
  scard(key: Bytes): number;

  /** Takes scores and members in turn. Returns how many members are new. */
  zadd(key: Bytes, score: number | string, member: Word, ...more: Word[]): number;
  zincrby(key: Bytes, amount: number | string, member: Word): number;
  zrem(key: Bytes, ...members: Word[]): number;
  zscore(key: Bytes, member: Word): number | null;
  zrank(key: Bytes, member: Word): number | null;
  zcard(key: Bytes): number;
  zrange<T = string>(key: Bytes, start: number, stop: number): [member: T, score: number][];
  zrevrange<T = string>(key: Bytes, start: number, stop: number): [member: T, score: number][];
  zrangebyscore<T = string>(key: Bytes, min: ScoreBound, max: ScoreBound, limit?: number): [member: T, score: number][];
  zrevrangebyscore<T = string>(
    key: Bytes,
    max: ScoreBound,
    min: ScoreBound,
    limit?: number,
  ): [member: T, score: number][];
  zremrangebyscore(key: Bytes, min: ScoreBound, max: ScoreBound): number;
  zpopmin<T = string>(key: Bytes): [member: T, score: number] | null;
  zpopmax<T = string>(key: Bytes): [member: T, score: number] | null;
}

/** The tenant's data, inside the call's transaction. */
declare const db: Collections & {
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
