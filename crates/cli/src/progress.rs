//! Telling a terminal how long work is getting on. Anything else on standard error is told nothing.

use indicatif::{ProgressBar, ProgressStyle};

/// A bar that counts bytes, and shows from its first change on.
pub fn bytes(label: impl Into<String>, total_bytes: u64) -> ProgressBar {
    let template = "{prefix} {wide_bar} {binary_bytes}/{binary_total_bytes}, {eta} left";
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(total_bytes)
        .with_style(style)
        .with_prefix(label.into())
}

/// "1 key", "2 keys".
pub fn counted(count: u64, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{} {noun}{ending}", indicatif::HumanCount(count))
}
