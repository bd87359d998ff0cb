//! Blocking pops under races, failures and limits.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use hither_limits::waits::AWAITED_KEYS;

use super::fixtures::*;

#[test]
fn a_long_line_is_served_in_order_without_a_herd() {
    const WAITERS: usize = 200;
    let server = Server::hither(&[]);
    let mut client = server.client();
    let mut waiters =
        Vec::from_iter((0..WAITERS).map(|_| blocked(server.raw(), &mut client, "BLPOP jobs 0")));
    assert_eq!(info(&mut client, "total_blocking_keys"), 1);
    let looks =
        |client: &mut Client| info(client, "keyspace_misses") + info(client, "keyspace_hits");
    let before = looks(&mut client);
    for_each(&mut client, 0..2000, |number| ("SET", number, "unrelated"));
    let (singly, together) = waiters.split_at_mut(WAITERS / 2);
    for (number, waiter) in singly.iter_mut().enumerate() {
        client.command(("RPUSH", "jobs", number)).unwrap();
        assert_eq!(next(waiter), format!("[jobs {number}]"));
    }
    client
        .command(("RPUSH", "jobs", Vec::from_iter(0..together.len())))
        .unwrap();
    for (number, waiter) in together.iter_mut().enumerate() {
        assert_eq!(next(waiter), format!("[jobs {number}]"));
    }
    let looks = looks(&mut client) - before;
    assert!(looks < 8 * WAITERS, "{looks} looks at the key");
    assert_eq!(
        info(&mut client, "blocked_clients") + info(&mut client, "total_blocking_keys"),
        0
    );
}

#[test]
fn no_element_is_lost_or_doubled_while_waiters_time_out_and_are_unblocked() {
    const ELEMENTS: usize = 3000;
    let (server, is_done) = (Server::hither(&["--workers", "4"]), AtomicBool::new(false));
    let consume = |line: &str| {
        let (mut raw, mut taken) = (server.raw(), Vec::new());
        while !is_done.load(Relaxed) {
            if let Some([_, element]) = raw.call(&words(line)).as_slice() {
                taken.push(element.as_str().unwrap().parse::<usize>().unwrap());
            }
        }
        taken
    };
    let taken: Vec<usize> = thread::scope(|scope| {
        let lines = [
            "BLPOP a b 0.001",
            "BRPOP b a 0.002",
            "BLPOP a 0.2",
            "BLPOP b 0.2",
            "BLPOP b a 0.2",
        ];
        let consumers = lines.map(|line| scope.spawn(|| consume(line)));
        let mut client = server.client();
        for number in 0..ELEMENTS {
            client
                .command(("RPUSH", ["a", "b"][number % 2], number))
                .unwrap();
            client.command(("CLIENT", "UNBLOCK", number % 8)).unwrap();
        }
        eventually("the lists are empty", || number(&mut client, "DBSIZE") == 0);
        is_done.store(true, Relaxed);
        consumers
            .into_iter()
            .flat_map(|it| it.join().unwrap())
            .collect()
    });
    assert_eq!(
        (taken.len(), BTreeSet::from_iter(taken).len()),
        (ELEMENTS, ELEMENTS)
    );
}

#[test]
fn a_waiter_that_has_left_takes_nothing() {
    let server = Server::hither(&["--workers", "4"]);
    let mut client = server.client();
    for round in 0..50 {
        let leaver = blocked(server.raw(), &mut client, "BLPOP jobs 0");
        let mut stayer = blocked(server.raw(), &mut client, "BLPOP jobs 0");
        leaver.stream().shutdown(std::net::Shutdown::Both).unwrap();
        client.command(("RPUSH", "jobs", round)).unwrap();
        assert_eq!(next(&mut stayer), format!("[jobs {round}]"));
        await_blocked(&mut client, 0);
    }
}

#[test]
fn an_earlier_key_is_emptied_before_a_later_one_is_touched() {
    let server = Server::hither(&["--workers", "4"]);
    let mut client = server.client();
    let mut waiters =
        Vec::from_iter((0..40).map(|_| blocked(server.raw(), &mut client, "BLPOP high 0")));
    waiters.push(blocked(server.raw(), &mut client, "BLPOP high low 0"));
    run(&mut client, "MULTI");
    client
        .command(("RPUSH", "high", Vec::from_iter(0..41)))
        .unwrap();
    run(&mut client, "RPUSH low chore");
    run(&mut client, "EXEC");
    for (number, waiter) in waiters.iter_mut().enumerate() {
        assert_eq!(next(waiter), format!("[high {number}]"));
    }
}

#[test]
fn a_function_wakes_a_waiter_if_it_commits_and_never_waits_itself() {
    let server = Server::hither(&[]);
    let mut client = server.client();
    client.function_load(runner()).unwrap();
    let mut waiter = blocked(server.raw(), &mut client, "BLPOP jobs 0");
    run(&mut client, "FCALL run 0 BLPOP jobs 0");
    refused(&mut client, "FCALL run_then_trap 0 RPUSH jobs trapped");
    run(&mut client, "FCALL run 0 RPUSH jobs called");
    assert_eq!(next(&mut waiter), "[jobs called]");
}

#[test]
fn waiters_keep_their_order_when_the_tenant_moves_or_is_reset() {
    let site = Site::new();
    let mut client = site.remote();
    let mut waiters =
        [(); 4].map(|()| blocked(raw_login(&site.server, SHOP), &mut client, "BLPOP jobs 0"));
    let moves = [
        "SET shop MEMORY 128mb",
        "SET shop ATTACH no",
        "SET shop ATTACH yes",
        "RESET shop",
    ];
    for (number, (waiter, line)) in waiters.iter_mut().zip(moves).enumerate() {
        site.manage(&format!("TENANT {line}"));
        client.command(("RPUSH", "jobs", number)).unwrap();
        assert_eq!(next(waiter), format!("[jobs {number}]"));
    }
    let mut waiter = blocked(raw_login(&site.server, SHOP), &mut client, "BLPOP jobs 0");
    site.manage("TENANT DROP shop");
    assert_eq!(waiter.receive_until_closed(), "");
}

#[test]
fn waiters_belong_to_one_tenant_and_use_no_time() {
    let server = Server::with_password(&[]);
    let (mut owner, mut stranger) = (tenant(&server, "shop", ""), tenant(&server, "next", ""));
    let mut raw = raw_login(&server, "shop");
    let id = raw.call(&["CLIENT", "ID"]).as_integer().unwrap();
    let mut waiter = blocked(raw, &mut owner, "BLPOP jobs 0");
    let _listener = subscribed(raw_login(&server, "shop"), "SUBSCRIBE news");
    run(&mut stranger, "RPUSH jobs foreign");
    assert_eq!(
        number(&mut stranger, &format!("CLIENT UNBLOCK {id}"))
            + info(&mut stranger, "blocked_clients"),
        0
    );
    let mut operator = server.client();
    eventually("the tenant rests", || {
        let before = usage(&mut operator, "shop", "cpu_us");
        thread::sleep(Duration::from_millis(500));
        usage(&mut operator, "shop", "cpu_us") == before
    });
    run(&mut owner, "RPUSH jobs own");
    assert_eq!(next(&mut waiter), "[jobs own]");
}

#[test]
fn a_full_tenant_can_wait_and_the_keys_are_bounded() {
    let server = Server::with_password(&[]);
    let mut client = tenant(&server, "shop", "MEMORY 2mb");
    let keys = Vec::from_iter((0..=AWAITED_KEYS).map(|number| format!("key:{number}")));
    assert_has(
        refusal(client.command(("BLPOP", &keys, 0))),
        "at most 1024 keys",
    );
    assert_eq!(
        client.command(("BLPOP", &keys[1..], 0.01)).unwrap(),
        Value::Null
    );
    assert_eq!(
        client.command(("BLPOP", pattern(70_000), 0.01)).unwrap(),
        Value::Null
    );
    fill(&mut client, 1000);
    assert_eq!(run(&mut client, "BLPOP jobs 0.01"), Value::Null);
}
