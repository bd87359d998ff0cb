//! The format of `.cases` files: commands and their replies, as in a session of valkey-cli.

use std::{fs, path::Path, time::Duration};

use anyhow::{Context, Result, bail, ensure};

use crate::function::text;

const WILDCARD: &str = "...";

/// Steps that run in order, on an empty store.
pub struct Case {
    pub name: String,
    pub steps: Vec<Step>,
}

pub enum Step {
    Request(Request),
    Wait(Duration),
}

pub struct Request {
    pub line_number: usize,
    pub text: String,
    pub words: Vec<Vec<u8>>,
    /// Lines without their indentation. With none, any reply will do that is not an error.
    pub expected: Vec<String>,
}

impl Request {
    pub fn accepts(&self, shown: &str) -> bool {
        if self.expected.is_empty() {
            return !shown.starts_with("(error) ");
        }
        let lines = shown.lines().map(str::trim).filter(|line| !line.is_empty());
        matches(
            &self.expected.join("\n"),
            &lines.collect::<Vec<_>>().join("\n"),
        )
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    let mut parts = pattern.split(WILDCARD).collect::<Vec<_>>().into_iter();
    let Some(mut rest) = parts.next().and_then(|first| text.strip_prefix(first)) else {
        return false;
    };
    let Some(last) = parts.next_back() else {
        return rest.is_empty();
    };
    for part in parts {
        match rest.split_once(part) {
            Some((_, after)) => rest = after,
            None => return false,
        }
    }
    rest.ends_with(last)
}

pub fn read(path: &Path) -> Result<Vec<Case>> {
    let shown = path.display();
    let bytes = fs::read(path).with_context(|| format!("cannot read {shown}"))?;
    let text = text::decode(bytes, path)?.replace("\r\n", "\n");
    let mut cases = Vec::new();
    for (line_number, line) in (1..).zip(text.split(['\r', '\n'])) {
        add_line(&mut cases, line_number, line.trim())
            .with_context(|| format!("{shown}:{line_number}"))?;
    }
    ensure!(
        !cases.is_empty(),
        "{shown} has no case: start one with `=== NAME`"
    );
    let is_idle = |case: &&Case| {
        !case
            .steps
            .iter()
            .any(|step| matches!(step, Step::Request(_)))
    };
    match cases.iter().find(is_idle) {
        Some(case) => bail!(
            "{shown}: the case '{}' has no command: start one with `>`",
            case.name
        ),
        None => Ok(cases),
    }
}

fn add_line(cases: &mut Vec<Case>, line_number: usize, line: &str) -> Result<()> {
    if line.is_empty() || line.starts_with('#') {
        return Ok(());
    }
    if line.starts_with("===") {
        let name = line.trim_matches('=').trim().to_owned();
        ensure!(!name.is_empty(), "a case needs a name after `===`");
        cases.push(Case {
            name,
            steps: Vec::new(),
        });
        return Ok(());
    }
    let steps = &mut cases
        .last_mut()
        .context("expected a case, which starts with `=== NAME`")?
        .steps;
    if let Some(text) = after_prompt(line) {
        let words = hither_resp::split_inline(text.as_bytes())
            .context("the command's quotes are unbalanced")?;
        ensure!(!words.is_empty(), "expected a command after `>`");
        let (text, expected) = (text.to_owned(), Vec::new());
        steps.push(Step::Request(Request {
            line_number,
            text,
            words,
            expected,
        }));
    } else if let Some(rest) = line.strip_prefix("(wait") {
        let time_ms = rest
            .strip_suffix("ms)")
            .and_then(|it| it.trim().parse::<u32>().ok());
        let time_ms = time_ms.context("expected whole milliseconds, as in `(wait 50 ms)`")?;
        steps.push(Step::Wait(Duration::from_millis(time_ms.into())));
    } else if let Some(Step::Request(request)) = steps.last_mut() {
        request.expected.push(line.to_owned());
    } else {
        bail!("expected a command, which starts with `>`");
    }
    Ok(())
}

/// What follows `>`, or a prompt such as `127.0.0.1:6379[2](TX)>`.
fn after_prompt(line: &str) -> Option<&str> {
    let (prompt, command) = line.split_once('>')?;
    let is_address = prompt.contains(':') && !prompt.contains([' ', '"']);
    (prompt.is_empty() || is_address).then_some(command.trim_start())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_stands_for_any_text_and_nothing_else_does() {
        for (pattern, text) in [
            ("a", "a"),
            ("a...", "a"),
            ("a...c...e", "ab\ncde"),
            ("...", ""),
            ("...a", "aa"),
        ] {
            assert!(matches(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in [
            ("a", "ab"),
            ("a...a", "a"),
            ("a...b...b", "ab"),
            ("...a", "ab"),
            ("a..", "abc"),
        ] {
            assert!(!matches(pattern, text), "{pattern} {text}");
        }
    }

    #[test]
    fn only_a_prompt_starts_a_command() {
        assert_eq!(after_prompt(">GET a>b"), Some("GET a>b"));
        assert_eq!(after_prompt("127.0.0.1:6379[2]> GET a"), Some("GET a"));
        for reply in [
            "\"a:b>c\"",
            "1# \"a:\" => (nil)",
            "(error) ERR a:1> b",
            "a>b",
        ] {
            assert_eq!(after_prompt(reply), None);
        }
    }
}
