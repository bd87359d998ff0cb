//! Several processes on one store: how reads scale, and how long a dead writer holds the others up.

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow, ensure};

use super::STORES;
use crate::{
    Check, Table,
    attached::{Child, Site},
    contest::take_turns,
    figures::{median, rate, time},
    rig::Rig,
};

const DEATHS_PER_ROUND: u32 = 7;

pub fn measure(rig: &Rig) -> Result<Table> {
    let mut sites = Site::all(rig)?;
    let caption = "Processes that share a store. Two readers have a core each, which Valkey's server must share, and \
                   read the same 1 KiB object. Their result is two readers' rate over one's.";
    let mut table = Table::new(caption, &[&[""], &STORES[..]].concat());

    let [one, two] = reads_per_second(rig, &sites)?;
    table.add("One reading process", one.map(rate), None);
    table.add(
        "Two reading processes",
        two.map(rate),
        Some(Check::at_least(1.8, "x", two[0] / one[0])),
    );

    rig.progress("killing writers");
    let mut waits_ns = [const { Vec::new() }; 2];
    for _ in 0..rig.settings.rounds * DEATHS_PER_ROUND {
        for (site, waits_ns) in sites.iter_mut().zip(&mut waits_ns) {
            waits_ns.push(wait_after_death_ns(rig, site)?);
        }
    }
    let [hither, lmdb] = waits_ns.map(median);
    let what = "Median wait after the holder of the writer's lock is killed";
    let cells = [time(hither), time(lmdb), "no such lock".to_owned()];
    table.add(what, cells, Some(Check::at_most(10.0, " ms", hither / 1e6)));
    Ok(table)
}

/// Each store's total rate with one reader, then with two.
fn reads_per_second(rig: &Rig, sites: &[Site; 3]) -> Result<[[f64; 3]; 2]> {
    rig.progress("reading");
    let pair = |site| {
        Ok([
            Child::start(site, rig.load_core())?,
            Child::start(site, rig.cores[0])?,
        ])
    };
    let mut pairs = sites.iter().map(pair).collect::<Result<Vec<_>>>()?;
    let rates = take_turns(rig, 6, |turn, length| {
        let readers = &mut pairs[turn / 2][..=turn % 2];
        readers
            .iter_mut()
            .try_for_each(|it| it.start_reading(length))?;
        readers.iter_mut().map(Child::reads_per_second).sum()
    })?;
    Ok([0, 1].map(|more| [0, 1, 2].map(|site| median(rates[site * 2 + more].clone()))))
}

/// From the `SIGKILL` to the end of a put that was already waiting for the lock.
fn wait_after_death_ns(rig: &Rig, site: &mut Site) -> Result<f64> {
    let mut holder = Child::start(site, rig.load_core())?;
    holder.hold_lock()?;
    thread::scope(|scope| {
        let killer = scope.spawn(|| {
            // The pause varies, so that the death does not always fall at one point of the waiter's back-off.
            thread::sleep(Duration::from_micros(fastrand::u64(5_000..25_000)));
            let killed = Instant::now();
            drop(holder);
            killed
        });
        site.handle.put(b"after", b"the death")?;
        let finished = Instant::now();
        let killed = killer.join().map_err(|_| anyhow!("the killer panicked"))?;
        ensure!(finished > killed, "a put went past a lock that was held");
        Ok((finished - killed).as_nanos() as f64)
    })
}
