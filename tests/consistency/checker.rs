//! Porcupine, through the Go program in `checker/`, which `scripts/setup checker` builds.

use std::{
    collections::BTreeMap,
    io::Write,
    path::Path,
    process::{Command, Stdio},
};

use serde_json::json;

/// Keys with their values. An empty value stands for a key that does not exist.
pub type Values = BTreeMap<String, String>;

pub struct Transaction {
    pub client: usize,
    pub start_ns: u64,
    /// `None` if the outcome is unknown.
    pub end_ns: Option<u64>,
    pub reads: Values,
    pub writes: Values,
}

/// Whether the history is strictly serializable. If not, it is drawn in the web page `drawing`.
pub fn is_strictly_serializable(history: &[Transaction], drawing: Option<&Path>) -> bool {
    let history: serde_json::Value = (history.iter())
        .map(|it| json!({ "client": it.client, "start_ns": it.start_ns, "end_ns": it.end_ns, "reads": it.reads, "writes": it.writes }))
        .collect();
    let mut command = Command::new(hither_launch::program("checker", "checker").unwrap());
    command
        .args(drawing)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut checker = command.spawn().unwrap();
    let input = history.to_string();
    checker
        .stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .unwrap();
    match checker.wait_with_output().unwrap() {
        output if output.stdout == b"Ok\n" => true,
        output if output.stdout == b"Illegal\n" => false,
        output => panic!("the checker gave no verdict: {output:?}"),
    }
}

/// Lines of `START END READS WRITES`, where `-` is an unknown end or no keys.
fn history(text: &str) -> Vec<Transaction> {
    let values = |list: &str| {
        let pairs = list.split(',').filter_map(|pair| pair.split_once('='));
        pairs
            .map(|(key, value)| (key.into(), value.into()))
            .collect()
    };
    let transaction = |(client, line): (usize, &str)| {
        let words: Vec<_> = line.split_whitespace().collect();
        Transaction {
            client,
            start_ns: words[0].parse().unwrap(),
            end_ns: words[1].parse().ok(),
            reads: values(words[2]),
            writes: values(words[3]),
        }
    };
    text.split(';').enumerate().map(transaction).collect()
}

#[test]
fn the_checker_knows_the_usual_anomalies() {
    for (what, text, is_legal) in [
        ("a read during a write", "1 4 - a=1; 2 3 a= -", true),
        ("a stale read", "1 2 - a=1; 3 4 a= -", false),
        ("a lost update", "1 4 a= a=1; 2 3 a= a=2", false),
        ("write skew", "1 4 a=,b= a=1; 2 3 a=,b= b=1", false),
        ("half of a commit", "1 4 - a=1,b=1; 2 3 a=1,b= -", false),
        ("a deleted key", "1 2 - a=1; 3 4 a=1 a=; 5 6 a= -", true),
        ("a late write", "1 - - a=1; 2 3 a= -; 4 5 a=1 -", true),
        ("a write that never came", "1 - - a=1; 2 3 a= -", true),
        (
            "a repeated write",
            "1 - - a=1; 2 3 a=1 a=2; 4 5 a=1 -",
            false,
        ),
    ] {
        assert_eq!(
            is_strictly_serializable(&history(text), None),
            is_legal,
            "{what}"
        );
    }
}
