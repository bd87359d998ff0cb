//! Internal to Hither, with no stable API: the papers' applications as load, each both through its
//! library and client-side, with plain reads of the same keys.
//!
//! An [`Application`] stores its own data and knows the right answer to each of its operations. A
//! [`Driver`] keeps many operations under way, and yields no [`Report`] if one answer is wrong.

#![forbid(unsafe_code)]

mod application;
mod auth;
mod driver;
pub mod graph;
mod inference;
#[allow(dead_code, reason = "a client-side prediction needs only part of it")]
#[path = "../../../examples/inference/src/model/mod.rs"]
mod model;
mod reply;
mod tao;

pub use application::{Application, Placed, Step, Way};
pub use auth::Auth;
pub use driver::{Driver, Report};
pub use inference::{Inference, Models};
pub use reply::Reply;
pub use tao::{ListQuery, LongList, Tao};
