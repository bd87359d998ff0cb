"""These tests call the libraries with redis-py. `mod.rs` starts a server for them and loads it."""

import os
import re
from pathlib import Path

import pytest
import redis


@pytest.fixture
def client():
    with redis.Redis.from_url(os.environ["HITHER_TEST_URL"], socket_timeout=300) as client:
        client.flushall()
        yield client


@pytest.fixture
def run_page(client, monkeypatch):
    """Runs the Python of a page of the manual against this server, and returns its variables."""

    def run(name):
        page = (Path(__file__).parents[2] / "docs" / name).read_text()
        monkeypatch.setattr(redis, "Redis", lambda: client)
        variables = {}
        code = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
        exec(code, variables)  # noqa: S102
        return variables

    return run


@pytest.fixture
def refused(client):
    """Checks that a call fails with this text, and changes no key."""

    def contents():
        return {
            key: client.get(key) if client.type(key) == b"string" else client.zrange(key, 0, -1)
            for key in client.scan_iter()
            if client.type(key) in (b"string", b"zset")
        }

    def check(text, *call):
        before = contents()
        with pytest.raises(redis.ResponseError) as error:
            client.fcall(*call)
        assert text in str(error.value)
        assert contents() == before

    return check
