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
    largest(source, scope, |it, least| it.functions(least), calls).await
}

pub(super) async fn attached(source: &dyn Source, scope: &Scope) -> Table<AttachedClient> {
    let all: Items<AttachedClient> = |it, _| {
        let clients = it.attached();
        let count = clients.len();
        (clients, count)
    };
    largest(source, scope, all, |it| it.pinned_bytes).await
}

/// A tenant's items, of which it may leave out those below a size, and how many it has.
type Items<T> = fn(&dyn Watched, u64) -> (Vec<T>, usize);

async fn largest<T: Send>(
    source: &dyn Source,
    scope: &Scope,
    items: Items<T>,
    size: fn(&T) -> u64,
) -> Table<T> {
    let trim = |rows: &mut Vec<Row<T>>| {
        rows.sort_by_key(|row| Reverse(size(&row.item)));
        rows.truncate(CONSOLE_ROWS);
    };
    let (mut rows, mut count, mut least) = (Vec::new(), 0, 0);
    let visit = |watched: &dyn Watched| {
        let (found, own_count) = items(watched, least);
        count += own_count;
        for item in found {
            let tenant = watched.name().to_owned();
            rows.push(Row { tenant, item });
        }
        if rows.len() > 2 * CONSOLE_ROWS {
            trim(&mut rows);
            least = size(&rows[CONSOLE_ROWS - 1].item).saturating_add(1);
        }
    };
    scope.walk(source, visit).await;
    trim(&mut rows);
    Table { rows, count }
}
