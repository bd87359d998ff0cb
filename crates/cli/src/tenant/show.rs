//! Replies as tables and as JSON. The fields are whatever the server sends, so a new one needs no change here.

use comfy_table::{Table, presets::NOTHING};
use hither_client::Value;
use indicatif::HumanBytes;

/// The reply with maps as objects and strings as text.
pub fn json(reply: &Value) -> serde_json::Value {
    match reply {
        Value::Null => serde_json::Value::Null,
        Value::Integer(number) => (*number).into(),
        Value::Double(number) => (*number).into(),
        Value::Boolean(truth) => (*truth).into(),
        Value::Map(pairs) => pairs
            .iter()
            .map(|(name, value)| (text(name), json(value)))
            .collect(),
        Value::Array(items) | Value::Set(items) | Value::Push(items) => {
            items.iter().map(json).collect()
        }
        _ => text(reply).into(),
    }
}

/// One row for each tenant.
pub fn list(reply: &Value) -> String {
    rows(
        reply
            .as_slice()
            .unwrap_or_default()
            .iter()
            .map(|tenant| pairs(tenant).to_vec()),
    )
}

/// The tenant's totals, then one row for each of its functions.
pub fn usage(reply: &Value) -> String {
    let mut totals = Table::new();
    for (name, value) in pairs(reply)
        .iter()
        .filter(|(name, _)| text(name) != "functions")
    {
        totals.add_row([text(name), cell(&text(name), value)]);
    }
    let functions = reply.field("functions").map(pairs).unwrap_or_default();
    let functions = rows(functions.iter().map(|(name, usage)| {
        let name = (Value::Simple("function".into()), name.clone());
        [&[name], pairs(usage)].concat()
    }));
    format!("{}\n\n{functions}", draw(totals))
        .trim_end()
        .to_owned()
}

fn rows(records: impl Iterator<Item = Vec<(Value, Value)>>) -> String {
    let mut table = Table::new();
    for record in records {
        table.set_header(record.iter().map(|(name, _)| text(name)));
        table.add_row(record.iter().map(|(name, value)| cell(&text(name), value)));
    }
    draw(table)
}

fn draw(mut table: Table) -> String {
    table
        .column_iter_mut()
        .for_each(|column| _ = column.set_padding((0, 2)));
    table.load_preset(NOTHING).trim_fmt()
}

fn cell(name: &str, value: &Value) -> String {
    let joined = |cells: Vec<String>| cells.join(", ");
    match value {
        Value::Integer(bytes @ 0..) if name.contains("bytes") => {
            HumanBytes(*bytes as u64).to_string()
        }
        Value::Map(pairs) => joined(
            pairs
                .iter()
                .map(|(key, it)| format!("{}: {}", cell("", key), cell("", it)))
                .collect(),
        ),
        Value::Array(items) | Value::Set(items) => {
            joined(items.iter().map(|it| cell("", it)).collect())
        }
        Value::Integer(_) | Value::Double(_) | Value::Boolean(_) => json(value).to_string(),
        Value::Null => "-".to_owned(),
        // Tenants choose their functions' names, and must not steer the operator's terminal.
        _ => text(value).escape_debug().to_string(),
    }
}

fn pairs(value: &Value) -> &[(Value, Value)] {
    match value {
        Value::Map(pairs) => pairs,
        _ => &[],
    }
}

fn text(value: &Value) -> String {
    String::from_utf8_lossy(value.as_bytes().unwrap_or_default()).into_owned()
}
