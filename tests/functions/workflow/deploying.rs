//! `hither fn deploy`, `list`, `call`, `logs` and `delete`, against a running server.

use std::process::{Child, Stdio};

use super::*;

const SOURCE: &str = r#"#include "hither.h"
HITHER_LIBRARY(notes);
HITHER_READ_ONLY_FUNCTION(version) { hither_reply_integer(1); }
HITHER_FUNCTION(note) {
  hither_log(HITHER_LOG_INFO, hither_argument(0));
  hither_put(hither_key(0), hither_argument(0));
  hither_reply_bytes(hither_argument(0));
}
"#;

/// A project, and a server whose tenant `a` the commands log in as.
struct Desk {
    directory: tempfile::TempDir,
    server: Server,
    client: Client,
}

/// A command that runs until it is dropped.
struct Running {
    child: Child,
    output: tempfile::NamedTempFile,
}

impl Desk {
    fn new() -> Self {
        let (directory, server) = (tempfile::tempdir().unwrap(), Server::with_password(&[]));
        fs::write(directory.path().join("library.c"), SOURCE).unwrap();
        let client = tenant(&server, "a", "");
        Self {
            directory,
            server,
            client,
        }
    }

    fn command(&self, words: &[&str]) -> std::process::Command {
        let mut command = function_tool(self.directory.path());
        command.args(words).arg(format!(
            "--url=redis://a:{SECRET}@{}",
            self.server.address()
        ));
        command
    }

    fn run(&self, words: &[&str]) -> Output {
        self.command(words).output().unwrap()
    }

    fn start(&self, words: &[&str]) -> Running {
        let output = tempfile::NamedTempFile::new().unwrap();
        let file = || output.as_file().try_clone().unwrap();
        let child = self
            .command(words)
            .stdin(Stdio::null())
            .stdout(file())
            .stderr(file())
            .spawn()
            .unwrap();
        Running { child, output }
    }

    fn edit(&self, old: &str, new: &str) {
        replace_in(&self.directory.path().join("library.c"), old, new);
    }
}

impl Running {
    /// Waits until it has said `text` so many times, and returns all that it has said.
    fn hear(&self, text: &str, times: usize) -> String {
        let said = || fs::read_to_string(&self.output).unwrap();
        eventually(text, || said().matches(text).count() >= times);
        said()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

#[test]
fn a_library_is_deployed_listed_called_and_deleted() {
    let mut desk = Desk::new();
    let deployed = succeeds(desk.run(&["deploy"]));
    assert!(
        deployed.starts_with("Deployed notes (") && deployed.ends_with(" with note, version\n")
    );
    assert_eq!(
        succeeds(desk.run(&["call", "note", "-k", "k", "-5"])),
        "\"-5\"\n"
    );
    assert_eq!(desk.client.get("k").unwrap(), Some(b"-5".to_vec()));
    let output = desk.run(&["call", "note", "é\n", "--key", "k", "--raw", "--logs"]);
    assert!(String::from_utf8_lossy(&output.stderr).ends_with("Z info    notes.note: é\\n\n"));
    assert_eq!(
        (
            output.stderr.split(|&it| it == b'\n').count(),
            succeeds(output)
        ),
        (2, "é\n".into())
    );
    assert_refused(desk.run(&["call", "note", "a"]), "ERR missing key 1");
    assert_refused(desk.run(&["call", "note", "--read-only"]), "write flag");

    let listed: serde_json::Value =
        serde_json::from_str(&succeeds(desk.run(&["list", "--json"]))).unwrap();
    let fields =
        ["function", "read_only", "calls", "errors"].map(|name| listed[0][name].to_string());
    assert_eq!(fields, ["\"note\"", "false", "3", "1"]);
    assert!(succeeds(desk.run(&["list"])).contains("notes    WASM    version   read-only "));
    assert_eq!(succeeds(desk.run(&["list", "other*"])), "");

    desk.edit("hither_reply_integer(1);", "broken");
    assert_refused(desk.run(&["deploy"]), "library.c:3:");
    assert_eq!(succeeds(desk.run(&["call", "version"])), "(integer) 1\n");
    succeeds(desk.run(&["delete", "notes"]));
    assert_refused(desk.run(&["delete", "notes"]), "Library not found");
    assert_refused(desk.run(&["call", "version"]), "Function not found");
}

#[test]
fn watching_deploys_each_change_and_outlasts_a_mistake() {
    let mut desk = Desk::new();
    let watcher = desk.start(&["deploy", "--watch"]);
    watcher.hear("Deployed notes", 1);
    desk.edit("integer(1);", "integer(2)");
    watcher.hear("error: the C did not build", 1);
    assert_eq!(integer(desk.client.fcall("version", (), ())), 1);
    desk.edit("integer(2)", "integer(3);");
    watcher.hear("Deployed notes", 2);
    assert_eq!(integer(desk.client.fcall("version", (), ())), 3);
}

#[test]
fn logs_are_shown_chosen_and_followed() {
    let mut desk = Desk::new();
    succeeds(desk.run(&["deploy"]));
    for text in ["first", "second"] {
        desk.client.fcall("note", "k", text).unwrap();
    }
    assert_eq!(succeeds(desk.run(&["logs", "notes"])).lines().count(), 2);
    assert_eq!(succeeds(desk.run(&["logs", "version"])), "");
    let last: serde_json::Value =
        serde_json::from_str(&succeeds(desk.run(&["logs", "-n", "1", "--json"]))).unwrap();
    assert_eq!(
        (&last["id"], &last["message"]),
        (&2.into(), &"second".into())
    );

    let follower = desk.start(&["logs", "--follow", "NOTE"]);
    follower.hear("second", 1);
    desk.client.fcall("note", "k", "third").unwrap();
    assert_eq!(follower.hear("third", 1).lines().count(), 3);

    // Every line of a flood is either shown or counted.
    let flood = (0..5000).map(|_| ("FCALL", "note", 1, "k", "flood"));
    desk.client.pipeline(&flood.collect()).unwrap();
    eventually("the flood is accounted for", || {
        let said = follower.hear("flood", 1);
        let dropped = said.lines().filter_map(|it| {
            it.strip_prefix('(')?
                .split(' ')
                .next()?
                .parse::<usize>()
                .ok()
        });
        said.matches("flood").count() + dropped.sum::<usize>() == 5000
    });
}
