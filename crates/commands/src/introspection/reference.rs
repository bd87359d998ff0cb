//! The text of `docs/commands.md`: the prose of `reference.md` around tables made from the rows.

use super::redis_names;
use crate::{Flags, Group, Spec, find};

const SECTIONS: [(Group, &str); 12] = [
    (Group::String, "Strings"),
    (Group::Hash, "Hashes"),
    (Group::List, "Lists"),
    (Group::Set, "Sets"),
    (Group::SortedSet, "Sorted sets"),
    (Group::Generic, "Keys"),
    (Group::PubSub, "Publish and subscribe"),
    (Group::Transactions, "Transactions"),
    (Group::Scripting, "Functions"),
    (Group::Connection, "Connection"),
    (Group::Server, "Server"),
    (Group::Tenant, "Tenants"),
];

/// The reference page, in Markdown.
pub fn reference_page() -> String {
    let sections: Vec<_> = SECTIONS.into_iter().filter_map(section).collect();
    include_str!("reference.md")
        .replace("{commands}\n", &sections.join("\n"))
        .replace("{missing}\n", &missing())
}

fn section((group, title): (Group, &str)) -> Option<String> {
    // A command that only holds subcommands cannot be sent by itself.
    let sendable = |spec: &&Spec| spec.accepts(1) || spec.subcommands().next().is_none();
    let mut specs: Vec<_> = crate::all()
        .filter(|spec| spec.group == group)
        .filter(sendable)
        .collect();
    specs.sort_by_key(|spec| spec.name);
    let rows: String = specs.into_iter().map(row).collect();
    let header = "| Command | What it does | Marks |\n|---|---|---|";
    (!rows.is_empty()).then(|| format!("## {title}\n\n{header}\n{rows}"))
}

fn row(spec: &Spec) -> String {
    let has = |flag| spec.flags.contains(flag);
    let marks = super::chosen(&[
        (has(Flags::READ) && !has(Flags::WRITE), "read"),
        (has(Flags::WRITE), "write"),
        (spec.allowed_in_function(), "function"),
        (has(Flags::BLOCKS), "waits"),
        (has(Flags::NO_MULTI), "alone"),
        (has(Flags::NO_AUTH), "anonymous"),
        (has(Flags::OPERATOR), "operator"),
    ]);
    let usage = spec.usage().replace('|', "\\|");
    format!("| `{usage}` | {} | {} |\n", spec.summary, marks.join(", "))
}

fn missing() -> String {
    let row = |(family, names): &(&str, &str)| {
        let missing = names
            .split(' ')
            .filter(|name| find(name.as_bytes()).is_none());
        let spell = |name: &str| format!("`{}`", name.replace('|', " ").to_ascii_uppercase());
        let missing: Vec<_> = missing.map(spell).collect();
        (!missing.is_empty()).then(|| format!("| {family} | {} |\n", missing.join(", ")))
    };
    redis_names::FAMILIES.iter().filter_map(row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_page_in_docs_is_current() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/commands.md");
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(path, reference_page()).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap() == reference_page(),
            "docs/commands.md is stale: run `UPDATE_DOCS=1 cargo test --workspace --lib reference`"
        );
    }

    #[test]
    fn every_group_has_a_section() {
        for spec in crate::all() {
            assert!(
                SECTIONS.iter().any(|(group, _)| *group == spec.group),
                "{}",
                spec.name
            );
        }
    }
}
