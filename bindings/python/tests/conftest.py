import pytest

import hither

LIBRARY = """#!js name=tests
export function add(keys, args) {
  const sum = Number(db.getString(keys[0]) ?? 0) + Number(args[0]);
  db.put(keys[0], String(sum));
  return sum;
}
export function shapes() {
  return [1, 1.5, "text", null, true, { name: [2] }];
}
shapes.readOnly = true;
export function fail(keys) {
  db.put(keys[0], "written");
  throw new Error("on purpose");
}
"""


@pytest.fixture(scope="session")
def _server():
    with hither.start(memory="1GiB") as store:
        yield store


@pytest.fixture
def store(_server):
    """A trusted handle on an empty keyspace."""
    _server.command("FLUSHALL")
    with hither.attach(_server.socket_path, trusted=True) as store:
        yield store


@pytest.fixture
def untrusted(store):
    with hither.attach(store.socket_path) as handle:
        yield handle


@pytest.fixture(params=["store", "untrusted"])
def handle(request):
    """Each kind of handle in turn."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def url(_server, store):
    return _server.url


@pytest.fixture(scope="session")
def library(_server):
    return _server.function_load(LIBRARY)
