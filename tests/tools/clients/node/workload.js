// What a user of node-redis does first, with default settings: PORT LIBRARY.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { createClient } from "redis";

const [port, library] = process.argv.slice(-2);
const client = await createClient({ url: `redis://127.0.0.1:${port}` }).connect();
const other = await client.duplicate().connect();

assert.equal(await client.set("alice", 100, { expiration: { type: "EX", value: 600 } }), "OK");
assert.deepEqual(await client.mGet(["alice", "bob"]), ["100", null]);
assert.deepEqual(await client.multi().incr("count").incr("count").exec(), [1, 2]);

assert.equal(await client.functionLoad(readFileSync(library)), "basics");
assert.equal(await client.fCall("transfer", { keys: ["alice", "bob"], arguments: ["30"] }), 1);
assert.equal(await client.fCallRo("get1", { keys: ["bob"] }), "30");
await assert.rejects(client.fCall("fail", { keys: ["bob"] }));

assert.equal(await client.hSet("user", { name: "Ada", visits: 1 }), 2);
assert.equal(await client.hIncrBy("user", "visits", 2), 3);
assert.deepEqual({ ...(await client.hGetAll("user")) }, { name: "Ada", visits: "3" });
assert.equal(await client.sAdd("tags", ["a", "b", "a"]), 2);
assert.deepEqual((await client.sMembers("tags")).sort(), ["a", "b"]);
const scores = [
  { value: "low", score: 1.5 },
  { value: "high", score: 20 },
];
assert.equal(await client.zAdd("scores", scores), 2);
assert.deepEqual(await client.zRangeWithScores("scores", 0, -1), scores);
assert.equal(await client.rPush("letters", ["a", "b", "c"]), 3);
assert.deepEqual(await client.lRange("letters", 1, -1), ["b", "c"]);
assert.deepEqual(await client.multi().lPop("letters").lLen("letters").execAsPipeline(), ["a", 2]);

assert.equal(await client.blPop("jobs", 0.01), null);
const popped = other.blPop("jobs", 0);
while (!(await client.info("clients")).includes("blocked_clients:1")) {
  await sleep(10);
}
await client.rPush("jobs", "first");
assert.deepEqual(await popped, { key: "jobs", element: "first" });

const heard = [];
await other.subscribe("news", (message) => heard.push(message));
await other.pSubscribe("n*", (message, channel) => heard.push(`${channel}: ${message}`));
assert.equal(await client.publish("news", "hello"), 2);
await other.ping();
assert.deepEqual(heard, ["hello", "news: hello"]);
await other.unsubscribe();

await Promise.all([client.close(), other.close()]);
