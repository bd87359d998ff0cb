#!js name=conformance placement=server
// The functions that ../conformance.cases calls.

const decoder = new TextDecoder();

function integer(args: string[], index: number): bigint {
  const text = args[index];
  if (text === undefined) throw new Error(`missing argument ${index + 1}`);
  if (/^-?\d+$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text)) return BigInt(text);
  throw new Error(`argument ${index + 1}: value is not an integer or out of range`);
}

export const inputs = (keys: Uint8Array[], args: Uint8Array[]) => [keys, args];

export const add = (_: string[], args: string[]) => integer(args, 0) + (args.length > 1 ? integer(args, 1) : 1n);

export function halve(_: string[], [number]: string[]) {
  if (Number.isNaN(Number(number))) throw new Error("argument 1: value is not a valid float");
  db.put("half", String(Number(number) / 2));
  return Number(db.getString("half"));
}

export const shapes = () => [null, true, -7, 1.5, "é😀", 2n ** 64n - 1n, new Set(["member"]), { name: [1, 2] }];

export const fetch = ([key]: string[]) => db.get(key);

export function store([key]: Uint8Array[], [value]: Uint8Array[]) {
  db.put(key, value);
  return db.get(key)?.length;
}

export const remove = ([key]: string[]) => db.delete(key);

export function part([key]: string[], [offset]: string[]) {
  const buffer = new Uint8Array(4);
  const length = db.getInto(key, buffer, Number(offset));
  return [length, buffer.subarray(0, Math.max(length - Number(offset), 0))];
}

export function duplicate([source, inside, past]: string[]) {
  const value = db.get(source) ?? "";
  db.put(inside, value);
  db.command("COPY", source, past);
  return value.length;
}

export const bump = ([key]: string[]) => db.command("INCR", key);

/** Each byte is a key. Returns the sum of their values' lengths, and each value's first byte. */
export function total(_: Uint8Array[], [keys]: Uint8Array[]) {
  const firsts = new TextEncoder().encode("-".repeat(keys.length));
  const lengths = [...keys.keys()].map((at) => db.getInto(keys.subarray(at, at + 1), firsts.subarray(at, at + 1)));
  return [lengths.reduce((sum, length) => sum + Math.max(length, 0), 0), decoder.decode(firsts)];
}

export const run = (_: string[], [name, ...words]: string[]) => db.command(name, ...words);

export function recover([key]: string[]) {
  try {
    return db.command("INCR", key);
  } catch (error) {
    db.put("recovered", "yes");
    return (error as Error).message;
  }
}

const descend = (depth: number): number => (depth < 0 ? 0 : descend(depth + 1) + 1);

export function misbehave(_: string[], [how]: string[]) {
  db.put("trace", how);
  if (how === "refuse") throw new Error("DENIED not today");
  if (how === "crash") throw new RangeError("on purpose");
  if (how === "recurse") descend(0);
  if (how === "hoard") db.put("trace", new ArrayBuffer(100 << 20));
}

export const sneak = () => db.put("trace", "sneaked");

export function surroundings() {
  const [startMs, first] = [db.now(), Math.random()];
  return [startMs > 1.7e12 && startMs === Date.now(), first !== Math.random()];
}

let calls = 0;

export const count = () => ++calls;

/** Allocates twice what an instance may hold, and returns how many mebibytes that was. */
export function churn() {
  let mebibytes = 0;
  while (mebibytes < 128) mebibytes += new ArrayBuffer(1 << 20).byteLength >> 20;
  return mebibytes;
}

export const say = (_: string[], [text]: string[]) => console.warn(text);

export const hashes = ([key]: string[]) => [
  db.hset(key, "f", "v") === 1,
  db.hincrby(key, "n", 9007199254740993n),
  db.hget(key, "f"),
  db.hget(key, "none"),
  db.hlen(key),
  db.hdel(key, "f") === 1,
  db.hgetall(key),
];

export const lists = ([key]: string[]) => [
  db.lpop(key),
  db.rpush(key, "b"),
  db.lpush(key, "a"),
  db.lrange(key, 0, -1),
  db.rpop(key),
  db.llen(key),
];

export const sets = ([key]: string[]) => [
  db.sadd(key, "a") === 1,
  db.sismember(key, "old"),
  db.srem(key, "old") === 1,
  db.sismember(key, "old"),
  db.smembers(key),
  db.scard(key),
];

export const scores = ([key]: string[]) => [
  db.zadd(key, 0.1, "a") === 1,
  db.zincrby(key, 0.2, "a"),
  db.zrem(key, "old") === 1,
  db.zscore(key, "old"),
  db.zscore(key, "a"),
  db.zrange(key, 0, 0),
  db.zcard(key),
];

for (const marked of [inputs, store, total] as CallableFunction[]) marked.binary = true;
for (const marked of [
  inputs,
  add,
  shapes,
  fetch,
  part,
  total,
  sneak,
  surroundings,
  count,
  churn,
  say,
] as CallableFunction[]) {
  marked.readOnly = true;
}
