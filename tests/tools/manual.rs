//! The manual's examples for the shell, taken from its pages and run against a real server.

use std::{env, fs, path::Path, process::Command};

use hither_launch::{python_program, valkey_program};
use tempfile::TempDir;

use super::succeed;
use crate::support::{BINARY, Launch, Server};

/// Commands whose work [`Reader::new`] has done, or that no later command needs.
const SKIPPED: [&str; 3] = ["make build", "target/release/hither serve", "pip install"];

fn read(path: &str) -> String {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    fs::read_to_string(checkout.join(path)).unwrap()
}

/// The first block in `language` of the first section whose heading starts with `heading`.
fn block(page: &str, heading: &str, language: &str) -> String {
    let text = read(page);
    let block = (text.split("\n## ").find(|it| it.starts_with(heading)))
        .and_then(|section| section.split(&format!("\n```{language}\n")).nth(1))
        .and_then(|rest| rest.split_once("```"));
    let (code, _) = block.unwrap_or_else(|| panic!("{page} has no {language} under {heading:?}"));
    code.to_owned()
}

/// What somebody who follows the manual has: a server, and a directory with the built libraries.
struct Reader {
    server: Server,
    directory: TempDir,
}

impl Reader {
    fn new(server: Server) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let libraries = directory.path().join("target/libraries");
        fs::create_dir_all(&libraries).unwrap();
        for (name, library) in hither_libraries::ALL {
            fs::write(libraries.join(format!("{name}.wasm")), library).unwrap();
        }
        Self { server, directory }
    }

    /// What a script prints. `valkey-cli` shows replies as on a terminal, and also gets `flags`.
    fn shell(&self, script: &str, flags: &str) -> String {
        let port = self.server.address().port();
        let script = format!(
            r#"hither() {{ "$HITHER" "$@"; }}
               valkey-cli() {{ "$VALKEY_CLI" -p {port} --no-raw {flags} "$@"; }}
               {script}"#
        );
        succeed(
            Command::new("bash")
                .args(["-e", "-o", "pipefail", "-c", &script])
                .current_dir(&self.directory)
                .env_clear()
                .envs(env::var_os("PATH").map(|path| ("PATH", path)))
                .env("HITHER", BINARY)
                .env("HITHER_URL", format!("redis://127.0.0.1:{port}"))
                .env("VALKEY_CLI", valkey_program("valkey-cli").unwrap()),
        )
    }

    /// Checks a `console` block, in which `$` is the shell's prompt and `>` that of the `valkey-cli`
    /// before it. Only `hither` may print something where the page shows nothing.
    fn replay(&self, page: &str, heading: &str) {
        let transcript = block(page, heading, "console");
        let is_prompt = |line: &str| line.starts_with("$ ") || line.starts_with("> ");
        let lines: Vec<_> = transcript.lines().collect();
        let (mut program, mut ran) = ("", 0);
        for step in lines.chunk_by(|_, next| !is_prompt(next)) {
            let shown = step[1..].join("\n");
            let script = match step[0].split_at(2) {
                ("> ", input) => format!("{program} <<'END'\n{input}\nEND"),
                ("$ ", command) if SKIPPED.iter().any(|it| command.starts_with(it)) => continue,
                ("$ ", command) => {
                    program = command;
                    command.to_owned()
                }
                _ => panic!("{page}: no prompt in {step:?}"),
            };
            let printed = self.shell(&script, "");
            if !(shown.is_empty() && script.starts_with("hither ")) {
                assert_eq!(printed.trim_end(), shown, "{page}: {}", step[0]);
            }
            ran += 1;
        }
        assert!(ran > 0, "{page} has no transcript under {heading:?}");
    }
}

#[test]
fn the_transcripts_show_the_real_replies() {
    for name in ["auth", "graph", "inference", "tao"] {
        Reader::new(Server::hither(&[])).replay(&format!("docs/{name}.md"), "#");
    }
    Reader::new(Server::hither(&[])).replay("README.md", "#");
}

#[test]
fn the_rate_limiter_is_deployed_and_called_as_shown() {
    let (page, heading) = ("docs/functions.md", "From Lua");
    let reader = Reader::new(Server::hither(&[]));
    let source = block(page, heading, "js");
    fs::write(reader.directory.path().join("limiter.js"), &source).unwrap();
    // The first load compiles the engine, which on a busy machine outlasts a client's patience.
    let mut patient = reader.server.options().timeout(None).connect().unwrap();
    patient.function_load(source).unwrap();
    patient.command(("FUNCTION", "FLUSH")).unwrap();

    reader.replay(page, heading);
    let here = format!("Redis(port={})", reader.server.address().port());
    let code = block(page, heading, "python");
    assert!(code.contains("Redis()"), "{code}");
    succeed(
        Command::new(python_program().unwrap())
            .args(["-c", &code.replace("Redis()", &here)])
            .current_dir(&reader.directory),
    );
}

#[test]
fn the_operators_commands_succeed() {
    let reader = Reader::new(Server::start(Launch::hither(BINARY).password("secret")));
    // The first makes the tenant that the others use.
    for (page, heading) in [
        ("docs/tenants.md", "#"),
        ("docs/durability.md", "Backups"),
        ("docs/operations.md", "Backups"),
        ("docs/server.md", "Changing settings"),
    ] {
        let script = block(page, heading, "sh");
        assert!(script.contains("hither "), "{page}: {script}");
        reader.shell(&format!("export HITHER_PASSWORD=secret\n{script}"), "-e");
    }
}

#[test]
fn the_pages_for_c_and_assemblyscript_show_a_new_project() {
    let template = |path| read(&format!("guest/templates/{path}")).replace("my_library", "limiter");
    assert_eq!(block("docs/c.md", "#", "c"), template("c/library.c"));
    let shown = block("docs/assemblyscript.md", "#", "ts");
    assert_eq!(shown, template("assemblyscript/assembly/index.ts"));
}
