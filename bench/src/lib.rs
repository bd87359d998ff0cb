//! Internal to Hither, with no stable API: the experiments behind `make bench`.
//!
//! Each starts its own servers, measures Hither and Valkey in the same run, and returns a [`Table`]
//! of what it measured beside the targets and the papers' results, with its [`Plot`]s.
//! `docs/performance.md` describes the method.

#![deny(unsafe_code)]

mod apart;
mod attached;
#[allow(unsafe_code)]
mod awake;
mod contest;
mod experiments;
mod figures;
mod machine;
mod page;
mod plot;
mod rig;
mod script;
mod settings;
mod summary;
mod table;

pub use apart::{Outcome, measure_for_parent, run_apart};
pub use attached::serve_parent;
pub use experiments::{EXPERIMENTS, Experiment};
pub use machine::describe_machine;
pub use page::Page;
pub use plot::{Axis, Plot};
pub use settings::{Flags, Settings, seconds};
pub use summary::{Verdict, verdicts};
pub use table::{Check, Row, Table};
