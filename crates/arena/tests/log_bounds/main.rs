//! No step can overflow the undo log or the log of publications. The count is made from the source
//! of every crate that uses this one, so it cannot fall behind. `--nocapture` prints it.

mod cost;
mod counter;
mod source;

use std::{fs, path::Path};

use crate::{
    cost::Entries,
    counter::{Repeat, count},
    source::Source,
};

/// The only facts that the count takes on trust.
const REPEATS: &[Repeat] = &[
    // A slab has at most eight pages, and this skips the first.
    ("Step::new_slab", "1..class.slab_pages()", 7),
    // A segment is replaced by one or by two.
    ("Writer::replace", "Segment::create(", 2),
    ("swap", "(0..).zip(segments)", 2),
];

fn capacities() -> Entries {
    ["UNDO_ENTRIES", "REDO_ENTRIES"].map(|name| {
        let layout = include_str!("../../src/layout.rs");
        let (_, rest) = layout.split_once(&format!("{name}: u64 = ")).unwrap();
        rest.split_once(';').unwrap().0.parse().unwrap()
    })
}

#[test]
fn no_step_overflows_a_log() {
    let mut source = Source::default();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("..")).unwrap() {
        let directory = entry.unwrap().path();
        let manifest = fs::read_to_string(directory.join("Cargo.toml")).unwrap_or_default();
        if manifest.contains("hither-arena") {
            source.add_directory(&directory.join("src"));
        }
    }
    let mut counts = count(&source, REPEATS);
    counts.sort_by_key(|(title, entries)| (*entries, title.clone()));
    let [undo_entries, redo_entries] = capacities();
    for (title, [undo, redo]) in &counts {
        println!("{undo:4} {redo:2} {title}");
        assert!(*undo <= undo_entries, "{title} may log {undo} words");
        assert!(*redo <= redo_entries, "{title} may publish {redo} times");
    }
    for title in ["Step::allocate", "Writer::write", "Writer::reclaim"] {
        let counted = counts.iter().any(|it| it.0 == title && it.1[0] > 1);
        assert!(counted, "{title} was not counted");
    }
}

/// The count of a function with this body, which may call a few others.
fn count_body(body: &str) -> Entries {
    let mut source = Source::default();
    source.add_text(&format!(
        "impl Step {{
            fn set(&mut self) {{}}
            fn publish(&mut self) {{}}
            fn take(&mut self) -> Option<()> {{ self.set(); find()?; self.set(); self.set(); Some(()) }}
        }}
        fn two(step: &mut Step) {{ step.set(); step.set(); }}
        fn body() {{ let mut step = arena.step(lock); {body} }}"
    ));
    count(&source, &[("body", "0..5", 5)]).pop().unwrap().1
}

#[test]
fn the_count_is_that_of_the_longest_path() {
    for (body, entries) in [
        ("step.set(); step.publish(); two(&mut step);", [3, 1]),
        ("if a { two(&mut step) } else { step.publish() }", [2, 1]),
        ("match step.take() { A => step.set(), B => {} }", [4, 0]),
        ("if a { return two(&mut step); } step.set();", [2, 0]),
        ("let A = a else { return two(&mut step) };", [2, 0]),
        ("step.take()?; f(a + step.take()?);", [6, 0]),
        ("step.take().or_else(|| step.take());", [4, 0]),
        ("for _ in 0..5 { two(&mut step) }", [10, 0]),
    ] {
        assert_eq!(count_body(body), entries, "{body}");
    }
}

#[test]
fn what_cannot_be_counted_is_refused() {
    for (body, reason) in [
        ("for _ in 0..6 { step.set() }", "a repeat without a bound"),
        ("all.for_each(|_| step.set());", "a repeat without a bound"),
        ("let alias = &mut step;", "this use of the step"),
        ("assert!(step.take().is_some());", "this use of the step"),
        ("elsewhere(&mut step);", "an unknown function"),
        ("other.step(lock).set();", "a step that no variable holds"),
    ] {
        let panic = std::panic::catch_unwind(|| count_body(body)).expect_err(body);
        let text = panic.downcast_ref::<String>().unwrap();
        assert!(text.contains(reason), "{body}: {text}");
    }
}
