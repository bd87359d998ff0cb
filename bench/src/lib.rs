//! Internal to Hither, with no stable API: the experiments behind `make bench`.
//!
//! Each starts its own servers, measures Hither and Valkey in the same run, and returns a [`Table`]
//! of what it measured beside the targets. `docs/performance.md` describes the method.

mod attached;
mod awake;
mod contest;
mod experiments;
mod figures;
mod machine;
pub mod page;
mod rig;
mod script;
mod settings;
mod table;

pub use attached::serve_parent;
pub use experiments::{EXPERIMENTS, Experiment};
pub use machine::describe_machine;
pub use settings::Settings;
pub use table::{Check, Row, Table};
