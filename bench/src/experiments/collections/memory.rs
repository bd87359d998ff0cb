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
    for members in [SMALL_MEMBERS, rig.settings.keys] {
        for (kind, name) in KINDS.into_iter().zip(["Hash", "Sorted set", "List", "Set"]) {
            let shape = shape(rig, members);
            let what = format!("{name} of {}", count(shape.members));
            rig.progress(&what);
            let servers = [rig.hither()?, rig.lean_valkey().start()?];
            let mut bytes = [0.0; 2];
            for (server, bytes) in servers.iter().zip(&mut bytes) {
                *bytes -= server.resident_bytes()? as f64;
                shape.fill(kind, &mut server.connect()?)?;
            }
            // Both servers go on working for a moment: one finishes a rehash, the other frees old nodes.
            std::thread::sleep(rig.settings.seconds * rig.settings.rounds);
            for (server, bytes) in servers.iter().zip(&mut bytes) {
                *bytes += server.resident_bytes()? as f64;
                *bytes /= f64::from(shape.collections * shape.members);
            }
            let check = Check::at_most(1.2, "x", bytes[0] / bytes[1]);
            table.add(
                &what,
                bytes.map(|bytes| format!("{bytes:.1} B")),
                Some(check),
            );
        }
    }
    Ok(table)
}
