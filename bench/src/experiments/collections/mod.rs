//! Hashes, sorted sets, lists and sets.

pub mod memory;
pub mod neighbour;
pub mod speed;

use hither_load::workloads::{Kind, Shape};

use crate::rig::Rig;

const KINDS: [Kind; 4] = [Kind::Hash, Kind::SortedSet, Kind::List, Kind::Set];
const SMALL_MEMBERS: u32 = 16;

/// Collections of this size, with as many members in all as other experiments have keys.
fn shape(rig: &Rig, members: u32) -> Shape {
    let members = members.min(rig.settings.keys);
    Shape {
        collections: rig.settings.keys / members,
        members,
    }
}
