//! The Rust client beside redis-rs, both against Hither.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hither_client::{Convert, Pipeline};
use tokio::{runtime::Builder, task::JoinSet};

use crate::{
    Table,
    figures::{median, rate},
    rig::Rig,
};

const KEY: &str = "bench:000000000000000000000000";
const VALUE: [u8; 100] = [b'.'; 100];
const PIPELINE: usize = 100;

/// Reads for this long, and returns how many reads that was.
type Reader<'a> = &'a mut dyn FnMut(Duration) -> Result<usize>;

pub fn measure(rig: &Rig) -> Result<Table> {
    let server = rig
        .on_one_core(hither_launch::Launch::hither(&rig.settings.hither))
        .start()?;
    let caption = "`GET`s of one key over one connection, from one thread. Async redis-rs is its `MultiplexedConnection`.";
    let mut table = Table::new(caption, &["", "hither-client", "redis-rs", "Ratio"]);
    let mut compare = |what: &str, mut readers: [Reader; 2]| -> Result<()> {
        rig.progress(what);
        let mut rates = [Vec::new(), Vec::new()];
        for _ in 0..rig.settings.rounds {
            for (read, rates) in readers.iter_mut().zip(&mut rates) {
                read(rig.settings.seconds / 10)?;
                let (started, reads) = (Instant::now(), read(rig.settings.seconds)?);
                rates.push(reads as f64 / started.elapsed().as_secs_f64());
            }
        }
        let [ours, theirs] = rates.map(median);
        table.add(
            what,
            [rate(ours), rate(theirs), format!("{:.2}x", ours / theirs)],
            None,
        );
        Ok(())
    };

    let peer = redis::Client::open(server.url())?;
    let (mut ours, mut theirs) = (server.connect()?, peer.get_connection()?);
    ours.set(KEY, VALUE)?;
    compare(
        "Blocking, one at a time",
        [
            &mut |length| repeat(length, || Ok([ours.query(("GET", KEY))?])),
            &mut |length| {
                repeat(length, || {
                    Ok([redis::cmd("GET").arg(KEY).query(&mut theirs)?])
                })
            },
        ],
    )?;
    compare(
        &format!("Blocking, pipelines of {PIPELINE}"),
        [
            &mut |length| {
                repeat(length, || {
                    let reads: Pipeline = [("GET", KEY); PIPELINE].into_iter().collect();
                    Ok(ours.pipeline(&reads)?.convert::<Vec<Vec<u8>>>()?)
                })
            },
            &mut |length| {
                repeat(length, || {
                    let mut reads = redis::Pipeline::with_capacity(PIPELINE);
                    (0..PIPELINE).for_each(|_| _ = reads.get(KEY));
                    Ok(reads.query::<Vec<Vec<u8>>>(&mut theirs)?)
                })
            },
        ],
    )?;

    let runtime = Builder::new_current_thread().enable_all().build()?;
    let ours = runtime.block_on(server.options().connect_async())?;
    // Its default arms a timer for each request, which Hither's client does not do.
    let config = redis::AsyncConnectionConfig::new().set_response_timeout(None);
    let theirs = runtime.block_on(peer.get_multiplexed_async_connection_with_config(&config))?;
    for tasks in [1, 256] {
        compare(
            &format!("Async, {tasks} at a time"),
            [
                &mut |length| {
                    runtime.block_on(in_tasks(tasks, || {
                        let client = ours.clone();
                        repeat_async(length, async move || Ok(client.query(("GET", KEY)).await?))
                    }))
                },
                &mut |length| {
                    runtime.block_on(in_tasks(tasks, || {
                        let mut client = theirs.clone();
                        repeat_async(length, async move || {
                            Ok(redis::cmd("GET").arg(KEY).query_async(&mut client).await?)
                        })
                    }))
                },
            ],
        )?;
    }
    Ok(table)
}

fn repeat<Values: AsRef<[Vec<u8>]>>(
    length: Duration,
    mut read: impl FnMut() -> Result<Values>,
) -> Result<usize> {
    let (started, mut reads) = (Instant::now(), 0);
    while started.elapsed() < length {
        let values = read()?;
        ensure!(
            values.as_ref().iter().all(|it| *it == VALUE),
            "a wrong value"
        );
        reads += values.as_ref().len();
    }
    Ok(reads)
}

async fn repeat_async(
    length: Duration,
    mut read: impl AsyncFnMut() -> Result<Vec<u8>>,
) -> Result<usize> {
    let (started, mut reads) = (Instant::now(), 0);
    while started.elapsed() < length {
        ensure!(read().await? == VALUE, "a wrong value");
        reads += 1;
    }
    Ok(reads)
}

async fn in_tasks<Task>(count: usize, task: impl FnMut() -> Task) -> Result<usize>
where
    Task: Future<Output = Result<usize>> + Send + 'static,
{
    let tasks: JoinSet<_> = std::iter::repeat_with(task).take(count).collect();
    tasks.join_all().await.into_iter().sum()
}
