//! `hither fn`, from a new project to a deployed library, outside the checkout.

mod cases;
mod deploying;
mod projects;

use std::{fs, path::Path, process::Output};

use super::fixtures::*;
use crate::support::*;

/// Runs `hither fn` in a directory.
fn run(directory: &Path, words: &[&str]) -> Output {
    function_tool(directory).args(words).output().unwrap()
}

/// Asserts that a command failed in the ordinary way, and said this.
#[track_caller]
fn assert_refused(output: Output, cause: &str) {
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(1) && said.contains(cause),
        "{cause}: {output:?}"
    );
}

fn replace_in(file: &Path, old: &str, new: &str) {
    let text = fs::read_to_string(file).unwrap();
    assert!(text.contains(old), "{text}");
    fs::write(file, text.replace(old, new)).unwrap();
}
