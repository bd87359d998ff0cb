//! Publishing to subscribers, and handing elements to blocked clients.

use std::{
    io::{Read, Write},
    net::TcpStream,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use hither_launch::Server;
use hither_load::Workload;
use hither_load::workloads::{Access, Dataset, Records};

use crate::{
    Check, Table,
    contest::{Contender, Sample, interleave, take_turns},
    rig::Rig,
};

const PIPELINE: usize = 32;
const IDLE_WAITERS: usize = 200;
/// The lines of a message, and of the reply to `BLPOP`.
const MESSAGE_LINES: usize = 7;
const POP_LINES: usize = 5;

/// A connection that sends inline requests and counts the lines that come back.
struct Line(TcpStream);

impl Line {
    fn open(server: &Server) -> Result<Self> {
        let client = server
            .options()
            .protocol(hither_client::Protocol::Resp2)
            .connect()?;
        let stream = TcpStream::from(client.into_socket().expect("it is plain TCP"));
        stream.set_nonblocking(false)?;
        stream.set_read_timeout(Some(Duration::from_secs(60)))?;
        Ok(Self(stream))
    }

    fn many(server: &Server, count: usize) -> Result<Vec<Self>> {
        (0..count).map(|_| Self::open(server)).collect()
    }

    fn send(&mut self, requests: &[u8]) -> Result<()> {
        Ok(self.0.write_all(requests)?)
    }

    fn receive(&mut self, mut lines: usize) -> Result<()> {
        let mut bytes = [0; 8192];
        while lines > 0 {
            let count = self.0.read(&mut bytes)?;
            let received = bytes[..count].iter().filter(|&&byte| byte == b'\n').count();
            ensure!(
                count > 0 && bytes[0] != b'-' && received <= lines,
                "unexpected: {}",
                bytes[..count].escape_ascii()
            );
            lines -= received;
        }
        Ok(())
    }
}

/// `count` copies of a request.
fn encode(words: &[&str], count: usize) -> Vec<u8> {
    let mut request = Vec::new();
    hither_resp::encode_request(&mut request, words);
    request.repeat(count)
}

/// One step of a load, which returns how many operations it was.
type Step = Box<dyn FnMut() -> Result<usize>>;

/// Messages of 100 bytes. Each delivery is an operation.
fn publishing(server: &Server, subscribers: usize, patterns: usize) -> Result<Step> {
    let (mut publisher, mut bystander) = (Line::open(server)?, Line::open(server)?);
    for number in 0..patterns {
        bystander.send(&encode(&["PSUBSCRIBE", &format!("room:{number}:*")], 1))?;
        bystander.receive(6)?;
    }
    let mut listeners = Line::many(server, subscribers)?;
    for listener in &mut listeners {
        listener.send(&encode(&["SUBSCRIBE", "room:all"], 1))?;
        listener.receive(6)?;
    }
    let requests = encode(&["PUBLISH", "room:all", &"m".repeat(100)], PIPELINE);
    Ok(Box::new(move || {
        let _stays_subscribed = &bystander;
        publisher.send(&requests)?;
        publisher.receive(PIPELINE)?;
        listeners
            .iter_mut()
            .try_for_each(|it| it.receive(PIPELINE * MESSAGE_LINES))?;
        Ok(PIPELINE * subscribers)
    }))
}

/// Workers that all wait for one list, and a pipeline with a job for each.
fn sharing_a_list(server: &Server) -> Result<Step> {
    let (mut producer, mut workers) = (Line::open(server)?, Line::many(server, PIPELINE)?);
    let (pop, pushes) = (
        encode(&["BLPOP", "jobs", "0"], 1),
        encode(&["RPUSH", "jobs", "job"], PIPELINE),
    );
    Ok(Box::new(move || {
        workers.iter_mut().try_for_each(|it| it.send(&pop))?;
        producer.send(&pushes)?;
        producer.receive(PIPELINE)?;
        workers
            .iter_mut()
            .try_for_each(|it| it.receive(POP_LINES))?;
        Ok(PIPELINE)
    }))
}

/// Workers that each wait for a list of their own, with the request that they send to do so.
fn idle_workers(server: &Server) -> Result<Vec<(Line, Vec<u8>)>> {
    let wait = |number| {
        let (mut worker, pop) = (
            Line::open(server)?,
            encode(&["BLPOP", &format!("jobs:{number}"), "0"], 1),
        );
        worker.send(&pop)?;
        Ok((worker, pop))
    };
    (0..IDLE_WAITERS).map(wait).collect()
}

/// One job at a time, for each of many workers in turn.
fn a_list_each(server: &Server) -> Result<Step> {
    let (mut producer, mut workers, mut turn) = (Line::open(server)?, idle_workers(server)?, 0);
    Ok(Box::new(move || {
        turn = (turn + 1) % workers.len();
        producer.send(&encode(&["RPUSH", &format!("jobs:{turn}"), "job"], 1))?;
        producer.receive(1)?;
        let (worker, pop) = &mut workers[turn];
        worker.receive(POP_LINES)?;
        worker.send(pop)?;
        Ok(1)
    }))
}

fn sample(server: &Server, step: &mut Step, length: Duration) -> Result<Sample> {
    let (before, started, mut operations) = (server.cpu_time()?, Instant::now(), 0);
    while operations == 0 || started.elapsed() < length {
        operations += step()?;
    }
    let cpu = server.cpu_time()?.saturating_sub(before);
    Ok(Sample {
        cpu_ns: cpu.as_nanos() as f64 / operations as f64,
        ops_per_second: operations as f64 / started.elapsed().as_secs_f64(),
        p50_ns: 0.0,
        p99_ns: 0.0,
    })
}

fn add_row(table: &mut Table, what: &str, [hither, valkey]: [Sample; 2], times: f64) {
    let check = Check::at_least(times, "x", valkey.cpu_ns / hither.cpu_ns);
    table.add(what, [hither.cost(), valkey.cost()], Some(check));
}

pub fn measure(rig: &Rig) -> Result<Table> {
    type Load = fn(&Server) -> Result<Step>;
    let loads: [(&str, Load); 5] = [
        ("`PUBLISH` to 1 subscriber, pipeline 32", |it| {
            publishing(it, 1, 0)
        }),
        ("The same beside 1,000 other patterns", |it| {
            publishing(it, 1, 1000)
        }),
        ("Each delivery to 100 subscribers", |it| {
            publishing(it, 100, 0)
        }),
        (
            "`RPUSH` and `BLPOP`, 32 waiters on one list",
            sharing_a_list,
        ),
        (
            "`RPUSH` and `BLPOP`, 200 waiters on a list each",
            a_list_each,
        ),
    ];
    let caption =
        "Server CPU time per operation, and throughput. The result is Valkey's time over Hither's.";
    let mut table = Table::new(caption, &["", "Hither", "Valkey"]);
    for (what, load) in loads {
        rig.progress(what);
        let servers = rig.both()?;
        let mut steps = [load(&servers[0])?, load(&servers[1])?];
        let rounds = take_turns(rig, 2, |side, length| {
            sample(&servers[side], &mut steps[side], length)
        })?;
        add_row(
            &mut table,
            what,
            [0, 1].map(|side| Sample::median(&rounds[side])),
            1.0,
        );
    }

    let what = "`SET`, pipeline 32, beside 200 idle waiters";
    rig.progress(what);
    let (servers, set) = (
        rig.both()?,
        Records::new(Dataset::new(rig.settings.keys, 0.0)?, 100, Access::Plain),
    );
    let mut waiters = Vec::new();
    for server in &servers {
        set.prepare(&mut server.connect()?)?;
        waiters.push(idle_workers(server)?);
    }
    let contenders = servers
        .each_ref()
        .map(|it| Contender::new(it, &set, &rig.plan(PIPELINE)));
    add_row(&mut table, what, interleave(rig, contenders)?, 2.0);
    Ok(table)
}
