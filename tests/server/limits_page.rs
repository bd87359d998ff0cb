//! `docs/limits.md` is made from the constants in `crates/limits` and their comments.

use std::{env, fs, path::Path};

const HEAD: &str = "\
<!-- Generated from crates/limits: UPDATE_DOCS=1 cargo test --workspace --test system limits_page -->
# Limits

These bounds are built in. A request that passes one gets an error that names the cause, unless its row
says otherwise. What an operator can set is in [the server](server.md) and [tenants](tenants.md).

| What is bounded | Limit | Constant in `crates/limits` |
|---|--:|---|
";
const UNITS: [(&str, &str, u64); 3] = [
    ("GIB", "GiB", 1 << 30),
    ("MIB", "MiB", 1 << 20),
    ("KIB", "KiB", 1 << 10),
];

fn evaluate(expression: &str) -> u64 {
    for operator in ["<<", "+", "-", "*", "/"] {
        if let Some((left, right)) = expression.rsplit_once(operator) {
            let (left, right) = (evaluate(left), evaluate(right));
            return match operator {
                "<<" => left << right,
                "+" => left + right,
                "-" => left - right,
                "*" => left * right,
                _ => left / right,
            };
        }
    }
    let unit = UNITS.iter().find(|unit| unit.0 == expression.trim());
    let number = expression.trim().replace('_', "").parse().ok();
    let value = number.or(unit.map(|unit| unit.2));
    value.unwrap_or_else(|| panic!("write `{expression}` with numbers, KIB, MIB and GIB alone"))
}

fn with_commas(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", with_commas(number / 1000), number % 1000),
    }
}

fn show(name: &str, value: u64) -> String {
    let unit = UNITS
        .iter()
        .find(|unit| value >= unit.2 && value.is_multiple_of(unit.2));
    match (name.ends_with("_BYTES"), unit) {
        (true, Some((_, symbol, bytes))) => format!("{} {symbol}", value / bytes),
        (true, None) => format!("{} B", with_commas(value)),
        (false, _) if name.ends_with("_SECONDS") => format!("{value} s"),
        (false, _) => with_commas(value),
    }
}

/// A row for each constant, and one for each plain comment, which starts a group.
fn rows(module: &str, source: &str) -> String {
    let (mut rows, mut comment) = (String::new(), Vec::new());
    let heading = |text: &str| format!("| **{}** | | |\n", text.trim_end_matches('.'));
    let mut pending = source
        .lines()
        .next()
        .and_then(|it| it.strip_prefix("//! "))
        .map(heading);
    for line in source.lines() {
        if let Some(text) = line.strip_prefix("/// ") {
            comment.push(text);
        } else if let Some(text) = line.strip_prefix("// ") {
            pending = Some(heading(text));
        } else if let Some(declaration) = line.strip_prefix("pub const ") {
            let (name, rest) = declaration.split_once(':').unwrap();
            let value = evaluate(rest.split_once('=').unwrap().1.trim_end_matches(';'));
            let text = std::mem::take(&mut comment).join(" ");
            if !UNITS.iter().any(|unit| unit.0 == name) {
                rows.extend(pending.take());
                rows += &format!("| {text} | {} | `{module}{name}` |\n", show(name, value));
            }
        }
    }
    rows
}

#[test]
fn the_page_has_every_limit_with_its_value() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let source =
        |name: &str| fs::read_to_string(root.join(format!("crates/limits/src/{name}.rs"))).unwrap();
    let library = source("lib");
    let mut page = HEAD.to_owned() + &rows("", &library);
    for module in library
        .lines()
        .filter_map(|it| it.strip_prefix("pub mod ")?.strip_suffix(';'))
    {
        page += &rows(&format!("{module}::"), &source(module));
    }
    let key_bytes = with_commas(hither_limits::KEY_BYTES as u64);
    assert!(page.contains(&format!("| {key_bytes} B | `KEY_BYTES` |")));

    let path = root.join("docs/limits.md");
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    let written = fs::read_to_string(path).unwrap_or_default();
    let lacking = |whole: &str, part: &str| {
        Vec::from_iter(whole.lines().filter(|line| !part.contains(line))).join("\n")
    };
    assert!(
        written == page,
        "docs/limits.md is out of date. Add:\n{}\nRemove:\n{}\nThis does both: \
         UPDATE_DOCS=1 cargo test --workspace --test system limits_page",
        lacking(&page, &written),
        lacking(&written, &page),
    );
}
