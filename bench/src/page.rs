//! The generated sections of a Markdown page. Everything outside their markers is left as it is.

use anyhow::{Context, Result};

/// `page` with `text` between `<!-- begin NAME -->` and `<!-- end NAME -->`.
pub fn with_section(page: &str, name: &str, text: &str) -> Result<String> {
    let (begin, end) = (
        format!("<!-- begin {name} -->"),
        format!("<!-- end {name} -->"),
    );
    let (before, rest) = page
        .split_once(&begin)
        .with_context(|| format!("the page lacks {begin}"))?;
    let (_, after) = rest
        .split_once(&end)
        .with_context(|| format!("the page lacks {end}"))?;
    Ok(format!("{before}{begin}\n{text}\n{end}{after}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_section_changes() {
        let page = |text| format!("a\n<!-- begin x -->\n{text}\n<!-- end x -->\nb\n");
        assert_eq!(with_section(&page("old"), "x", "new").unwrap(), page("new"));
        assert!(with_section(&page("old"), "y", "new").is_err());
    }

    #[test]
    fn the_performance_page_has_a_place_for_every_experiment() {
        for experiment in crate::EXPERIMENTS {
            with_section(
                include_str!("../../docs/performance.md"),
                experiment.name,
                "",
            )
            .unwrap();
        }
    }
}
