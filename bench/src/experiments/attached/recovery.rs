//! The time to clean up after a killed process, by the objects that it had open (Lightning's figure 8a).

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use hither_client::Client;

use crate::{
    Axis, Plot, Table,
    attached::{Child, Kind, Site},
    figures::{count, median, time},
    rig::Rig,
};

const OBJECTS: [u32; 5] = [1, 10, 100, 1000, 10_000];
const DEATHS_PER_ROUND: u32 = 3;
const POLL: Duration = Duration::from_micros(50);
const CASES: [(&str, bool); 2] = [("Objects that stay", false), ("Ephemeral objects", true)];

pub fn measure(rig: &Rig) -> Result<Table> {
    let site = Site::new(rig, Kind::Hither)?;
    let mut operator = site.connect()?;
    let caption = "The median time from `SIGKILL` until the server has released all that the process held: its views of \
                   1 KiB objects, and the objects too if they are ephemeral.";
    let mut table = Table::new(caption, &["Open objects", CASES[0].0, CASES[1].0]);
    let numbers = OBJECTS.map(|it| it.min(rig.settings.keys));
    let x = Axis::steps("Open objects", numbers.map(count));
    let mut plot = Plot::lines("Recovery by open objects", x, Axis::time_ns("Time").log());
    let mut rows = Vec::new();
    for objects in numbers {
        rig.progress(&format!("{objects} objects"));
        let mut cells = Vec::new();
        for (name, is_ephemeral) in CASES {
            let deaths = 0..rig.settings.rounds * DEATHS_PER_ROUND;
            let times_ns =
                deaths.map(|_| recovery_ns(rig, &site, &mut operator, objects, is_ephemeral));
            let time_ns = median(times_ns.collect::<Result<Vec<_>>>()?);
            plot.step(name, time_ns);
            cells.push(time(time_ns));
        }
        rows.push(cells.join(" or "));
        table.add(&count(objects), cells, None);
    }
    table.plot(plot);
    table.paper(
        "Lightning, figure 8a",
        "5 ms with fewer than 100 open objects, and 9 ms with 10,000, which it frees",
        format!(
            "{} with 10, and {} with {}",
            rows[1],
            rows[4],
            count(numbers[4])
        ),
    );
    Ok(table)
}

fn recovery_ns(
    rig: &Rig,
    site: &Site,
    operator: &mut Client,
    objects: u32,
    is_ephemeral: bool,
) -> Result<f64> {
    operator.command("FLUSHALL")?;
    let mut child = Child::start(site, rig.load_core())?;
    child.open_objects(objects, is_ephemeral)?;
    let line = format!("pid={},", child.pid());
    // The server lists a process until it has recovered from its death.
    let mut listing = || -> Result<Option<String>> {
        let info: String = operator.query(("INFO", "attach"))?;
        Ok(info
            .lines()
            .find(|it| it.contains(&line))
            .map(str::to_owned))
    };
    let held = listing()?.unwrap_or_default();
    ensure!(
        held.contains(&format!("pins={objects},")),
        "the process holds: {held}"
    );
    let killed = Instant::now();
    child.kill()?;
    while listing()?.is_some() {
        thread::sleep(POLL);
    }
    let due = if is_ephemeral { 0 } else { objects };
    while operator.query::<u32>("DBSIZE")? != due {
        ensure!(
            killed.elapsed().as_secs() < 60,
            "{due} objects were to be left"
        );
        thread::sleep(POLL);
    }
    Ok(killed.elapsed().as_nanos() as f64)
}
