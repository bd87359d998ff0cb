//! One process on the server's machine: attached to Hither, with LMDB open, or on Valkey's Unix socket.

use std::hint::black_box;

use anyhow::{Result, ensure};

use super::STORES;
use crate::{
    Check, Table,
    attached::{HOT_KEY, Handle, SMALL_BYTES, Site, expect_length, repeat},
    contest::take_turns,
    figures::{count, median, rate, time},
    rig::Rig,
};

const PUT_BYTES: usize = 10 << 20;

pub fn measure(rig: &Rig) -> Result<Table> {
    let sites = &mut Site::all(rig)?;
    let caption = "The time that one process takes for each operation. A read borrows the value for a moment; a \
                   view could be kept. Only Valkey's are copies.";
    let mut table = Table::new(caption, &[&[""], &STORES[..]].concat());
    gets(rig, &mut table, sites, "a hot 1 KiB object", SMALL_BYTES)?;

    let (what, value) = ("Put, read and delete of 1 KiB", [7; SMALL_BYTES]);
    let rounds_ns = compare(rig, what, sites, |handle| {
        handle.put(b"round", &value)?;
        expect_length(handle.read(b"round")?, SMALL_BYTES)?;
        ensure!(handle.delete(b"round")?, "there was nothing to delete");
        Ok(())
    })?;
    let check = Check::at_least(3.0, " M/s", 1e3 / rounds_ns[0]);
    table.add(what, rounds_ns.iter().map(|it| rate(1e9 / it)), Some(check));

    let theirs = "one process makes 456 k such rounds a second, and Redis's clients at most 44 k";
    let [hither, valkey] = [0, 2].map(|side| rate(1e9 / rounds_ns[side]));
    table.paper(
        "Lightning, figure 6a",
        theirs,
        format!("{hither}, and Valkey's one client {valkey}"),
    );

    large_puts(rig, &mut table, sites)?;

    // Valkey is left out: it takes no value above 512 MiB, and would copy this one for each read.
    let (sites, bytes) = (&mut sites[..2], rig.settings.object_bytes);
    let value = vec![7; bytes];
    sites
        .iter_mut()
        .try_for_each(|site| site.handle.put(HOT_KEY, &value))?;
    gets(
        rig,
        &mut table,
        sites,
        &format!("{} B", count(bytes as f64)),
        bytes,
    )?;
    Ok(table)
}

fn gets(
    rig: &Rig,
    table: &mut Table,
    sites: &mut [Site],
    object: &str,
    bytes: usize,
) -> Result<()> {
    let what = [format!("Read of {object}"), format!("View of {object}")];
    let reads = compare(rig, &what[0], sites, |it| {
        expect_length(it.read(HOT_KEY)?, bytes)
    })?;
    let views = compare(rig, &what[1], sites, |it| {
        expect_length(it.view(HOT_KEY)?, bytes)
    })?;
    for (what, times_ns) in what.iter().zip([reads, views]) {
        let cells = (0..3).map(|side| times_ns.get(side).map(|&it| time(it)).unwrap_or_default());
        table.add(what, cells, Some(Check::at_most(60.0, " ns", times_ns[0])));
    }
    Ok(())
}

fn large_puts(rig: &Rig, table: &mut Table, sites: &mut [Site; 3]) -> Result<()> {
    rig.progress("Put of 10 MiB");
    let (value, mut copy) = (vec![7; PUT_BYTES], vec![0; PUT_BYTES]);
    let times_ns = take_turns(rig, 4, |side, length| match sites.get_mut(side) {
        Some(site) => repeat(length, || site.handle.put(b"large", &value)),
        None => repeat(length, || {
            black_box(&mut copy).copy_from_slice(black_box(&value));
            Ok(())
        }),
    })?;
    let times_ns: Vec<f64> = times_ns.into_iter().map(median).collect();
    let what = format!("Put of 10 MiB, against a `memcpy` of {}", time(times_ns[3]));
    let check = Check::at_most(1.5, "x", times_ns[0] / times_ns[3]);
    table.add(&what, times_ns[..3].iter().map(|&it| time(it)), Some(check));
    Ok(())
}

/// The median nanoseconds that `operation` takes on each store.
fn compare(
    rig: &Rig,
    what: &str,
    sites: &mut [Site],
    operation: impl Fn(&mut dyn Handle) -> Result<()>,
) -> Result<Vec<f64>> {
    rig.progress(what);
    let times_ns = take_turns(rig, sites.len(), |side, length| {
        let handle = &mut *sites[side].handle;
        repeat(length, || operation(handle))
    })?;
    Ok(times_ns.into_iter().map(median).collect())
}
