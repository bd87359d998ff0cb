// The functions that ../../conformance.cases calls.

import { db, fail, Key, Kind, Response, Slice, Value } from "hither";

export function inputs(keys: Key[], rest: Uint8Array[]): Uint8Array[][] {
  return [keys.map<Uint8Array>((key) => key.decode<Uint8Array>()), rest];
}
inputs.readOnly = true;

export function add(first: i64, second: i64 = 1): i64 {
  return first + second;
}
add.readOnly = true;

export function halve(number: f64): f64 {
  db.put("half", number / 2);
  return db.lookUp("half")!.decode<f64>();
}

export function shapes(): Response[] {
  const pair = Response.aggregate(Kind.Array, [Response.of(1), Response.of(2)]);
  return [
    new Response(),
    Response.of(true),
    Response.of(-7),
    Response.of(1.5),
    Response.of("é😀"),
    Response.of(u64.MAX_VALUE),
    Response.aggregate(Kind.Set, [Response.of("member")]),
    Response.aggregate(Kind.Map, [Response.of("name"), pair]),
  ];
}
shapes.readOnly = true;

export function fetch(key: Key): Value | null {
  return db.lookUp(key);
}
fetch.readOnly = true;

export function store(key: Key, value: Value): i32 {
  db.put(key, value);
  return db.get(key)!.length;
}

export function remove(key: Key): bool {
  return db.delete(key);
}

export function part(key: Key, offset: i32): Response[] {
  const buffer = new Uint8Array(4);
  const value = db.lookUp(key);
  const filled = value ? value.read(new Uint8Array(4), offset) : 0;
  return [Response.of(db.getInto(key, buffer, offset)), Response.of(buffer.subarray(0, filled))];
}
part.readOnly = true;

export function duplicate(source: Key, inside: Key, past: Key): i32 {
  const value = db.lookUp(source)!;
  db.put(inside, value.decode<ArrayBuffer>());
  db.put(past, value);
  return value.length;
}

export function bump(key: Key): i64 {
  const value = db.lookUp(key);
  const next = db.getInteger(key) + 1;
  db.put(key, next, value ? value.deadlineMs : 0);
  return next;
}

/** Each byte is a key. Returns the sum of their values' lengths, and each value's first byte. */
export function total(keys: Uint8Array): Response[] {
  const lengths = db.lookUpMany(keys, 1).map<i32>((value) => (value ? value.length : 0));
  const firsts = new Uint8Array(keys.length).fill("-".charCodeAt(0));
  db.getManyInto(keys, 1, firsts);
  return [Response.of(lengths.reduce<i32>((sum, length) => sum + length, 0)), Response.of(firsts)];
}
total.readOnly = true;

export function run(name: string, words: ArrayBuffer[]): Response {
  const command = db.command(name);
  for (let index = 0; index < words.length; index++) command.add(words[index]);
  return command.run();
}

export function recover(key: Key): string {
  const response = db.command("INCR").add(key).tryRun();
  db.put("recovered", "yes");
  return response.toString();
}

function descend(depth: u64): u64 {
  return depth == u64.MAX_VALUE ? 0 : descend(depth + 1) ^ db.random();
}

export function misbehave(how: string): void {
  db.put("trace", how);
  if (how == "refuse") fail("DENIED not today");
  if (how == "crash") throw new Error("on purpose");
  if (how == "recurse") db.put("trace", descend(0));
  if (how == "hoard") db.put("trace", new ArrayBuffer(100 << 20));
}

export function sneak(): void {
  db.put("trace", "sneaked");
}
sneak.readOnly = true;

export function surroundings(): bool[] {
  const startMs = db.now();
  const first = Math.random();
  return [startMs > 1_700_000_000_000 && startMs == db.now(), first != Math.random()];
}
surroundings.readOnly = true;

let calls = 0;

export function count(): i32 {
  return ++calls;
}
count.readOnly = true;

/** Allocates twice what an instance may hold, and returns how many mebibytes that was. */
export function churn(): i32 {
  let mebibytes = 0;
  while (mebibytes < 128) mebibytes += new ArrayBuffer(1 << 20).byteLength >> 20;
  return mebibytes;
}
churn.readOnly = true;

export function say(text: string): void {
  console.warn(text);
}
say.readOnly = true;

function listOf(texts: string[], kind: Kind = Kind.Array): Response {
  return Response.aggregate(
    kind,
    texts.map<Response>((text) => Response.of(text)),
  );
}

export function hashes(key: Key): Response[] {
  return [
    Response.of(db.hset(key, "f", "v")),
    Response.of(db.hincrby(key, "n", 9_007_199_254_740_993)),
    Response.of(db.hget(key, "f")),
    Response.of(db.hget(key, "none")),
    Response.of(db.hlen(key)),
    Response.of(db.hdel(key, "f")),
    listOf(db.hgetall(key).keys().concat(db.hgetall(key).values()), Kind.Map),
  ];
}

export function lists(key: Key): Response[] {
  return [
    Response.of(db.lpop(key)),
    Response.of(db.rpush(key, "b")),
    Response.of(db.lpush(key, "a")),
    listOf(db.lrange(key, 0, -1)),
    Response.of(db.rpop(key)),
    Response.of(db.llen(key)),
  ];
}

export function sets(key: Key): Response[] {
  return [
    Response.of(db.sadd(key, "a")),
    Response.of(db.sismember(key, "old")),
    Response.of(db.srem(key, "old")),
    Response.of(db.sismember(key, "old")),
    listOf(db.smembers(key)),
    Response.of(db.scard(key)),
  ];
}

function scoreOf(score: f64): Response {
  return isNaN(score) ? new Response() : Response.of(score);
}

export function scores(key: Key): Response[] {
  return [
    Response.of(db.zadd(key, 0.1, "a")),
    scoreOf(db.zincrby(key, 0.2, "a")),
    Response.of(db.zrem(key, "old")),
    scoreOf(db.zscore(key, "old")),
    scoreOf(db.zscore(key, "a")),
    Response.aggregate(
      Kind.Array,
      db
        .zrange(key, 0, 0)
        .map<Response>((it) => Response.aggregate(Kind.Array, [Response.of(it.member), scoreOf(it.score)])),
    ),
    Response.of(db.zcard(key)),
  ];
}

// The suite's own cases call no more. These cover what only this SDK has.

export function nested(flag: bool, text: string | null, numbers: u8[]): Map<string, Set<u8>> {
  const members = new Set<u8>();
  for (let index = 0; index < numbers.length; index++) members.add(numbers[index]);
  return new Map<string, Set<u8>>().set(`${flag} ${text == null ? "none" : text}`, members);
}

export function middle(value: Value): Slice {
  return value.slice(1, 3);
}

export function half(): string {
  return String.fromCharCode(0xd800);
}
