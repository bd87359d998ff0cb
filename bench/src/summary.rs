//! All targets at a glance, read back from the tables that hold them.

use std::fmt::Write;

/// A row that has a target.
#[derive(Debug)]
pub struct Verdict {
    /// Whether the target is met.
    pub is_met: bool,
    /// The row's name, its result and its target.
    line: String,
}

/// The verdicts in the text of a [`Table`](crate::Table).
pub fn verdicts(text: &str) -> Vec<Verdict> {
    let verdict = |line: &str| {
        let cells: Vec<_> = line.split('|').map(str::trim).collect();
        match cells[..] {
            ["", what, .., result, target, met @ ("yes" | "NO"), ""] => Some(Verdict {
                is_met: met == "yes",
                line: format!("{what}: {result} ({target})"),
            }),
            _ => None,
        }
    };
    text.lines().filter_map(verdict).collect()
}

/// A table with a row for each section that has targets, given each one's heading and text.
pub fn summarise<'a>(sections: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let (mut rows, mut all_met, mut all) = (String::new(), 0, 0);
    let mut unmeasured = Vec::new();
    for (heading, text) in sections {
        let (verdicts, link) = (verdicts(text), format!("[{heading}](#{})", anchor(heading)));
        if !verdicts.is_empty() {
            let missed = verdicts.iter().filter(|it| !it.is_met);
            let missed: Vec<_> = missed.map(|it| it.line.as_str()).collect();
            let (met, count) = (verdicts.len() - missed.len(), verdicts.len());
            let _ = write!(
                rows,
                "\n| {link} | {met} of {count} | {} |",
                missed.join("<br>")
            );
            (all_met, all) = (all_met + met, all + count);
        } else if !text.contains("|--") {
            unmeasured.push(link);
        }
    }
    let mut summary = format!(
        "{all_met} of {all} targets are met.\n\n| Experiment | Met | Missed: result (target) |\n|---|---|---|{rows}"
    );
    if !unmeasured.is_empty() {
        let _ = write!(summary, "\n\nNot measured: {}.", unmeasured.join(", "));
    }
    summary
}

/// The name by which a link reaches a heading on GitHub.
fn anchor(heading: &str) -> String {
    let is_kept = |it: &char| it.is_alphanumeric() || " -_".contains(*it);
    let kept: String = heading.chars().filter(is_kept).collect();
    kept.to_lowercase().replace(' ', "-")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Check, Table};

    #[test]
    fn the_summary_counts_every_target_and_names_each_miss() {
        let mut table = Table::new("Caption", &["", "Hither"]);
        table.add("Plain", ["yes".to_owned()], None);
        let untargeted = table.to_string();
        table.add(
            "Fast",
            ["1".to_owned()],
            Some(Check::at_least(2.0, "x", 3.0)),
        );
        table.add(
            "Slow",
            ["2".to_owned()],
            Some(Check::at_least(2.0, "x", 1.0)),
        );
        table.paper("Splinter", "yes", "NO");
        let text = table.to_string();
        let sections = [
            ("`GET`, k-hop", &*text),
            ("Other", &untargeted),
            ("New", "\n"),
        ];
        assert_eq!(
            summarise(sections.into_iter()),
            "1 of 2 targets are met.\n\n| Experiment | Met | Missed: result (target) |\n|---|---|---|\n\
             | [`GET`, k-hop](#get-k-hop) | 1 of 2 | Slow: 1.00x (≥ 2x) |\n\nNot measured: [New](#new)."
        );
    }
}
