//! Servers with a metrics port, and ways to read what they say.

use std::{collections::BTreeMap, path::PathBuf};

pub use hither_launch::{Http, HttpAnswer};

pub use crate::server::fixtures::*;

pub const COMMANDS: &str = "/api/commands";

/// A server with a password and a metrics port, and the operator's client of that port.
pub fn serving(flags: &[&str]) -> (Server, Http) {
    let server = Server::with_password(&[&["--metrics-port", "0"], flags].concat());
    let http = server.http().unwrap();
    (server, http)
}

/// The same client, as the console's page.
pub fn page(http: &Http) -> Http {
    http.with("x-hither-console", "1")
}

#[track_caller]
pub fn status(http: &Http, path: &str) -> u16 {
    http.get(path).unwrap().status
}

#[track_caller]
pub fn body(http: &Http, path: &str) -> String {
    let answer = http.get(path).unwrap();
    assert_eq!(answer.status, 200, "{answer:?}");
    answer.body
}

/// Each sample of `/metrics`, by its name and labels.
#[track_caller]
pub fn scrape(http: &Http) -> BTreeMap<String, f64> {
    let (text, mut samples) = (body(http, "/metrics"), BTreeMap::new());
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        let (series, value) = line.rsplit_once(' ').unwrap();
        let earlier = samples.insert(series.to_owned(), value.parse().unwrap());
        assert_eq!(earlier, None, "{series} comes twice");
    }
    samples
}

/// A path in the directory that `scripts/setup monitoring` fills.
pub fn installed(directory: &str, name: &str) -> PathBuf {
    let path = hither_launch::installed_directory(directory)
        .unwrap()
        .join(name);
    assert!(
        path.exists(),
        "{name} is missing; run scripts/setup monitoring"
    );
    path
}

/// A library whose functions are named `prefix` and a number, and fail for want of a reply.
pub fn library(prefix: &str, functions: usize) -> Vec<u8> {
    let each = |line: &dyn Fn(usize) -> String| String::from_iter((0..functions).map(line));
    let manifest = each(&|it| format!("\\nfunction {prefix}{it} no-writes"));
    let exports = each(&|it| format!("(export \"fn_{prefix}{it}\" (func 0))"));
    let text = format!(
        r#"(module (@custom "hither" "abi 1\nlibrary many{manifest}") (memory 1) (func (param i32 i32)) {exports})"#
    );
    wat::parse_str(text).unwrap()
}

/// Has the tenant, whose `CPU-LIMIT` is short, run one call until it is stopped.
pub fn spin(client: &mut Client, arguments: &str) {
    client
        .command(("FUNCTION", "LOAD", "REPLACE", spinner(0)))
        .unwrap();
    run(client, "SLOWLOG RESET");
    run(client, "LATENCY RESET");
    refused(client, &format!("FCALL spin {arguments}"));
}
