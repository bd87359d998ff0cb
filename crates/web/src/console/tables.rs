//! The console's tables of functions and of attached clients. Each keeps its largest rows.

use std::cmp::Reverse;

use hither_limits::monitoring::CONSOLE_ROWS;
use serde::Serialize;

use crate::{AttachedClient, FunctionReading, Source, Watched, source::Scope};

#[derive(Serialize)]
pub(super) struct Table<T> {
    rows: Vec<Row<T>>,
    /// With those that were left out.
    count: usize,
}

#[derive(Serialize)]
struct Row<T> {
    tenant: String,
    #[serde(flatten)]
    item: T,
}

pub(super) async fn functions(source: &dyn Source, scope: &Scope) -> Table<FunctionReading> {
    let calls = |it: &FunctionReading| it.server_calls + it.client_calls;
    largest(source, scope, |it| it.functions(), calls).await
}

pub(super) async fn attached(source: &dyn Source, scope: &Scope) -> Table<AttachedClient> {
    largest(source, scope, |it| it.attached(), |it| it.pinned_bytes).await
}

async fn largest<T: Send>(
    source: &dyn Source,
    scope: &Scope,
    items: fn(&dyn Watched) -> Vec<T>,
    size: fn(&T) -> u64,
) -> Table<T> {
    let trim = |rows: &mut Vec<Row<T>>| {
        rows.sort_by_key(|row| Reverse(size(&row.item)));
        rows.truncate(CONSOLE_ROWS);
    };
    let (mut rows, mut count) = (Vec::new(), 0);
    let visit = |watched: &dyn Watched| {
        for item in items(watched) {
            let tenant = watched.name().to_owned();
            rows.push(Row { tenant, item });
            count += 1;
        }
        if rows.len() > 4 * CONSOLE_ROWS {
            trim(&mut rows);
        }
    };
    scope.walk(source, visit).await;
    trim(&mut rows);
    Table { rows, count }
}
