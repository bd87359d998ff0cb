//! The port in front of a made-up server, for the states that a real one cannot be held in.

use std::{
    io::{self, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    os::unix::net::UnixStream,
    sync::Arc,
    time::{Duration, Instant},
};

use hither_limits::monitoring::{LABELLED_FUNCTIONS, SCRAPED_FUNCTIONS, WORKER_STALL_SECONDS};
use parking_lot::Mutex;

use crate::*;

/// Each tenant has as many functions as its number says, up to the most that have labels.
struct Numbered(usize, String);

impl Numbered {
    fn boxed(number: usize) -> Box<dyn Watched> {
        Box::new(Self(number, number.to_string()))
    }
}

impl Watched for Numbered {
    fn name(&self) -> &str {
        &self.1
    }

    fn serial(&self) -> u64 {
        self.0 as u64
    }

    fn pulse(&self) -> Pulse {
        Pulse::default()
    }

    fn reading(&self) -> Reading {
        Reading::default()
    }

    fn functions(&self) -> Vec<FunctionReading> {
        let named = |number: usize| FunctionReading {
            name: number.to_string(),
            ..FunctionReading::default()
        };
        (0..self.0.min(LABELLED_FUNCTIONS)).map(named).collect()
    }

    fn labelled_functions(&self) -> (Vec<FunctionReading>, usize) {
        (self.functions(), 0)
    }

    fn attached(&self) -> Vec<AttachedClient> {
        Vec::new()
    }

    fn bill(&self, _: Duration) {}
}

const TENANTS: usize = 1000;

/// Its condition, and its stall in seconds.
struct Pretence(Mutex<(Condition, u64)>);

impl Source for Pretence {
    fn condition(&self) -> Condition {
        self.0.lock().0
    }

    fn stall(&self) -> Duration {
        Duration::from_secs(self.0.lock().1)
    }

    fn has_password(&self) -> bool {
        false
    }

    fn log_in(&self, _: &[u8], _: &[u8], _: SocketAddr) -> Option<Viewer> {
        Some(viewer(0))
    }

    fn tenant(&self, name: &str) -> Option<Box<dyn Watched>> {
        name.parse().ok().map(Numbered::boxed)
    }

    fn tenants_after(&self, name: &str, count: usize) -> Vec<Box<dyn Watched>> {
        let first = name.parse().map_or(0, |last: usize| last + 1);
        (first..TENANTS).take(count).map(Numbered::boxed).collect()
    }

    fn figures(&self) -> Vec<Figure> {
        Vec::new()
    }

    fn connect(&self, _: SocketAddr, _: SocketAddr) -> io::Result<UnixStream> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

fn viewer(number: usize) -> Viewer {
    Viewer {
        tenant: Numbered::boxed(number),
        role: "any",
        is_operator: number == 0,
    }
}

/// Returns the server, and a function that gets a path's status and body.
fn start() -> (Arc<Pretence>, impl Fn(&str) -> (u16, String)) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let source = Arc::new(Pretence(Mutex::new((Condition::Ready, 0))));
    let (has_console, tls) = (true, None);
    serve(listener, source.clone(), Options { has_console, tls }).unwrap();
    let get = move |path: &str| {
        let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
        write!(stream, "GET {path} HTTP/1.0\r\nx-hither-console: 1\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        (head[9..12].parse().unwrap(), body.to_owned())
    };
    (source, get)
}

#[test]
fn each_condition_has_its_statuses() {
    let (source, get) = start();
    for (state, statuses, word) in [
        ((Condition::Loading, 0), [200, 503, 503], "loading"),
        (
            (Condition::Ready, WORKER_STALL_SECONDS - 1),
            [200, 200, 200],
            "ready",
        ),
        (
            (Condition::Ready, WORKER_STALL_SECONDS),
            [503, 503, 200],
            "stalled",
        ),
        ((Condition::DiskFault, 0), [200, 503, 200], "disk fault"),
        ((Condition::Stopping, 0), [200, 503, 200], "stopping"),
    ] {
        *source.0.lock() = state;
        let answers = ["/healthz", "/readyz", "/metrics?tenant=1"].map(&get);
        assert!(answers[1].1.starts_with(word), "{state:?}");
        assert_eq!(answers.map(|it| it.0), statuses, "{state:?}");
    }
}

#[test]
fn the_tenants_with_the_most_functions_give_way_in_a_scrape() {
    let (_source, get) = start();
    let text = get("/metrics").1;
    let functions = |start: &str| {
        text.matches(&format!("\nhither_function_kills_total{{{start}"))
            .count()
    };
    assert!((SCRAPED_FUNCTIONS - TENANTS..=SCRAPED_FUNCTIONS).contains(&functions("")));
    let each = [5, 20, 64, 999].map(|it| functions(&format!("tenant=\"{it}\",")));
    assert_eq!(each, [5, 20, 20, 20]);
    assert!(text.contains("\nhither_unlabelled_functions{tenant=\"64\"} 44\n"));

    let table: serde_json::Value = serde_json::from_str(&get("/api/functions").1).unwrap();
    assert_eq!(table["view"]["count"], 64 * 63 / 2 + 64 * (TENANTS - 64));
    assert_eq!(table["view"]["rows"].as_array().unwrap().len(), 200);
}

#[tokio::test]
async fn a_tenant_that_has_had_its_part_waits_and_others_do_not() {
    let turns = turns::Turns::default();
    let [operator, greedy, modest] = [0, 1, 2].map(|it| turns.claim(&viewer(it)).unwrap());
    let started = Instant::now();
    operator.charge(Duration::from_secs(3600));
    greedy.charge(Duration::from_millis(110));
    for turn in [operator, modest] {
        tokio::time::timeout(Duration::ZERO, turn.wait())
            .await
            .unwrap();
    }
    drop(greedy);
    turns.claim(&viewer(1)).unwrap().wait().await;
    assert!(started.elapsed() >= Duration::from_millis(200));
}
