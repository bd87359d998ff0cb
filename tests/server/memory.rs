//! One tenant's memory: at the limit, after it, and as its quota changes.

use std::{
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    thread,
};

use super::fixtures::*;

#[test]
fn at_the_limit_writes_get_oom_while_reads_and_deletes_work() {
    let server = Server::hither(&["--memory", "8mb"]);
    let mut client = server.client();
    let count = fill(&mut client, 2000);
    assert!(count * 2000 > 5 * MIB && info(&mut client, "used_memory") <= 8 * MIB);
    let oom = "OOM command not allowed when used memory > 'maxmemory'.";
    assert_eq!(refused(&mut client, "SETRANGE wide 200000 x"), oom);
    assert_eq!(number(&mut client, "EXISTS wide"), 0);

    let mut newcomer = server.client();
    assert_eq!(run(&mut newcomer, "GET 0"), bulk(pattern(2000)));
    assert_eq!(
        run(&mut newcomer, "KEYS *").as_slice().unwrap().len(),
        count
    );
    for line in ["MULTI", "DEL 0", "SETRANGE wide 200000 x"] {
        run(&mut newcomer, line);
    }
    assert_starts(
        refused(&mut newcomer, "EXEC"),
        "EXECABORT Transaction discarded because of: OOM",
    );
    let all = ("DEL", Vec::from_iter(0..count));
    assert_eq!(newcomer.command(all).unwrap(), Value::Integer(count as i64));
    assert_eq!(number(&mut client, "SETRANGE wide 200000 x"), 200_001);
}

#[test]
fn freed_memory_serves_values_of_any_size() {
    let server = Server::with_password(&[]);
    let mut client = tenant(&server, "ann", "MEMORY 8mb");
    for value_bytes in [1500, 300_000, 5000, 40_000, MIB, 1500] {
        let count = fill(&mut client, value_bytes);
        assert!(count * value_bytes >= 5 * MIB, "{count} of {value_bytes}");
        assert_eq!(for_each(&mut client, 0..count, |key| ("DEL", key)), count);
    }
}

#[test]
fn expired_keys_are_freed_though_nobody_reads_them() {
    let server = Server::with_password(&[]);
    let mut client = tenant(&server, "ann", "");
    let (mut operator, before_bytes) = (server.client(), resident(&server));
    let value = pattern(10_000);
    run(&mut client, "SET stays value EX 100000");
    for_each(&mut client, 0..4000, |key| ("SET", key, &value));
    assert!(resident(&server) > before_bytes + 38 * MIB);
    for_each(&mut client, 0..4000, |key| ("PEXPIRE", key, 300));
    drop(client);
    eventually("the sweep", || {
        usage(&mut operator, "ann", "expired_keys") == 4000
    });
    eventually("the refund", || {
        usage(&mut operator, "ann", "memory_bytes") < MIB
    });
    eventually("the return to the kernel", || {
        resident(&server) < before_bytes + 12 * MIB
    });
    assert_eq!(number(&mut server.login("ann", SECRET), "DBSIZE"), 1);
}

#[test]
fn the_quota_changes_under_a_live_connection() {
    let server = Server::with_password(&[]);
    let (mut client, mut operator) = (tenant(&server, "ann", "MEMORY 2mb"), server.client());
    let few = fill(&mut client, 10_000);
    run(&mut operator, "TENANT SET ann MEMORY 8mb");
    let many = fill(&mut client, 10_000);
    assert!(few > 100 && many > 3 * few, "{few}, then {many}");

    // Below what is in use, nothing is lost and nothing can be added.
    run(&mut operator, "TENANT SET ann MEMORY 1mb");
    assert_starts(refused(&mut client, "SET k v"), "OOM");
    assert_eq!(number(&mut server.login("ann", SECRET), "DBSIZE"), many);
    for_each(&mut client, 10..many, |key| ("DEL", key));
    assert_eq!(run(&mut client, "SET k v"), ok());
}

#[test]
fn a_tenant_outgrows_its_arena_under_load_and_loses_nothing() {
    let server = Server::with_password(&["--memory", "16gb", "--workers", "2"]);
    let mut idle = tenant(&server, "ann", "MEMORY 64mb EVICTION volatile-lru");
    let (value, mut operator) = (pattern(1000), server.client());
    for_each(&mut idle, 0..10_000, |key| ("SET", key, &value));
    idle.set("large", pattern(5 * MIB)).unwrap();
    run(&mut idle, "WATCH 0 absent");
    let arena_sizes = || {
        let maps = std::fs::read_to_string(format!("/proc/{}/maps", server.pid())).unwrap();
        let ends = maps
            .lines()
            .filter(|line| line.contains("memfd:hither"))
            .map(|line| {
                let mut ends = line
                    .split(['-', ' '])
                    .map(|end| usize::from_str_radix(end, 16));
                (ends.next().unwrap().unwrap(), ends.next().unwrap().unwrap())
            });
        Vec::from_iter(ends.map(|(start, end)| (end - start) >> 30))
    };
    assert!(arena_sizes().contains(&1));

    let (done, counted) = (AtomicBool::new(false), AtomicUsize::new(0));
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                let mut client = server.login("ann", SECRET);
                while !done.load(Relaxed) {
                    let seen = counted.load(Relaxed);
                    assert!(number(&mut client, "INCR count") > seen);
                    counted.fetch_add(1, Relaxed);
                    assert_eq!(run(&mut client, "GET 7"), bulk(&value));
                }
            });
        }
        let moves = ["600mb", "2gb", "4gb"].map(|size| {
            let before = counted.load(Relaxed);
            eventually("more writes", || counted.load(Relaxed) > before + 50);
            operator.command(("TENANT", "SET", "ann", "MEMORY", size))
        });
        done.store(true, Relaxed);
        assert_eq!(moves.map(Result::unwrap), [ok(), ok(), ok()]);
    });

    eventually("the end of the old arenas", || {
        let sizes = arena_sizes();
        sizes.contains(&8) && !sizes.iter().any(|size| (1..8).contains(size))
    });
    assert_eq!(
        text(&mut idle, "GET count"),
        counted.into_inner().to_string()
    );
    assert!(idle.get("large").unwrap().unwrap() == pattern(5 * MIB));
    run(&mut idle, "MULTI");
    run(&mut idle, "DBSIZE");
    assert_eq!(
        run(&mut idle, "EXEC"),
        Value::Array(vec![Value::Integer(10_002)])
    );
    assert!(text(&mut idle, "INFO memory").contains("maxmemory_policy:volatile-lru"));
    eventually("the refund", || {
        info(&mut operator, "server_used_memory") < 20 * MIB
    });
}
