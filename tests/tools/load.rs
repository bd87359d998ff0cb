//! The load generator: it sends what it says, times it honestly, and lets no bad reply pass.

use std::time::Duration;

use hither_load::{
    Error, Generator, Plan, Report, Until, Workload,
    workloads::{Access, Dataset, Fill, Modify, Records, Scans},
};

use crate::support::Server;

fn reads(keys: u32) -> Records {
    Records::new(Dataset::new(keys, 0.0).unwrap(), 0, Access::Plain)
}

fn run(
    server: &Server,
    workload: &dyn Workload,
    plan: Plan,
    requests: u64,
) -> Result<Report, Error> {
    Generator::connect(&[server.options()], &plan)?.run(workload, Until::Sent(requests))
}

#[test]
fn exactly_the_requests_that_are_reported_reach_the_server() {
    let server = Server::valkey(&[]);
    for rate in [None, Some(1e6)] {
        let plan = Plan {
            connections: 5,
            pipeline: 7,
            threads: 2,
            rate,
            ..Plan::default()
        };
        server.client().command("FLUSHALL").unwrap();
        let fill = Fill::new(&Dataset::new(1001, 0.0).unwrap());
        assert_eq!(
            run(&server, &fill, plan.clone(), 1001)
                .unwrap()
                .operations(),
            1001
        );
        assert_eq!(
            server.client().command("DBSIZE").unwrap().as_integer(),
            Some(1001)
        );
        run(&server, &reads(1001), plan, 5000).unwrap();
    }
}

#[test]
fn an_operation_of_two_round_trips_counts_once() {
    let (server, dataset) = (Server::valkey(&[]), Dataset::new(300, 0.99).unwrap());
    let calls = |command: &str| -> u64 {
        let stats: String = server.client().query(("INFO", "commandstats")).unwrap();
        let rest = stats.split(&format!("cmdstat_{command}:calls=")).nth(1);
        rest.unwrap().split(',').next().unwrap().parse().unwrap()
    };
    for rate in [None, Some(1e6)] {
        let plan = Plan {
            connections: 3,
            pipeline: 7,
            rate,
            ..Plan::default()
        };
        let run_alone = |workload: &dyn Workload| {
            workload.prepare(&mut server.client()).unwrap();
            server.client().command(("CONFIG", "RESETSTAT")).unwrap();
            assert_eq!(
                run(&server, workload, plan.clone(), 2000)
                    .unwrap()
                    .operations(),
                2000
            );
        };
        run_alone(&Modify::new(dataset.clone(), Access::Plain));
        assert_eq!(calls("get"), 2000);
        assert!((900..1100).contains(&calls("set")));
        run_alone(&Scans::new(dataset.clone(), Access::Plain));
        assert_eq!(
            [calls("zrange"), calls("set")],
            [calls("mget"), calls("zadd")]
        );
        assert_eq!(calls("mget") + calls("zadd"), 2000);
        let records: u64 = server.client().query("DBSIZE").unwrap();
        assert_eq!(records, 300 + calls("set") + 1);
    }
}

#[test]
fn requests_beyond_the_end_of_a_run_are_not_overdue() {
    let (server, reads) = (Server::valkey(&[]), reads(1));
    reads.prepare(&mut server.client()).unwrap();
    let plan = Plan {
        rate: Some(1e9),
        ..Plan::default()
    };
    assert_eq!(
        run(&server, &reads, plan, 20_000).unwrap().operations(),
        20_000
    );
}

#[test]
fn batches_larger_than_the_sockets_buffers_get_through() {
    let server = Server::valkey(&[]);
    let dataset = Dataset::new(4, 0.0).unwrap().sized(16, 1 << 20).unwrap();
    let mix = Records::new(dataset, 50, Access::Plain);
    mix.prepare(&mut server.client()).unwrap();
    let plan = Plan {
        connections: 1,
        pipeline: 40,
        ..Plan::default()
    };
    assert_eq!(run(&server, &mix, plan, 80).unwrap().operations(), 80);
}

#[test]
fn misses_errors_and_wrong_values_each_spoil_a_run() {
    let server = Server::valkey(&[]);
    let faults = || match run(&server, &reads(1), Plan::default(), 60) {
        Err(Error::Faulty(faults)) => [faults.misses, faults.errors, faults.wrong],
        other => panic!("{other:?}"),
    };
    let key = format!("bench:{:024}", 0);
    assert_eq!(faults(), [60, 0, 0]);
    server.client().command(("LPUSH", &key, "a list")).unwrap();
    assert_eq!(faults(), [0, 60, 0]);
    server.client().set(&key, [b'v'; 100]).unwrap();
    assert_eq!(faults(), [0, 0, 60]);
}

#[test]
fn an_open_loop_charges_a_stall_to_every_request_that_was_due() {
    let (server, gets) = (Server::valkey(&[]), reads(1));
    gets.prepare(&mut server.client()).unwrap();
    let plan = Plan {
        connections: 1,
        rate: Some(10_000.0),
        ..Plan::default()
    };
    let mut generator = Generator::connect(&[server.options()], &plan).unwrap();
    server.client().command(("CLIENT", "PAUSE", 2000)).unwrap();
    let report = generator.run(&gets, Until::Sent(100)).unwrap();
    // All hundred are due within about 10 ms. A closed loop would send one, and only that one would wait.
    assert!(report.latency(50.0) > Duration::from_millis(500));
}

#[test]
fn a_server_that_stops_answering_ends_the_run() {
    let server = Server::valkey(&[]);
    let plan = Plan {
        patience: Duration::from_millis(50),
        ..Plan::default()
    };
    let mut generator = Generator::connect(&[server.options()], &plan).unwrap();
    server
        .client()
        .command(("CLIENT", "PAUSE", 600_000))
        .unwrap();
    let outcome = generator.run(&reads(1), Until::Sent(100));
    assert!(matches!(
        outcome,
        Err(Error::Stalled {
            answered: 0,
            unanswered: 50
        })
    ));
}

#[test]
fn load_is_spread_over_logins_as_skewed_as_asked() {
    let server = Server::valkey(&[]);
    let logins: Vec<_> = (0..10).map(|it| server.options().database(it)).collect();
    let plan = Plan {
        tenant_skew: 0.99,
        ..Plan::default()
    };
    let fill = Fill::new(&Dataset::new(5000, 0.0).unwrap());
    Generator::connect(&logins, &plan)
        .unwrap()
        .run(&fill, Until::Sent(5000))
        .unwrap();
    let keys = |login: &hither_client::Options| login.connect().unwrap().command("DBSIZE").unwrap();
    let mut keys: Vec<_> = logins
        .iter()
        .filter_map(|it| keys(it).as_integer())
        .collect();
    keys.sort_unstable();
    // The law gives the last of ten 173 in 5,000, and the first 1,691.
    assert!(
        (120..220).contains(&keys[0]) && (1550..1850).contains(&keys[9]),
        "{keys:?}"
    );
}
