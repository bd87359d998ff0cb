//! The port in front of a made-up server, for the states that a real one cannot be held in.

use std::{
    io::{self, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    os::unix::net::UnixStream,
    sync::{
        Arc,
        atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use hither_limits::{
    MIB,
    monitoring::{
        CONSOLE_ROWS, HTTP_ALL_TENANTS_REQUESTS, HTTP_OPERATOR_REQUESTS, HTTP_TENANT_REQUESTS,
        LABELLED_FUNCTIONS, SCRAPED_FUNCTIONS, WORKER_STALL_SECONDS,
    },
};
use parking_lot::Mutex;

use crate::{
    meter::{Meter, REQUEST_COST, thread_time},
    turns::Turns,
    *,
};

/// A tenant whose figures take long to read.
const COSTLY: usize = 7777;
const REPLY_BYTES: usize = 32 * MIB;

fn burn(ms: u64) {
    let end = thread_time() + Duration::from_millis(ms);
    while thread_time() < end {}
}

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
        if self.0 == COSTLY {
            burn(300);
        }
        Reading::default()
    }

    fn functions(&self, least_calls: u64) -> (Vec<FunctionReading>, usize) {
        let named = |number: usize| FunctionReading {
            name: number.to_string(),
            server_calls: (number * TENANTS + self.0) as u64,
            ..FunctionReading::default()
        };
        let all = (0..self.0.min(LABELLED_FUNCTIONS)).map(named);
        let count = all.len();
        let found = all.filter(|it| it.server_calls >= least_calls);
        (found.collect(), count)
    }

    fn labelled_functions(&self) -> (Vec<FunctionReading>, usize) {
        (self.functions(0).0, 0)
    }

    fn attached(&self) -> Vec<AttachedClient> {
        Vec::new()
    }
}

const TENANTS: usize = 1000;

struct Pretence {
    /// Its condition, and its stall in seconds.
    state: Mutex<(Condition, u64)>,
    /// The tenant that every login is of.
    tenant: usize,
    logins_left: AtomicUsize,
    billed_us: Arc<AtomicU64>,
}

impl Source for Pretence {
    fn condition(&self) -> Condition {
        self.state.lock().0
    }

    fn stall(&self) -> Duration {
        Duration::from_secs(self.state.lock().1)
    }

    fn has_password(&self) -> bool {
        false
    }

    fn log_in(&self, _: &[u8], _: &[u8], _: SocketAddr) -> Option<Viewer> {
        let billed_us = self.billed_us.clone();
        let bill = move |time: Duration| _ = billed_us.fetch_add(time.as_micros() as u64, SeqCst);
        (self.logins_left.fetch_sub(1, SeqCst) > 0).then(|| Viewer {
            bill: Arc::new(bill),
            ..viewer(self.tenant)
        })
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
        let (near, mut far) = UnixStream::pair()?;
        near.set_nonblocking(true)?;
        thread::spawn(move || {
            far.read_to_end(&mut Vec::new())?;
            far.write_all(&vec![b'x'; REPLY_BYTES])
        });
        Ok(near)
    }
}

fn viewer(number: usize) -> Viewer {
    Viewer {
        tenant: Numbered::boxed(number),
        role: "any",
        is_operator: number == 0,
        bill: Arc::new(|_| {}),
    }
}

/// Returns the server, and a function that gets a path's status and body.
fn start(tenant: usize) -> (Arc<Pretence>, impl Fn(&str) -> (u16, String)) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let source = Arc::new(Pretence {
        state: Mutex::new((Condition::Ready, 0)),
        tenant,
        logins_left: AtomicUsize::new(usize::MAX),
        billed_us: Arc::default(),
    });
    let (has_console, tls) = (true, None);
    serve(listener, source.clone(), Options { has_console, tls }).unwrap();
    let get = move |path: &str| {
        let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
        let method = if path == console::COMMANDS {
            "POST"
        } else {
            "GET"
        };
        let head = format!("{method} {path} HTTP/1.0\r\nx-hither-console: 1\r\n");
        write!(stream, "{head}content-length: 0\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        (head[9..12].parse().unwrap(), body.to_owned())
    };
    (source, get)
}

#[test]
fn each_condition_has_its_statuses() {
    let (source, get) = start(0);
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
        *source.state.lock() = state;
        let answers = ["/healthz", "/readyz", "/metrics?tenant=1"].map(&get);
        assert!(answers[1].1.starts_with(word), "{state:?}");
        assert_eq!(answers.map(|it| it.0), statuses, "{state:?}");
    }
}

#[test]
fn the_tenants_with_the_most_functions_give_way_in_a_scrape() {
    let (_source, get) = start(0);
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
    let rows = table["view"]["rows"].as_array().unwrap().iter();
    let calls = rows.map(|it| it["server_calls"].as_u64().unwrap() as usize);
    assert!(calls.eq((0..64 * TENANTS).rev().take(CONSOLE_ROWS)));
}

#[test]
fn passing_replies_on_is_billed() {
    let (source, get) = start(0);
    assert_eq!(get(console::COMMANDS).1.len(), REPLY_BYTES);
    let billed = Duration::from_micros(source.billed_us.load(SeqCst));
    assert!(billed > 10 * REQUEST_COST, "{billed:?}");
}

#[test]
fn a_login_that_is_revoked_while_its_request_waits_gets_nothing() {
    let (source, get) = start(COSTLY);
    source.logins_left.store(2, SeqCst);
    assert_eq!([get("/metrics").0, get("/metrics").0], [200, 401]);
}

#[tokio::test]
async fn an_answer_pauses_once_its_tenant_has_had_its_part_and_the_next_does_not() {
    let (turns, meter) = (Turns::default(), Meter::default());
    let claim = |number| Arc::new(turns.claim(&viewer(number)).unwrap());
    let connection = async {
        let greedy = claim(1);
        meter.start(greedy.clone());
        burn(110);
        let started = Instant::now();
        tokio::task::yield_now().await;
        assert!(started.elapsed() >= Duration::from_millis(200));

        // If this held up the connection's next request, the test would not end.
        greedy.charge(Duration::from_secs(3600));
        drop(greedy);
        tokio::task::yield_now().await;
    };
    let patience = Duration::from_secs(60);
    (tokio::time::timeout(patience, meter.run(connection)).await).unwrap();
    let waits = [0, 1, 2].map(|number| claim(number).start().is_some());
    assert_eq!(waits, [false, true, false]);
}

#[test]
fn a_further_login_of_the_operators_tenant_does_not_hold_up_the_operator() {
    let turns = Turns::default();
    let all = |viewer: Viewer| Vec::from_iter(std::iter::from_fn(|| turns.claim(&viewer).ok()));
    let guests = all(Viewer {
        is_operator: false,
        ..viewer(0)
    });
    let operators = all(viewer(0));
    assert_eq!(
        [guests.len(), operators.len()],
        [HTTP_TENANT_REQUESTS, HTTP_OPERATOR_REQUESTS]
    );
    for turn in [&guests[0], &operators[0]] {
        turn.charge(Duration::from_secs(3600));
    }
    assert!(guests[0].start().is_some() && operators[0].start().is_none());
}

#[test]
fn a_few_tenants_cannot_take_every_place() {
    let (turns, mut held) = (Turns::default(), Vec::new());
    let served = (1..).take_while(|&number| {
        let before = held.len();
        held.extend(std::iter::from_fn(|| turns.claim(&viewer(number)).ok()));
        held.len() > before
    });
    assert!(served.count() > HTTP_ALL_TENANTS_REQUESTS / 2);
    assert_eq!(held.len(), HTTP_ALL_TENANTS_REQUESTS);
    assert!(turns.claim(&viewer(0)).is_ok());
}
