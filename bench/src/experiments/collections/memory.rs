//! The memory that a member takes.

use anyhow::Result;

use super::{KINDS, SMALL_MEMBERS, shape};
use crate::{Check, Table, figures::count, rig::Rig};

pub fn measure(rig: &Rig) -> Result<Table> {
    let caption = format!(
        "Resident memory for each of {} members of 16 B, with values and elements of 32 B. The result is Hither's over Valkey's.",
        count(rig.settings.keys)
    );
    let mut table = Table::new(caption, &["", "Hither", "Valkey"]);
    let mut cases = Vec::new();
    // The large ones go first, since they take longest to settle.
    for members in [rig.settings.keys, SMALL_MEMBERS] {
        for (kind, name) in KINDS.into_iter().zip(["Hash", "Sorted set", "List", "Set"]) {
            let shape = shape(rig, members);
            let what = format!("{name} of {}", count(shape.members));
            rig.progress(&what);
            let servers = [rig.hither()?, rig.lean_valkey().start()?];
            let empty = [servers[0].resident_bytes()?, servers[1].resident_bytes()?];
            for server in &servers {
                shape.fill(kind, &mut server.connect()?)?;
            }
            cases.push((what, shape, servers, empty));
        }
    }
    rig.let_servers_settle();
    for (what, shape, servers, empty) in cases {
        let full = [servers[0].resident_bytes()?, servers[1].resident_bytes()?];
        let members = f64::from(shape.collections * shape.members);
        let bytes = [0, 1].map(|side| (full[side] as f64 - empty[side] as f64) / members);
        let check = Check::at_most(1.2, "x", bytes[0] / bytes[1]);
        table.add(
            &what,
            bytes.map(|bytes| format!("{bytes:.1} B")),
            Some(check),
        );
    }
    Ok(table)
}
