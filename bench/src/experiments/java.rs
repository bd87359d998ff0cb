//! YCSB's own workloads in a JVM: attached to Hither, or through Jedis on Valkey's Unix socket.

use std::{
    env,
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use hither_launch::{Launch, Server, program};

use crate::{
    Axis, Check, Plot, Table,
    contest::take_few_turns,
    figures::{count, median, rate, ratio},
    rig::{Rig, pin},
};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../bindings/java");
const WORKLOADS: [(&str, &str); 6] = [
    ("a", "A: 50% reads, 50% updates"),
    ("b", "B: 95% reads, 5% updates"),
    ("c", "C: reads"),
    ("d", "D: 95% reads of the latest, 5% inserts"),
    ("e", "E: 95% scans of 1 to 100, 5% inserts"),
    ("f", "F: 50% reads, 50% read and update"),
];
/// Each store gets whichever of these numbers of threads suits it best.
const THREADS: [usize; 4] = [1, 2, 8, 32];
/// A fixed heap in huge pages and the collector with the cheapest barriers, for both stores.
const JVM_FLAGS: &str = "-Xms512m -Xmx512m -XX:+UseSerialGC -XX:+UseTransparentHugePages";

pub fn measure(rig: &Rig) -> Result<Table> {
    pin(&rig.cores)?;
    rig.progress("building the jars");
    let (jar, sockets) = (build(&rig.settings.hither)?, tempfile::tempdir()?);
    let [hither, valkey] = ["hither", "valkey"].map(|name| sockets.path().join(name));
    let hither_launch = Launch::hither(&rig.settings.hither)
        .args(["--workers", "1", "--socket"])
        .args([&hither]);
    let valkey_launch = rig
        .fast_valkey()
        .cores(&rig.cores)
        .args(["--unixsocket"])
        .args([&valkey]);
    let mut sides = [
        Side::start(&jar, hither_launch, "Hither", &hither)?,
        Side::start(&jar, valkey_launch, "Valkey", &valkey)?,
    ];
    let records = (rig.settings.keys / 10).max(1);
    rig.progress("loading data");
    for side in &mut sides {
        side.ask(records.into(), 1, Duration::ZERO, "a")?;
    }

    let caption = format!(
        "Operations a second of YCSB 0.17.0 in Java, starting with {} records of ten 100 B fields. Each store and \
         its JVM share the same cores, with the number of client threads at which it was fastest.",
        count(records)
    );
    let mut table = Table::new(
        caption,
        &["", "Hither, attached", "Valkey, Jedis on a Unix socket"],
    );
    let x = Axis::steps("Workload", WORKLOADS.map(|it| it.0.to_uppercase()));
    let mut plot = Plot::bars("YCSB in Java", x, Axis::rate("Operations").log());
    let (mut ours, mut most) = (Vec::new(), 0.0_f64);
    for (workload, what) in WORKLOADS {
        rig.progress(what);
        let trial = rig.settings.seconds / 2;
        let threads = [
            sides[0].best_threads(workload, trial)?,
            sides[1].best_threads(workload, trial)?,
        ];
        let rates = take_few_turns(rig, 2, |side, length| {
            sides[side].run(workload, threads[side], 2 * length)
        })?;
        let rates: Vec<f64> = rates.into_iter().map(median).collect();
        plot.step("Hither, attached", rates[0]);
        plot.step("Valkey, Jedis", rates[1]);
        if workload != "e" {
            ours.push(rate(rates[0]));
            most = most.max(rates[0] / rates[1]);
        }
        let cells = [0, 1].map(|side| format!("{} with {}", rate(rates[side]), threads[side]));
        table.add(
            what,
            cells,
            Some(Check::at_least(10.0, "x", rates[0] / rates[1])),
        );
    }
    table.plot(plot);
    let theirs = "A, B, C, D and F run at 180, 279, 289, 227 and 149 k/s, up to 7.4x the better of Redis and Plasma; it cannot run E";
    table.paper(
        "Lightning, figure 9",
        theirs,
        format!("{}, up to {} Valkey", ours.join(", "), ratio(most)),
    );
    Ok(table)
}

/// Packs the native library that lies beside the `hither` binary, and returns the jar that runs YCSB.
fn build(hither: &Path) -> Result<PathBuf> {
    let target = hither.canonicalize()?.with_file_name("");
    let jdk = program("java", "javac")?.canonicalize()?;
    let output = Command::new(program("java", "mvn")?)
        .args(["--batch-mode", "--quiet", "-DskipTests", "package"])
        .arg(format!("-Dhither.target={}", target.display()))
        .envs(
            jdk.ancestors()
                .nth(2)
                .filter(|_| env::var_os("JAVA_HOME").is_none())
                .map(|it| ("JAVA_HOME", it)),
        )
        .current_dir(SOURCES)
        .output()?;
    ensure!(
        output.status.success(),
        "Maven failed: {}",
        String::from_utf8_lossy(&output.stdout)
    );
    Ok(target.join("java/hither-ycsb/hither-ycsb.jar"))
}

/// A server, and a JVM that runs rounds against it.
struct Side {
    server: Server,
    jvm: Child,
    answers: BufReader<ChildStdout>,
    complaints: tempfile::NamedTempFile,
}

impl Side {
    fn start(jar: &Path, launch: Launch, store: &str, socket: &Path) -> Result<Self> {
        let (server, complaints) = (launch.start()?, tempfile::NamedTempFile::new()?);
        let mut jvm = Command::new(program("java", "java")?)
            .args(JVM_FLAGS.split(' '))
            .args(["-Xlog:disable", "-cp"])
            .arg(jar)
            .arg("hither.ycsb.Rounds")
            .arg(format!("db=hither.ycsb.{store}Client"))
            .arg(format!(
                "{}.socket={}",
                store.to_lowercase(),
                socket.display()
            ))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(complaints.reopen()?)
            .spawn()?;
        let answers = BufReader::new(jvm.stdout.take().context("the JVM has no output")?);
        Ok(Self {
            server,
            jvm,
            answers,
            complaints,
        })
    }

    fn best_threads(&mut self, workload: &str, length: Duration) -> Result<usize> {
        // The JVM compiles each workload's code on first meeting it.
        self.run(workload, 1, 2 * length)?;
        let mut best = (0.0, 1);
        for threads in THREADS {
            let rate = self.run(workload, threads, length)?;
            best = if rate > best.0 { (rate, threads) } else { best };
        }
        Ok(best.1)
    }

    /// Inserts go on where those of earlier rounds ended.
    fn run(&mut self, workload: &str, threads: usize, length: Duration) -> Result<f64> {
        let records = self.server.connect()?.query(("ZCARD", "usertable"))?;
        self.ask(records, threads, length, workload)
    }

    fn ask(
        &mut self,
        records: u64,
        threads: usize,
        length: Duration,
        workload: &str,
    ) -> Result<f64> {
        let (micros, mut answer) = (length.as_micros(), String::new());
        let input = self.jvm.stdin.as_mut().context("the JVM has no input")?;
        // If the JVM has ended, what it said is the better error.
        let _ = writeln!(
            input,
            "{records} {threads} {micros} {SOURCES}/ycsb/workloads/{workload}.properties"
        );
        self.answers.read_line(&mut answer)?;
        answer.trim().parse().with_context(|| {
            let complaints = std::fs::read_to_string(&self.complaints).unwrap_or_default();
            let lines = complaints.lines().filter(|it| !it.starts_with("DBWrapper"));
            format!(
                "YCSB failed: {answer}{}",
                lines.collect::<Vec<_>>().join("\n")
            )
        })
    }
}

impl Drop for Side {
    fn drop(&mut self) {
        let _ = self.jvm.kill();
        let _ = self.jvm.wait();
    }
}
