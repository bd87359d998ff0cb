"""What a user of redis-py does first, with default settings: PORT LIBRARY."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import redis


def check(got, expected):
    if got != expected:
        sys.exit(f"expected {expected!r}, got {got!r}")


client = redis.Redis(host="127.0.0.1", port=int(sys.argv[1]))
check(client.ping(), True)
check(client.set("alice", 100, ex=600), True)
check(client.mget("alice", "bob"), [b"100", None])
check(client.pipeline().incr("count").incr("count").execute(), [1, 2])
check(sorted(client.scan_iter()), [b"alice", b"count"])
check(client.info()["db0"]["keys"], 2)

check(client.function_load(Path(sys.argv[2]).read_bytes()), b"basics")
check(client.fcall("transfer", 2, "alice", "bob", 30), 1)
check(client.fcall("transfer", 2, "alice", "bob", 71), 0)
check(client.fcall_ro("get1", 1, "bob"), b"30")
try:
    client.fcall("fail", 1, "bob")
except redis.ResponseError:
    check(client.get("bob"), b"30")
else:
    sys.exit("a function that traps gave no error")

check(client.hset("user", mapping={"name": "Ada", "visits": 1}), 2)
check(client.hincrby("user", "visits", 2), 3)
check(client.hgetall("user"), {b"name": b"Ada", b"visits": b"3"})
check(client.sadd("tags", "a", "b", "a"), 2)
check(set(client.smembers("tags")), {b"a", b"b"})
check(client.zadd("scores", {"low": 1.5, "high": 20}), 2)
check(
    [tuple(pair) for pair in client.zrange("scores", 0, -1, withscores=True)],
    [(b"low", 1.5), (b"high", 20.0)],
)
check(client.rpush("letters", "a", "b", "c"), 3)
check(client.lrange("letters", 1, -1), [b"b", b"c"])
check(
    client.pipeline(transaction=False).lpop("letters").llen("letters").execute(),
    [b"a", 2],
)

check(client.blpop("jobs", timeout=0.01), None)
with ThreadPoolExecutor() as threads:
    popped = threads.submit(client.blpop, "jobs")
    while client.info("clients")["blocked_clients"] == 0 and not popped.done():
        time.sleep(0.01)
    client.rpush("jobs", "first")
    check(tuple(popped.result()), (b"jobs", b"first"))

with client.pubsub() as subscriber:
    subscriber.subscribe("news")
    subscriber.psubscribe("n*")
    messages = subscriber.listen()
    check([next(messages)["type"] for _ in range(2)], ["subscribe", "psubscribe"])
    check(client.publish("news", "hello"), 2)
    check([next(messages)["data"] for _ in range(2)], [b"hello", b"hello"])
