//! Adaptive placement: which calls leave, and when. Nothing here depends on how fast that is.

use std::{
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use hither_client::AsyncClient;

use super::fixtures::*;

/// A few milliseconds of `follow`.
const HEAVY_ROUNDS: u64 = 4_000_000;

fn chained_shop() -> Site {
    let site = shop();
    for_each(&mut site.remote(), 0..200, |key| {
        ("SET", key, (key + 1) % 200)
    });
    site
}

/// Sends all the requests in one write, and returns for each the values that it was handed back
/// with, or nothing if it ran on the server.
fn burst(raw: &mut Raw, lines: &[String]) -> Vec<Option<usize>> {
    raw.send_bytes(String::from_iter(
        lines.iter().map(|line| format!("FCALL_PLACED {line}\r\n")),
    ));
    let shipped = |reply: Value| Some(reply.as_slice().unwrap().get(8)?.as_slice()?.len());
    lines.iter().map(|_| shipped(raw.receive())).collect()
}

#[test]
fn only_heavy_calls_leave_and_only_when_others_wait() {
    let site = chained_shop();
    let raw = &mut raw_login(&site.server, SHOP);
    let [heavy, cheap] = [
        format!("a follow 1 0 2 {HEAVY_ROUNDS}"),
        "a get1 1 0".into(),
    ];
    for _ in 0..20 {
        assert_eq!(burst(raw, std::slice::from_ref(&heavy)), [None]);
    }
    assert_eq!(burst(raw, &vec![cheap.clone(); 200]), [None; 200]);
    assert!(figure(&site, "follow", "cost_ns") > 20 * figure(&site, "get1", "cost_ns"));

    let mix = Vec::from_iter([&cheap, &heavy].into_iter().cycle().take(128).cloned());
    eventually("heavy calls leave", || burst(raw, &mix).contains(&Some(1)));
    assert_eq!(figure(&site, "get1", "pushed_back"), 0);

    // A stock client's calls stay, however many wait.
    let before = figure(&site, "follow", "pushed_back");
    for_each(&mut site.remote(), 0..32, |_| {
        ("FCALL", "follow", 1, 0, 2, HEAVY_ROUNDS)
    });
    assert_eq!(figure(&site, "follow", "pushed_back"), before);
}

#[test]
fn a_call_that_turns_out_heavy_is_stopped_and_takes_its_reads_along() {
    let site = chained_shop();
    let raw = &mut raw_login(&site.server, SHOP);
    let call = |rounds| format!("a follow 1 0 5 {rounds}");
    let mix = Vec::from_iter([0, 0, 0, 5 * HEAVY_ROUNDS].repeat(16).into_iter().map(call));
    // Five reads, and the declared key once more.
    eventually("a call leaves in mid-run", || {
        burst(raw, &mix).iter().any(|it| *it >= Some(5))
    });
    assert_eq!(raw.call(&words("FCALL follow 1 0 5 0")), bulk("5"));
}

#[test]
fn the_costs_of_a_read_and_of_a_start_are_measured_for_each_transport() {
    let site = chained_shop();
    let (mut other, mut client) = (site.remote(), finisher(&site));
    let names = ["read_cost_tcp_ns", "start_cost_ns", "read_cost_unix_ns"];
    let before = names.map(|name| info(&mut other, name));
    eventually("a fetch is timed", || {
        client.fcall("follow", 0, (100, 0)).unwrap();
        info(&mut other, names[0]) != before[0]
    });
    let raw = &mut raw_login(&site.server, SHOP);
    eventually("a start is timed", || {
        burst(raw, &vec!["a noop 0".into(); 64]);
        info(&mut other, names[1]) != before[1]
    });
    assert_eq!(info(&mut other, names[2]), before[2]);
}

fn with_client(options: Options, placement: Placement, body: impl AsyncFnOnce(AsyncClient)) {
    let options = options.user(SHOP).password(SECRET).placement(placement);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    runtime.unwrap().block_on(async {
        let test = body(options.connect_async().await.unwrap());
        tokio::time::timeout(Duration::from_secs(120), test)
            .await
            .unwrap();
    });
}

#[test]
fn under_load_an_adaptive_client_and_the_server_both_run_calls() {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    let site = chained_shop();
    with_client(site.server.options(), Placement::Adaptive, async |client| {
        let mut tasks = tokio::task::JoinSet::new();
        for start in 0..64 {
            let client = client.clone();
            tasks.spawn(async move {
                while !IS_DONE.load(Relaxed) {
                    let end = client.fcall("follow", start, (3, HEAVY_ROUNDS / 4)).await;
                    assert_eq!(end.unwrap(), bulk((start + 3).to_string()));
                    let counts = client.placement_counts();
                    IS_DONE.fetch_or(counts.on_client.min(counts.on_server) > 100, Relaxed);
                }
            });
        }
        tasks.join_all().await;
    });
}

#[test]
fn endless_calls_on_a_client_hold_up_neither_other_calls_nor_commands() {
    let site = chained_shop();
    with_client(site.server.options(), Placement::Client, async |client| {
        let cores = std::thread::available_parallelism().unwrap().get();
        let endless = Vec::from_iter((0..=cores.min(32)).map(|_| {
            let client = client.clone();
            tokio::spawn(async move { client.fcall("burn", (), 0).await })
        }));
        for _ in 0..3 {
            let end = client.fcall("follow", 0, (4, HEAVY_ROUNDS)).await.unwrap();
            assert_eq!(
                (end, client.command(("GET", 0)).await.unwrap()),
                (bulk("4"), bulk("1"))
            );
        }
        assert_eq!(client.placement_counts().on_client, 3);
        assert!(endless.iter().all(|call| !call.is_finished()));
    });
}

#[test]
fn calls_that_nobody_polls_any_more_do_not_keep_others_from_their_turn() {
    let site = chained_shop();
    with_client(site.server.options(), Placement::Client, async |client| {
        client.fcall("noop", (), ()).await.unwrap();
        let mut neglected = Vec::new();
        for _ in 0..std::thread::available_parallelism().unwrap().get().min(32) {
            let mut call = Box::pin(client.fcall("burn", (), 0));
            assert!(
                tokio::time::timeout(Duration::from_millis(100), &mut call)
                    .await
                    .is_err()
            );
            neglected.push(call);
        }
        let end = client.fcall("follow", 0, (2, HEAVY_ROUNDS)).await;
        assert_eq!(end.unwrap(), bulk("2"));
    });
}

#[test]
fn a_saturated_client_offers_no_calls_until_it_has_room_again() {
    static OFFERS: AtomicUsize = AtomicUsize::new(0);
    let site = chained_shop();
    let proxy = Proxy::rewriting(site.server.address(), |words| {
        let is_offer = words[0] == b"FCALL_PLACED" && words[1] == b"a";
        OFFERS.fetch_add(is_offer.into(), Relaxed);
    });
    with_client(proxy.options(), Placement::Adaptive, async |client| {
        let is_offered = async || {
            let before = OFFERS.load(Relaxed);
            assert_eq!(client.fcall("get1", 0, ()).await.unwrap(), bulk("1"));
            OFFERS.load(Relaxed) > before
        };
        let here = client.with_placement(Placement::Client);
        here.fcall("noop", (), ()).await.unwrap();
        while !is_offered().await {}
        let mut endless = tokio::task::JoinSet::new();
        for _ in 0..8 * std::thread::available_parallelism().unwrap().get() {
            let here = here.clone();
            endless.spawn(async move { here.fcall("burn", (), 0).await });
        }
        while is_offered().await {}
        endless.shutdown().await;
        assert!(is_offered().await);
    });
}
