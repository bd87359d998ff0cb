"""What a user of redis-py does first, with default settings: PORT LIBRARY."""

import sys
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
