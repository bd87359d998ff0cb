//! Each pair of back ends through a router whose firewall drops packets.

use std::{thread, time::Duration};

use hither_client::{Error, Placement, Transport};
use hither_launch::Network;

use super::fixtures::{count, is_privileged, launch_on, over};
use crate::{
    server::fixtures::{number, pattern, refusal, run},
    support::{Client, Server, Value, bulk},
};

const ACCOUNTS: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
const TOTAL: i64 = 6000;
const STEPS: usize = 150;

/// Makes payments, and returns what each account has gained by them. Every eighth reply is too long for a packet.
fn trade(mut client: Client, seed: u64) -> [i64; ACCOUNTS.len()] {
    let (mut random, mut gains) = (fastrand::Rng::with_seed(seed), [0; ACCOUNTS.len()]);
    for step in 0..STEPS {
        let from = random.usize(..ACCOUNTS.len());
        let to = (from + random.usize(1..ACCOUNTS.len())) % ACCOUNTS.len();
        let amount = random.i64(1..400);
        let paid = client.fcall("transfer", [ACCOUNTS[from], ACCOUNTS[to]], [amount]);
        let paid = paid.unwrap().as_integer().unwrap() * amount;
        (gains[from], gains[to]) = (gains[from] - paid, gains[to] + paid);
        client.command(("INCR", "steps")).unwrap();
        if step % 8 == 0 {
            let moved = client.command(("LMOVE", "ring", "ring", "LEFT", "RIGHT"));
            assert_eq!(moved.unwrap(), bulk(pattern(2000)));
            let balances: Vec<i64> = client.query(("MGET", ACCOUNTS)).unwrap();
            assert_eq!(balances.iter().sum::<i64>(), TOTAL);
        }
    }
    gains
}

/// The total would survive a payment that ran twice, so each balance is checked too.
fn the_closed_economy_holds(server_side: Transport, client_side: Transport, family: usize) {
    if !is_privileged() {
        return;
    }
    let network = Network::routed(2).unwrap();
    network.lose(10).unwrap();
    let launch = launch_on(Network::SERVER[family], server_side);
    let server = network.server.run(|| Server::start(launch));
    network.client.run(|| {
        let (mut auditor, share) = (server.client(), TOTAL / ACCOUNTS.len() as i64);
        auditor.function_load(hither_libraries::BASICS).unwrap();
        auditor
            .command(("MSET", ACCOUNTS.map(|it| (it, share))))
            .unwrap();
        auditor.command(("RPUSH", "ring", pattern(2000))).unwrap();
        // Clones share a connection, and so have several packets under way on it.
        let options = over(server.options(), client_side);
        let placements = [Placement::Server, Placement::Adaptive, Placement::Client];
        let clients = placements.map(|it| options.clone().placement(it).connect().unwrap());
        let traders: Vec<_> = (0..)
            .zip(clients.iter().chain(&clients).cloned())
            .map(|(seed, client)| thread::spawn(move || trade(client, seed)))
            .collect();
        let mut expected = [share; ACCOUNTS.len()];
        for gains in traders.into_iter().map(|it| it.join().unwrap()) {
            expected
                .iter_mut()
                .zip(gains)
                .for_each(|(balance, gain)| *balance += gain);
        }
        assert_eq!(
            auditor.query::<Vec<i64>>(("MGET", ACCOUNTS)).unwrap(),
            expected
        );
        assert_eq!(number(&mut auditor, "INCRBY steps 0"), 6 * STEPS);
        assert!(clients[2].placement_counts().on_client > 0);
        assert!(count(&server, "repeated") > 20);
    });
    assert!(network.lost().unwrap() > 100);
}

#[test]
fn the_closed_economy_holds_at_ten_percent_loss_through_the_kernel() {
    the_closed_economy_holds(Transport::Udp, Transport::Udp, 0);
}

#[test]
fn the_closed_economy_holds_at_ten_percent_loss_past_the_kernel() {
    the_closed_economy_holds(Transport::Xdp, Transport::Xdp, 0);
}

#[test]
fn the_closed_economy_holds_at_ten_percent_loss_with_bypass_on_the_server_and_ipv6() {
    the_closed_economy_holds(Transport::Xdp, Transport::Udp, 1);
}

#[test]
fn the_closed_economy_holds_at_ten_percent_loss_with_bypass_on_the_client_and_ipv6() {
    the_closed_economy_holds(Transport::Udp, Transport::Xdp, 1);
}

#[test]
fn an_outage_delays_a_request_and_a_closed_firewall_is_named() {
    if !is_privileged() {
        return;
    }
    let network = Network::routed(1).unwrap();
    let launch = launch_on(Network::SERVER[0], Transport::Udp);
    let server = network.server.run(|| Server::start(launch));
    network.client.run(|| {
        let options = over(server.options(), Transport::Udp);
        let mut patient = options.connect().unwrap();
        let mut hasty = patient.with_request_timeout(Duration::from_millis(100));
        network.lose(100).unwrap();
        let outcome = hasty.command(("INCR", "n"));
        assert!(
            matches!(outcome, Err(Error::Timeout(_) | Error::Unsent(_))),
            "{outcome:?}"
        );
        let error = refusal(options.connect_timeout(Duration::from_secs(2)).connect());
        assert!(error.contains("let UDP through"), "{error}");
        network.lose(0).unwrap();
        let was_sent = outcome.is_err_and(|error| error.outcome_is_unknown());
        assert_eq!(
            run(&mut patient, "INCR n"),
            Value::Integer(1 + i64::from(was_sent))
        );
    });
}
