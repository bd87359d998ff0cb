//! `hither import` from a Valkey.

use std::{process::Command, time::Instant};

use anyhow::{Result, ensure};
use hither_client::Pipeline;
use hither_launch::Launch;

use crate::{
    Table,
    figures::{count, median, rate},
    rig::Rig,
};

/// Adds the element of this number to the source, as one command.
type Fill = fn(&mut Pipeline, u32, &str);

pub fn measure(rig: &Rig) -> Result<Table> {
    let shapes: [(&str, Fill); 3] = [
        ("Strings", |into, number, value| {
            _ = into.add(("SET", format!("key:{number}"), value))
        }),
        ("Hashes of 10 fields", |into, number, value| {
            _ = into.add(("HSET", format!("key:{}", number / 10), number, value))
        }),
        ("One list", |into, _, value| {
            _ = into.add(("RPUSH", "key", value))
        }),
    ];
    let (elements, value) = (rig.settings.keys, "v".repeat(100));
    let caption = format!(
        "Copying {} values of 100 B, with both servers on one core and the import on the other.",
        count(elements)
    );
    let mut table = Table::new(caption, &["", "Time", "Values"]);
    let (source, target) = (
        rig.valkey()?,
        rig.on_one_core(Launch::hither(&rig.settings.hither))
            .start()?,
    );
    for (what, fill) in shapes {
        rig.progress(what);
        let mut client = source.connect()?;
        client.command("FLUSHALL")?;
        for first in (0..elements).step_by(1000) {
            let mut pipeline = Pipeline::new();
            (first..elements.min(first + 1000))
                .for_each(|number| fill(&mut pipeline, number, &value));
            client.pipeline(&pipeline)?;
        }
        let mut rounds = Vec::new();
        // A copy takes seconds, which evens out more than several short rounds do.
        for _ in 0..rig.settings.rounds.div_ceil(5) {
            target.connect()?.command("FLUSHALL")?;
            let [from, to] = [&source, &target].map(|it| format!("redis://{}", it.address()));
            let mut import = Command::new(&rig.settings.hither);
            import
                .args(["import", &from, "--url", &to])
                .env_remove("HITHER_PASSWORD")
                .env_remove("HITHER_SOURCE_PASSWORD");
            let (started, output) = (Instant::now(), import.output()?);
            ensure!(output.status.success(), "{output:?}");
            rounds.push(started.elapsed().as_secs_f64());
        }
        let seconds = median(rounds);
        table.add(
            what,
            [
                format!("{seconds:.2} s"),
                rate(f64::from(elements) / seconds),
            ],
            None,
        );
    }
    Ok(table)
}
