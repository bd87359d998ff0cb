"""`hither.start()` and the `hither` command."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest
from support import eventually, info, python, state

import hither

COMMAND = Path(sys.executable).with_name("hither")


def expect_gone(process_id, socket_path):
    eventually(lambda: state(process_id) == "Z", "the server to end")
    assert not Path(socket_path).parent.exists()


@pytest.mark.parametrize("ending", ["close", "collect"])
def test_the_server_goes_with_its_handle(ending):
    store = hither.start(memory=16 << 20, workers=1, steal=False)
    process_id, other = info(store, "process_id"), hither.attach(store.socket_path)
    assert info(store, "maxmemory") == str(16 << 20)
    if ending == "close":
        store.close()
    del store
    expect_gone(process_id, other.socket_path)
    for act in [lambda: other.put("key", b""), lambda: other.command("PING")]:
        with pytest.raises(hither.ServerGoneError):
            act()


@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_the_server_goes_with_its_process_even_if_a_child_lives_on(ending):
    source = """
        import os
        store = hither.start("16MiB")
        if os.fork() == 0:
            os.read(0, 1)
            os._exit(0)
        print(store.socket_path)
        store.wait("exit")
    """
    with python(source) as owner, hither.attach(owner.stdout.readline().strip()) as store:
        process_id = info(store, "process_id")
        if ending == "kill":
            owner.kill()
        else:
            with contextlib.suppress(hither.ServerGoneError):
                store.put("exit", b"")
        expect_gone(process_id, store.socket_path)


def test_the_server_outlives_its_thread_and_a_ctrl_c_to_the_group():
    stores = []
    thread = threading.Thread(target=lambda: stores.append(hither.start("16MiB")))
    thread.start()
    thread.join()
    with stores[0] as store:
        assert os.getpgid(int(info(store, "process_id"))) != os.getpgrp()


def test_other_users_cannot_get_in(store, url):
    assert Path(store.socket_path).parent.stat().st_mode & 0o077 == 0
    with pytest.raises(hither.RefusedError):
        hither.connect("redis://" + url.partition("@")[2])


def test_no_password_is_read_from_a_directory_that_others_can_use(store, tmp_path):
    for suffix in ["", ".password"]:
        (tmp_path / f"link{suffix}").symlink_to(store.socket_path + suffix)
    tmp_path.chmod(0o700)
    assert hither.attach(tmp_path / "link").get("key") is None
    tmp_path.chmod(0o777)
    with pytest.raises(hither.RefusedError):
        hither.attach(tmp_path / "link")


def test_it_needs_nothing_from_its_surroundings(monkeypatch, tmp_path):
    deep = tmp_path / ("d" * 120)
    deep.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(deep))
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("HITHER_CONFIG", "/nowhere")
    with hither.start() as store:
        assert store.command("PING") == "PONG"


def test_what_is_synced_survives_a_kill(tmp_path):
    with hither.start("16MiB", dir=tmp_path / "data") as store:
        store.put_object("key", [1])
        store.sync()
        os.kill(int(info(store, "process_id")), signal.SIGKILL)
    with hither.start("16MiB", dir=tmp_path / "data") as store:
        assert store.get_object("key") == [1]


def test_a_socket_and_a_password_can_be_chosen(tmp_path):
    socket = tmp_path / "a b?.sock"
    with hither.start("16MiB", socket=socket, password="chosen"):
        assert hither.attach(socket, password="chosen").command("PING") == "PONG"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"memory": "lots"}, "lots.*--memory"), ({"wrokers": 1}, "unexpected argument '--wrokers'")],
)
def test_a_failed_start_says_why_and_leaves_nothing(monkeypatch, settings, cause):
    with tempfile.TemporaryDirectory() as directory:
        monkeypatch.setattr(tempfile, "tempdir", directory)
        with pytest.raises(hither.StartError, match=cause):
            hither.start(**settings)
        assert os.listdir(directory) == []


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("command", [[COMMAND], [sys.executable, "-m", "hither"]])
def test_the_command_is_installed(command):
    assert run(*command, "--version").stdout == f"hither {hither.__version__}\n"
    misuse = run(*command, "nonsense")
    assert (misuse.returncode, "Usage: hither <COMMAND>" in misuse.stderr) == (2, True)


def test_the_command_serves_from_a_file_until_ctrl_c(tmp_path):
    socket, config = tmp_path / "s", tmp_path / "hither.toml"
    config.write_text(f'socket = "{socket}"\nmemory = "16mb"\n')
    command = [COMMAND, "serve", "--port", "0", "--config", config]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert b"ready" in server.stdout.readline()
            assert not hither.attach(socket).trusted
        finally:
            server.send_signal(signal.SIGINT)
        assert server.wait() == 0


def test_the_demo_starts_its_own_server(tmp_path):
    graph = tmp_path / "edges"
    graph.write_text("1 2\n2 3\n3 1\n")
    demo = run(COMMAND, "demo", graph)
    assert (demo.returncode, "A function in the server" in demo.stdout) == (0, True), demo.stderr
