//! The console: its files, the figures that it polls, and its way to run commands.
//!
//! Polled routes show only what every role may ask for with `INFO` and `TENANT USAGE`. Keys, code and
//! logs are reached by commands alone, so the server's own checks of permission cover them.

mod charts;
mod files;
mod history;
mod overview;
mod relay;
mod tables;

use std::time::Duration;

use serde::Serialize;
use serde_json::json;

pub(crate) use self::relay::Relay;
use self::{charts::Size, history::Histories};
use crate::{
    Condition, Source, Viewer,
    answer::{Answer, Refusal, json},
    meter::timed,
    source::Scope,
};

/// The one route that takes a body.
pub(crate) const COMMANDS: &str = "/api/commands";

/// The page waits this many times as long as its last poll took, however many tenants there are.
const REST_FACTOR: u32 = 150;
const SHORTEST_REST: Duration = Duration::from_secs(1);
const LONGEST_REST: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Console {
    histories: Histories,
}

impl Console {
    /// Nothing if there is no such path.
    pub async fn look(
        &self,
        source: &dyn Source,
        viewer: &Viewer,
        scope: &Scope,
        path: &str,
        parameter: &(dyn Fn(&str) -> Option<String> + Sync),
    ) -> Option<Result<Answer, Refusal>> {
        Some(match path {
            "/api/session" => json(&json!({
                "tenant": viewer.tenant.name(),
                "role": viewer.role,
                "is_operator": viewer.is_operator,
                "version": env!("CARGO_PKG_VERSION"),
            })),
            "/api/overview" => {
                let pixels = |name| parameter(name).and_then(|it| it.parse().ok());
                let size = Size::new(pixels("width"), pixels("height"));
                polled(source, overview::make(source, scope, &self.histories, size)).await
            }
            "/api/functions" => polled(source, tables::functions(source, scope)).await,
            "/api/attached" => polled(source, tables::attached(source, scope)).await,
            _ => Ok(files::find(path)?),
        })
    }
}

async fn polled(
    source: &dyn Source,
    view: impl Future<Output = impl Serialize>,
) -> Result<Answer, Refusal> {
    #[derive(Serialize)]
    struct Polled<T> {
        view: T,
        rest_ms: u128,
        has_disk_fault: bool,
    }
    let (view, spent) = timed(view).await;
    let rest = (spent * REST_FACTOR).clamp(SHORTEST_REST, LONGEST_REST);
    json(&Polled {
        view,
        rest_ms: rest.as_millis(),
        has_disk_fault: source.condition() == Condition::DiskFault,
    })
}
