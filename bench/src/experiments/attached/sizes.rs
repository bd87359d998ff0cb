//! Put, get and delete by the size of the object (Lightning's figure 5).

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::STORES;
use crate::{
    Axis, Plot, Table,
    attached::{Handle, Site, expect_length},
    contest::take_few_turns,
    figures::{median, ratio, time},
    rig::Rig,
};

const SIZES: [(&str, usize); 5] = [
    ("64 B", 64),
    ("1 KiB", 1 << 10),
    ("16 KiB", 16 << 10),
    ("256 KiB", 256 << 10),
    ("4 MiB", 4 << 20),
];
const OPERATIONS: [&str; 3] = ["Put", "Get", "Delete"];
/// Objects that exist at once: enough that reading the clock costs little, within so many bytes.
const MOST_OBJECTS: usize = 64;
const MOST_BYTES: usize = 32 << 20;

pub fn measure(rig: &Rig) -> Result<Table> {
    let mut sites = Site::all(rig)?;
    let caption = "The time that one process takes to put a new object, to get it and to delete it. Only Valkey's \
                   get is a copy.";
    let mut table = Table::new(caption, &[&["Size"], &STORES[..]].concat());
    let mut plots = OPERATIONS.map(|name| {
        let x = Axis::steps("Size of the object", SIZES.map(|it| it.0));
        Plot::lines(format!("{name} by size"), x, Axis::time_ns("Time").log())
    });
    for (what, bytes) in SIZES {
        rig.progress(what);
        let value = vec![7; bytes];
        let rounds = take_few_turns(rig, sites.len(), |side, length| {
            cycle(&mut *sites[side].handle, &value, length / 2)
        })?;
        let times_ns = [0, 1, 2]
            .map(|side| [0, 1, 2].map(|step| median(rounds[side].iter().map(|it| it[step]))));
        for (store, times_ns) in STORES.into_iter().zip(times_ns) {
            (plots.iter_mut().zip(times_ns)).for_each(|(plot, time_ns)| plot.step(store, time_ns));
        }
        table.add(what, times_ns.map(|it| it.map(time).join(", ")), None);
        if bytes == 1 << 10 {
            let [[put, get, delete], _, valkey] = times_ns;
            table.paper(
                "Lightning, figure 5",
                "below 2 KB a put takes 3 µs and a get 360 ns, and a delete is 15x to 22x as fast as Redis's and Plasma's",
                format!("{}, {}, and {} Valkey's", time(put), time(get), ratio(valkey[2] / delete)),
            );
        }
    }
    plots.into_iter().for_each(|plot| table.plot(plot));
    Ok(table)
}

/// Puts some objects, gets them and deletes them, again and again. Returns the nanoseconds of each of the three.
fn cycle(handle: &mut dyn Handle, value: &[u8], length: Duration) -> Result<[f64; 3]> {
    let objects = (MOST_BYTES / value.len()).min(MOST_OBJECTS);
    let (mut spent, mut done) = ([Duration::ZERO; 3], 0);
    while spent.iter().sum::<Duration>() < length {
        let keys = || (0..objects).map(usize::to_le_bytes);
        let started = Instant::now();
        keys().try_for_each(|key| handle.put(&key, value))?;
        let put = Instant::now();
        keys().try_for_each(|key| expect_length(handle.view(&key)?, value.len()))?;
        let got = Instant::now();
        for key in keys() {
            ensure!(handle.delete(&key)?, "there was nothing to delete");
        }
        spent[2] += got.elapsed();
        spent[1] += got - put;
        spent[0] += put - started;
        done += objects;
    }
    Ok(spent.map(|it| it.as_nanos() as f64 / done as f64))
}
