//! An experiment's results, shown as Markdown that also reads well in a terminal.

use std::fmt;

use comfy_table::presets::ASCII_MARKDOWN;

use crate::Plot;

/// Figures, and the targets that some of them have.
#[derive(Debug)]
pub struct Table {
    caption: String,
    header: Vec<String>,
    /// The rows, in order.
    pub rows: Vec<Row>,
    /// A source, what it reports, and what was measured here.
    papers: Vec<[String; 3]>,
    pub(crate) plots: Vec<Plot>,
}

/// One line of a table.
#[derive(Debug)]
pub struct Row {
    /// What was measured, then its figures.
    pub cells: Vec<String>,
    /// The result that the figures amount to, if it has a target.
    pub check: Option<Check>,
}

/// A result and the range in which it meets its target.
#[derive(Clone, Copy, Debug)]
pub struct Check {
    /// The result.
    pub measured: f64,
    least: Option<f64>,
    most: Option<f64>,
    unit: &'static str,
}

impl Check {
    pub(crate) fn at_least(least: f64, unit: &'static str, measured: f64) -> Self {
        Self {
            measured,
            least: Some(least),
            most: None,
            unit,
        }
    }

    pub(crate) fn at_most(most: f64, unit: &'static str, measured: f64) -> Self {
        Self {
            measured,
            least: None,
            most: Some(most),
            unit,
        }
    }

    /// Whether the target is met. A result that is not a number meets none.
    pub fn is_met(&self) -> bool {
        self.measured.is_finite()
            && self.least.is_none_or(|least| self.measured >= least)
            && self.most.is_none_or(|most| self.measured <= most)
    }

    fn cells(&self) -> [String; 3] {
        let Self {
            measured,
            least,
            most,
            unit,
        } = self;
        let bound = |sign, bound: &Option<f64>| bound.map(|it| format!("{sign} {it}{unit}"));
        let target = bound('≥', least).or(bound('≤', most)).unwrap_or_default();
        let decimals = if *measured < 1000.0 { 2 } else { 0 };
        let verdict = if self.is_met() { "yes" } else { "NO" };
        [
            format!("{measured:.decimals$}{unit}"),
            target,
            verdict.to_owned(),
        ]
    }
}

impl Table {
    pub(crate) fn new(caption: impl Into<String>, header: &[&str]) -> Self {
        let header = header.iter().map(|&it| it.to_owned()).collect();
        Self {
            caption: caption.into(),
            header,
            rows: Vec::new(),
            papers: Vec::new(),
            plots: Vec::new(),
        }
    }

    pub(crate) fn add(
        &mut self,
        what: &str,
        figures: impl IntoIterator<Item = String>,
        check: Option<Check>,
    ) {
        let cells = std::iter::once(what.to_owned()).chain(figures).collect();
        self.rows.push(Row { cells, check });
    }

    /// States a paper's result, and beside it the same quantity as this run measured it.
    pub(crate) fn paper(&mut self, source: &str, theirs: &str, ours: impl Into<String>) {
        (self.papers).push([source.to_owned(), theirs.to_owned(), ours.into()]);
    }

    /// Adds a plot, which the page shows above the table.
    pub(crate) fn plot(&mut self, plot: Plot) {
        self.plots.push(plot);
    }

    /// The results that have targets.
    pub fn checks(&self) -> impl Iterator<Item = Check> {
        self.rows.iter().filter_map(|row| row.check)
    }
}

impl fmt::Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut header = self.header.clone();
        if self.checks().next().is_some() {
            header.extend(["Result", "Target", "Met"].map(String::from));
        }
        let mut table = comfy_table::Table::new();
        table.load_preset(ASCII_MARKDOWN).set_header(header);
        for Row { cells, check } in &self.rows {
            table.add_row(
                cells
                    .iter()
                    .cloned()
                    .chain(check.iter().flat_map(Check::cells)),
            );
        }
        write!(formatter, "{}\n\n{table}", self.caption)?;
        for (index, [source, theirs, ours]) in self.papers.iter().enumerate() {
            let gap = if index == 0 { "\n" } else { "" };
            let [theirs, ours] = [theirs, ours].map(|it| it.trim_end_matches('.'));
            write!(
                formatter,
                "{gap}\n- **{source}:** {theirs}. **Here:** {ours}."
            )?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_is_met_only_on_its_own_side() {
        assert_eq!(
            Check::at_least(2.0, "x", 2.0).cells(),
            ["2.00x", "≥ 2x", "yes"]
        );
        assert_eq!(
            Check::at_least(2.0, "x", 1.9).cells(),
            ["1.90x", "≥ 2x", "NO"]
        );
        assert_eq!(
            Check::at_most(1.5, " ms", 1.6).cells(),
            ["1.60 ms", "≤ 1.5 ms", "NO"]
        );
        assert!(!Check::at_least(2.0, "x", f64::INFINITY).is_met());
    }
}
