//! `hither fn list`: a tenant's functions, with what each has used.

use anyhow::Result;
use comfy_table::{CellAlignment, Table, presets::NOTHING};
use hither_client::{Client, Value};
use serde_json::json;

use crate::{
    output::{print, tell},
    target::Target,
};

/// Lists the functions that a server has loaded
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hither fn list\n  hither fn list 'shop_*' --json")]
pub struct Arguments {
    /// Only the libraries whose names match this pattern
    #[arg(default_value = "*")]
    library: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

pub struct Function {
    pub library: String,
    pub name: String,
    engine: String,
    is_read_only: bool,
}

/// A text field of a reply, which is empty if it is missing.
pub fn text<'a>(map: &'a Value, name: &str) -> &'a str {
    map.field(name).and_then(Value::as_str).unwrap_or_default()
}

/// A whole number in a reply, which is 0 if it is missing.
pub fn number(map: &Value, name: &str) -> u64 {
    let number = map.field(name).and_then(Value::as_integer);
    number.and_then(|it| it.try_into().ok()).unwrap_or_default()
}

/// A list in a reply, which is empty if it is missing.
pub fn items<'a>(map: &'a Value, name: &str) -> &'a [Value] {
    map.field(name)
        .and_then(Value::as_slice)
        .unwrap_or_default()
}

/// The functions of the libraries that match a pattern.
pub fn fetch(client: &mut Client, pattern: &str) -> Result<Vec<Function>> {
    let reply = client.command(("FUNCTION", "LIST", "LIBRARYNAME", pattern))?;
    let libraries = reply.as_slice().unwrap_or_default().iter();
    let functions = libraries.flat_map(|library| {
        items(library, "functions").iter().map(|function| Function {
            library: text(library, "library_name").to_owned(),
            name: text(function, "name").to_owned(),
            engine: text(library, "engine").to_owned(),
            is_read_only: items(function, "flags")
                .iter()
                .any(|it| it.as_str() == Some("no-writes")),
        })
    });
    Ok(functions.collect())
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut client = arguments.target.connect()?;
    let functions = fetch(&mut client, &arguments.library)?;
    let usage = client.command(("TENANT", "USAGE"))?;
    let used = |function: &Function| {
        let own = usage
            .field("functions")
            .and_then(|it| it.field(&function.name));
        ["calls", "errors", "cpu_us"].map(|name| own.map_or(0, |own| number(own, name)))
    };
    if arguments.json {
        let rows = functions.iter().map(|function| {
            let [calls, errors, cpu_us] = used(function);
            json!({
                "library": function.library, "function": function.name, "engine": function.engine,
                "read_only": function.is_read_only, "calls": calls, "errors": errors, "cpu_us": cpu_us,
            })
        });
        return Ok(print(serde_json::to_string_pretty(
            &rows.collect::<Vec<_>>(),
        )?)?);
    }
    if functions.is_empty() {
        tell!("There are no such libraries. `hither fn deploy` loads one.");
        return Ok(());
    }
    let mut table = Table::new();
    table.load_preset(NOTHING).set_header([
        "LIBRARY", "ENGINE", "FUNCTION", "ACCESS", "CALLS", "ERRORS", "CPU MS",
    ]);
    for function in &functions {
        let [calls, errors, cpu_us] = used(function);
        let access = if function.is_read_only {
            "read-only"
        } else {
            "read-write"
        };
        let names =
            [&function.library, &function.engine, &function.name, access].map(str::to_owned);
        let figures = [
            calls.to_string(),
            errors.to_string(),
            format!("{:.1}", cpu_us as f64 / 1000.0),
        ];
        table.add_row(names.into_iter().chain(figures));
    }
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if index >= 4 {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    Ok(print(table.trim_fmt())?)
}
