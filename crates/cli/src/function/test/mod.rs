//! `hither fn test`: runs cases against a library, on a server that lasts only as long as they do.

mod cases;

use std::{
    hash::{BuildHasher, RandomState},
    path::{Path, PathBuf},
    thread,
};

use anyhow::{Context, Result, ensure};
use hither_client::{Client, Error, Value};
use hither_launch::Server;
use serde_json::json;

use self::cases::{Case, Request, Step};
use super::{
    language::{self, Library},
    logs::{Entry, Reader},
    project::{Project, files_in, within},
    show::show,
};
use crate::output::Output;

const EXTENSION: &str = "cases";

/// Builds a library and runs its tests/*.cases against a private store
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hither fn test\n  hither fn test counter.js --cases counter.cases --only expires --logs"
)]
pub struct Arguments {
    /// The project's directory, or one .js, .ts, .c or .wasm file
    #[arg(default_value = ".")]
    path: PathBuf,
    /// Run this file of cases instead; may be given more than once
    #[arg(long, value_name = "FILE")]
    cases: Vec<PathBuf>,
    /// Run only the cases whose names contain this
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// The CPU time that one call may use [default: as for any tenant]
    #[arg(long, value_name = "MS")]
    cpu_limit: Option<u64>,
    /// Show what was logged in every case, and not only in those that fail
    #[arg(long)]
    logs: bool,
    #[command(flatten)]
    output: Output,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let project = Project::find(&arguments.path)?;
    let cases = choose_cases(arguments, &project)?;
    let mut stage = Stage::start(language::build(&project)?, arguments.cpu_limit)?;
    let (output, mut failed, mut results) = (arguments.output, 0, Vec::new());
    for (file, case) in &cases {
        let (failure, logged) = stage.run(file, case)?;
        let verdict = if failure.is_some() { "FAILED" } else { "ok" };
        output.text(format!("{verdict:6} {}", case.name))?;
        results.push(json!({
            "name": case.name, "file": file.display().to_string(), "failure": failure,
            "logs": Vec::from_iter(logged.iter().map(Entry::to_json)),
        }));
        let logged = logged
            .iter()
            .filter(|_| failure.is_some() || arguments.logs);
        for detail in failure.iter().cloned().chain(logged.map(Entry::show)) {
            output.text(indent(&detail))?;
        }
        failed += usize::from(failure.is_some());
    }
    let passed = cases.len() - failed;
    let data = json!({"passed": passed, "failed": failed, "cases": results});
    output.result(format!("\n{passed} passed, {failed} failed"), data)?;
    ensure!(failed == 0, "not every case passed");
    Ok(())
}

fn choose_cases(arguments: &Arguments, project: &Project) -> Result<Vec<(PathBuf, Case)>> {
    let mut files = arguments.cases.clone();
    if files.is_empty() {
        let beside = project.sources[0].with_extension(EXTENSION);
        let directory = within(&project.directory, "tests");
        files = match project.is_lone_file && beside.is_file() {
            true => vec![beside],
            false => files_in(&directory, EXTENSION),
        };
        let shown = directory.display();
        ensure!(
            !files.is_empty(),
            "there is no {shown}/*.{EXTENSION}; write one, or name a file with --cases"
        );
    }
    let mut chosen = Vec::new();
    for file in files {
        let cases = cases::read(&file)?.into_iter();
        let wanted =
            cases.filter(|case| arguments.only.iter().all(|part| case.name.contains(part)));
        chosen.extend(wanted.map(|case| (file.clone(), case)));
    }
    ensure!(!chosen.is_empty(), "no case has that in its name");
    Ok(chosen)
}

fn indent(text: &str) -> String {
    format!("    {}", text.replace('\n', "\n    "))
}

/// The private server. Each case is a tenant of its own, and so starts with no keys, globals or log.
struct Stage {
    server: Server,
    operator: Client,
    library: Library,
    cpu_limit_ms: Option<u64>,
}

impl Stage {
    fn start(library: Library, cpu_limit_ms: Option<u64>) -> Result<Self> {
        let [high, low] = [0, 1].map(|part| RandomState::new().hash_one(part));
        let launch = crate::Invocation::current()
            .launch()?
            .args(["--workers", "1", "--engine-cache"])
            .args([hither_libraries::cache().join("engine")])
            .password(format!("{high:016x}{low:016x}"));
        let server = launch.start().context("cannot start a private server")?;
        let mut operator = server.options().timeout(None).connect()?;
        if let Some(limit_ms) = cpu_limit_ms {
            operator.command(("TENANT", "SET", "default", "CPU-LIMIT", limit_ms))?;
        }
        // The operator's copy keeps the compiled code for all the cases.
        operator
            .function_load(&library.payload)
            .context("the library did not load")?;
        Ok(Self {
            server,
            operator,
            library,
            cpu_limit_ms,
        })
    }

    /// Returns the first step that went wrong, and what the case logged.
    fn run(&mut self, file: &Path, case: &Case) -> Result<(Option<String>, Vec<Entry>)> {
        let limit = self.cpu_limit_ms.map(|limit_ms| ("CPU-LIMIT", limit_ms));
        let password = self.operator.command(("TENANT", "CREATE", "case", limit))?;
        let login = self
            .server
            .options()
            .user("case")
            .password(password.as_str().unwrap_or_default());
        let mut client = login.connect()?;
        client.function_load(&self.library.payload)?;
        let failure = case.steps.iter().find_map(|step| match step {
            Step::Request(request) => check(&mut client, request, file),
            Step::Wait(time) => {
                thread::sleep(*time);
                None
            }
        });
        // The case may have left its own connection closed, or inside MULTI.
        let logged = Reader::default().read(&mut login.connect()?)?;
        self.operator.command(("TENANT", "DROP", "case"))?;
        Ok((failure, logged))
    }
}

fn check(client: &mut Client, request: &Request, file: &Path) -> Option<String> {
    let (shown, is_answered) = match client.command(&request.words) {
        Ok(reply) => (show(&reply), true),
        Err(Error::Server(error)) => (show(&Value::Error(error.to_string())), true),
        Err(error) => (error.to_string(), false),
    };
    if is_answered && request.accepts(&shown) {
        return None;
    }
    let expected = match request.expected.is_empty() {
        true => "anything but an error".to_owned(),
        false => request.expected.join("\n"),
    };
    let place = format!(
        "{}:{}: {}",
        file.display(),
        request.line_number,
        request.text
    );
    Some(format!(
        "{place}\nexpected:\n{}\ngot:\n{}",
        indent(&expected),
        indent(&shown)
    ))
}
