//! Creating and sealing an object that others wait for (Lightning's figure 8b).

use std::{
    fs,
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow, ensure};
use hither_local::Store;
use rustix::thread::{Pid, gettid};

use crate::{
    Axis, Plot, Table,
    attached::{Kind, SMALL_BYTES, Site},
    awake::while_awake,
    figures::{median, time},
    rig::{Rig, pin},
};

const SUBSCRIBERS: [usize; 7] = [0, 1, 2, 4, 8, 16, 32];
const SEALS_PER_ROUND: u32 = 20;
const PATIENCE: Duration = Duration::from_secs(60);
const KEY: &str = "awaited";
const NAMES: [&str; 3] = ["Create and seal", "Put", "Until the last has it"];

/// A way to make the object.
type Make = fn(&Store) -> hither_local::Result<()>;

pub fn measure(rig: &Rig) -> Result<Table> {
    let site = Site::new(rig, Kind::Hither)?;
    let store = site.attach()?;
    let caption = "The median time that the maker of a 1 KiB object takes, in either way, while subscribers sleep in \
                   `wait`; and from the start of a put until the last of them has a view. They share one other core.";
    let mut table = Table::new(caption, &[&["Subscribers"], &NAMES[..]].concat());
    let x = Axis::steps("Subscribers", SUBSCRIBERS);
    let mut plot = Plot::lines("Sealing by subscribers", x, Axis::time_ns("Time").log());
    let mut rows = Vec::new();
    for number in SUBSCRIBERS {
        rig.progress(&format!("{number} subscribers"));
        let subscribers = (0..number)
            .map(|_| site.attach())
            .collect::<Result<Vec<_>>>()?;
        let medians_ns = |make: Make| {
            let times_ns = while_awake(rig.cores[0], || announce(rig, &store, &subscribers, make))?;
            anyhow::Ok([0, 1].map(|part| median(times_ns.iter().map(|it| it[part]))))
        };
        let [sealing_ns, _] = medians_ns(create_and_seal)?;
        let [put_ns, last_ns] = medians_ns(|store| store.put(KEY, [7; SMALL_BYTES]))?;
        let times_ns = &[sealing_ns, put_ns, last_ns][..if number == 0 { 2 } else { 3 }];
        for (name, &time_ns) in NAMES.into_iter().zip(times_ns) {
            plot.point(name, rows.len() as f64, time_ns);
        }
        table.add(
            &number.to_string(),
            times_ns.iter().map(|&it| time(it)),
            None,
        );
        rows.push(time(sealing_ns));
    }
    table.plot(plot);
    table.paper(
        "Lightning, figure 8b",
        "creating and sealing takes 3 µs with no subscriber and 8 µs with one, and then grows in step with them",
        format!("{} and {}, and {} with {}", rows[0], rows[1], rows[6], SUBSCRIBERS[6]),
    );
    Ok(table)
}

fn create_and_seal(store: &Store) -> hither_local::Result<()> {
    let mut buffer = store.create(KEY, SMALL_BYTES)?;
    buffer.fill(7);
    buffer.seal().map(drop)
}

/// Makes the object many times. Returns for each the maker's time, and that until all subscribers had it.
fn announce(rig: &Rig, store: &Store, subscribers: &[Store], make: Make) -> Result<Vec<[f64; 2]>> {
    thread::scope(|scope| {
        let (readiness, ready) = mpsc::channel();
        let (arrivals, arrived) = mpsc::channel();
        let mut starters = Vec::new();
        for subscriber in subscribers {
            let (starter, starts) = mpsc::channel();
            let (readiness, arrivals, core) = (readiness.clone(), arrivals.clone(), rig.cores[0]);
            starters.push(starter);
            scope.spawn(move || {
                let is_pinned = pin(&[core]).is_ok();
                for () in starts {
                    let _ = readiness.send(gettid());
                    let view = subscriber.wait(KEY, Some(PATIENCE));
                    let is_right = is_pinned && view.is_ok_and(|it| it.len() == SMALL_BYTES);
                    let _ = arrivals.send(is_right.then(Instant::now));
                }
            });
        }
        let once = |_| {
            store.delete(KEY)?;
            starters.iter().try_for_each(|it| it.send(()))?;
            (ready.iter().take(subscribers.len())).try_for_each(wait_until_asleep)?;
            let started = Instant::now();
            make(store)?;
            let made = Instant::now();
            // Were this thread waiting on the channel, the first subscriber would have to wake it.
            thread::sleep(Duration::from_micros(200 + 20 * subscribers.len() as u64));
            let arrivals: Option<Vec<_>> = arrived.iter().take(subscribers.len()).collect();
            let arrivals =
                arrivals.ok_or_else(|| anyhow!("a subscriber did not get the object"))?;
            let last = arrivals.into_iter().max().unwrap_or(made);
            Ok([made, last].map(|it| (it - started).as_nanos() as f64))
        };
        (0..rig.settings.rounds * SEALS_PER_ROUND)
            .map(once)
            .collect()
    })
}

fn wait_until_asleep(thread: Pid) -> Result<()> {
    let (path, started) = (
        format!("/proc/self/task/{}/stat", thread.as_raw_nonzero()),
        Instant::now(),
    );
    while !fs::read_to_string(&path)?.contains(") S ") {
        ensure!(
            started.elapsed() < PATIENCE,
            "a subscriber never went to sleep"
        );
        thread::yield_now();
    }
    Ok(())
}
