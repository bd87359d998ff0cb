//! The latency of a tenant's `GET`s while another tenant runs endless loops on the same core.

use std::{
    io::{ErrorKind, Write},
    net::TcpStream,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use hither_client::Options;
use hither_launch::Server;
use hither_load::{
    Error, Plan, Tenants, Workload,
    workloads::{Access, Call, Dataset, Records},
};

use crate::{
    Check, Table,
    awake::while_awake,
    contest::Contender,
    figures::{count, median, rate, time},
    rig::Rig,
};

const LOOPS: [usize; 3] = [0, 1, 100];
const GETS_PER_SECOND: f64 = 10_000.0;
/// Less than the 5 s after which Valkey starts to answer `BUSY`.
const VALKEY_PATIENCE: Duration = Duration::from_secs(1);

pub fn measure(rig: &Rig) -> Result<Table> {
    let keys = rig.settings.keys.min(10_000);
    let gets = Records::new(Dataset::new(keys, 0.0)?, 0, Access::Plain);
    let plan = Plan {
        connections: 4,
        rate: Some(GETS_PER_SECOND),
        ..rig.plan(1)
    };
    let hither = hither_p99s_ns(rig, &gets, &plan)?;
    let caption = format!(
        "The p99 of `GET`s on {} keys, in an open loop at {}. The result is Hither's over its quiet p99.",
        count(keys),
        rate(GETS_PER_SECOND)
    );
    let mut table = Table::new(caption, &["", "Hither", "Valkey"]);
    for (loops, p99_ns) in LOOPS.into_iter().zip(hither) {
        let what = match loops {
            0 => "Quiet".to_owned(),
            1 => "Beside an endless loop".to_owned(),
            _ => format!("Beside endless loops from {loops} connections"),
        };
        rig.progress(&format!("Valkey: {what}"));
        let check = (loops > 0).then(|| Check::at_most(3.0, "x", p99_ns / hither[0]));
        table.add(
            &what,
            [time(p99_ns), valkey_p99(rig, &gets, &plan, loops)?],
            check,
        );
    }
    Ok(table)
}

fn hither_p99s_ns(rig: &Rig, gets: &Records, plan: &Plan) -> Result<[f64; 3]> {
    let server = rig.hither()?;
    let neighbour = Tenants::create(&server.options(), 1, ())?;
    neighbour.prepare(gets)?;
    let mut contender = Contender::with_logins(&server, neighbour.logins(), gets, plan)?;
    // No loop may reach its time limit while the neighbour is being measured.
    let limit_ms = 30_000 + rig.settings.seconds.as_millis() as u64;
    let settings = ("CPU-LIMIT", limit_ms, "MEMORY", "1gb", "CONNECTIONS", 1000);
    let mut p99s_ns = [const { Vec::new() }; 3];
    for round in 1..=rig.settings.rounds {
        rig.progress(&format!("Hither, round {round}"));
        for (loops, p99s_ns) in LOOPS.into_iter().zip(&mut p99s_ns) {
            wait_until(&server, false)?;
            let offender = Tenants::create(&server.options(), 1, settings)?;
            let sockets = start_loops(&server, &offender.logins()[0], loops)?;
            p99s_ns.push(p99_ns(rig, &mut contender, loops)?);
            ensure!(sockets.iter().all(is_unanswered), "an endless loop ended");
        }
    }
    Ok(p99s_ns.map(median))
}

/// Nothing but `FUNCTION KILL` ends a loop in Valkey, so each case gets a server of its own.
fn valkey_p99(rig: &Rig, gets: &Records, plan: &Plan, loops: usize) -> Result<String> {
    let server = rig.valkey()?;
    gets.prepare(&mut server.connect()?)?;
    let patience = if loops == 0 {
        plan.patience
    } else {
        VALKEY_PATIENCE
    };
    let mut contender = Contender::new(
        &server,
        gets,
        &Plan {
            patience,
            ..plan.clone()
        },
    )?;
    let _sockets = start_loops(&server, &server.options(), loops)?;
    let rounds = (0..rig.settings.rounds).map(|_| p99_ns(rig, &mut contender, loops));
    match rounds.collect::<Result<Vec<_>>>() {
        Ok(p99s_ns) => Ok(time(median(p99s_ns))),
        Err(error) => match error.downcast_ref() {
            Some(Error::Stalled { answered: 0, .. }) => Ok(format!("no reply in {patience:?}")),
            Some(Error::Faulty(faults)) if loops > 0 && faults.errors > 0 => {
                Ok("error replies".into())
            }
            _ => Err(error),
        },
    }
}

fn p99_ns(rig: &Rig, contender: &mut Contender, loops: usize) -> Result<f64> {
    let mut measure = || Ok(contender.measure(rig.settings.seconds)?.p99_ns);
    if loops == 0 {
        while_awake(rig.cores[0], measure)
    } else {
        measure()
    }
}

fn start_loops(server: &Server, login: &Options, loops: usize) -> Result<Vec<TcpStream>> {
    let (forever, mut request) = (Call::burn(0), Vec::new());
    forever.prepare(&mut login.connect()?)?;
    forever.request(&mut fastrand::Rng::new(), &mut request);
    let connect = |_| Ok(login.connect()?.into_socket().context("no socket")?.into());
    let sockets = (0..loops)
        .map(connect)
        .collect::<Result<Vec<TcpStream>>>()?;
    sockets
        .iter()
        .try_for_each(|mut socket| socket.write_all(&request))?;
    wait_until(server, loops > 0)?;
    Ok(sockets)
}

fn is_unanswered(socket: &TcpStream) -> bool {
    let peeked = socket
        .set_nonblocking(true)
        .and_then(|()| socket.peek(&mut [0]));
    peeked.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}

/// Waits until the server is using CPU time, or until it is not.
fn wait_until(server: &Server, is_busy: bool) -> Result<()> {
    let started = Instant::now();
    while started.elapsed() < Duration::from_secs(20) {
        let before = server.cpu_time()?;
        thread::sleep(Duration::from_millis(50));
        if (server.cpu_time()? > before + Duration::from_millis(3)) == is_busy {
            return Ok(());
        }
    }
    bail!(
        "the server never became {}",
        if is_busy { "busy" } else { "idle" }
    )
}
