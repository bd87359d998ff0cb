//! The generated sections of a Markdown page, and their plots. Everything outside their markers is
//! left as it is.

use std::{
    fs,
    ops::Range,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use crate::{EXPERIMENTS, Experiment, Outcome, summary::summarise};

const SUMMARY: &str = "summary";
const NOT_MEASURED: &str = "Not measured.";

/// A page that takes results.
pub struct Page {
    path: PathBuf,
    plots: PathBuf,
}

impl Page {
    /// Fails at once, and not after the measuring, if the page has no place for one of `experiments`.
    /// With `like`, it starts as a copy of that page without results.
    pub fn open(path: &Path, like: Option<&Path>, experiments: &[&Experiment]) -> Result<Self> {
        let page = Self {
            path: path.to_owned(),
            plots: path.with_file_name("plots"),
        };
        let mut text = read(like.unwrap_or(path))?;
        for experiment in experiments {
            section(&text, experiment.name)?;
        }
        if like.is_some() {
            fs::create_dir_all(&page.plots)?;
            for experiment in EXPERIMENTS {
                text = with_section(&text, experiment.name, NOT_MEASURED).unwrap_or(text);
            }
            page.save(text)?;
        }
        Ok(page)
    }

    /// Replaces one experiment's section and plots. `origin` says how and where they were measured.
    pub fn record(&self, name: &str, outcome: &Outcome, origin: &str) -> Result<()> {
        let file = |index: usize| format!("{name}-{}.svg", index + 1);
        let mut images = Vec::new();
        for (index, (title, svg)) in outcome.plots.iter().enumerate() {
            fs::create_dir_all(&self.plots)?;
            fs::write(self.plots.join(file(index)), svg)?;
            images.push(format!("![{title}](plots/{})", file(index)));
        }
        // An earlier run may have drawn more.
        let mut stale = images.len();
        while fs::remove_file(self.plots.join(file(stale))).is_ok() {
            stale += 1;
        }
        let text = format!("{}\n\n{}\n\n{origin}", images.join("\n"), outcome.text);
        self.save(with_section(&read(&self.path)?, name, text.trim_start())?)
    }

    /// The summary is made from the page, so it also covers the experiments of earlier runs.
    fn save(&self, page: String) -> Result<()> {
        let places = EXPERIMENTS.iter().map(|it| section(&page, it.name));
        let mut places: Vec<_> = places.flatten().collect();
        places.sort_by_key(|place| place.start);
        let sections = places.into_iter().map(|place| {
            let heading = page[..place.start].lines().rfind(|it| it.starts_with('#'));
            let heading = heading.unwrap_or_default().trim_start_matches(['#', ' ']);
            (heading, &page[place])
        });
        let page = with_section(&page, SUMMARY, &summarise(sections)).unwrap_or(page);
        // A run that is interrupted must not leave half a page.
        let draft = self.path.with_extension("new");
        (fs::write(&draft, page).and_then(|()| fs::rename(&draft, &self.path)))
            .with_context(|| format!("cannot write {}", self.path.display()))
    }
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// What lies between `<!-- begin NAME -->` and `<!-- end NAME -->`.
fn section(page: &str, name: &str) -> Result<Range<usize>> {
    let [begin, end] = ["begin", "end"].map(|it| format!("<!-- {it} {name} -->"));
    let lacks = |marker| format!("the page lacks {marker}");
    let start = page.find(&begin).with_context(|| lacks(&begin))? + begin.len();
    let length = page[start..].find(&end).with_context(|| lacks(&end))?;
    Ok(start..start + length)
}

fn with_section(page: &str, name: &str, text: &str) -> Result<String> {
    let Range { start, end } = section(page, name)?;
    Ok(format!("{}\n{text}\n{}", &page[..start], &page[end..]))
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
        for name in EXPERIMENTS.iter().map(|it| it.name).chain([SUMMARY]) {
            section(include_str!("../../docs/performance.md"), name).unwrap();
        }
    }

    #[test]
    fn a_result_takes_the_place_of_the_last_and_of_its_plots() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("page.md");
        fs::write(&path, "Prose\n<!-- begin khop --><!-- end khop -->").unwrap();
        let page = Page::open(&path, None, &[]).unwrap();
        for count in [3, 1] {
            let (text, plots) = ("Table".into(), vec![("Title".into(), "SVG".into()); count]);
            page.record("khop", &Outcome { text, plots }, "Here")
                .unwrap();
        }
        assert_eq!(
            read(&path).unwrap(),
            "Prose\n<!-- begin khop -->\n![Title](plots/khop-1.svg)\n\nTable\n\nHere\n<!-- end khop -->"
        );
        assert_eq!(fs::read_dir(&page.plots).unwrap().count(), 1);
    }
}
