//! Tenants that give up keys rather than refuse writes.

use super::fixtures::*;

fn count_existing(client: &mut Client, prefix: &str, keys: std::ops::Range<usize>) -> usize {
    let keys = Vec::from_iter(keys.map(|key| format!("{prefix}{key}")));
    client
        .command(("EXISTS", keys))
        .unwrap()
        .as_integer()
        .unwrap() as usize
}

#[test]
fn allkeys_lru_takes_every_write_and_keeps_what_is_read() {
    let server = Server::with_password(&[]);
    let mut client = tenant(&server, "ann", "MEMORY 4mb EVICTION allkeys-lru");
    let value = pattern(1000);
    for round in 0..100 {
        let keys = 200 * round..200 * (round + 1);
        assert_eq!(for_each(&mut client, keys, |key| ("SET", key, &value)), 200);
        for_each(&mut client, 0..50, |key| ("GET", key));
    }
    assert!(count_existing(&mut client, "", 0..50) >= 48);
    assert!(count_existing(&mut client, "", 50..5000) < 50);
    assert!(count_existing(&mut client, "", 19_900..20_000) >= 95);
    let kept = number(&mut client, "DBSIZE");
    assert!(kept > 2000 && usage(&mut client, "ann", "memory_bytes") <= 4 * MIB);
    assert_eq!(usage(&mut client, "ann", "evicted_keys"), 20_000 - kept);

    client.set("large", pattern(MIB)).unwrap();
    assert_starts(refusal(client.set("too large", pattern(5 * MIB))), "OOM");
}

#[test]
fn volatile_lru_gives_up_only_keys_with_a_deadline() {
    let server = Server::with_password(&[]);
    let mut client = tenant(&server, "ann", "MEMORY 4mb EVICTION volatile-lru");
    let value = pattern(2000);
    for_each(&mut client, 0..500, |key| {
        ("SET", format!("kept{key}"), &value)
    });
    let expiring = |key| ("SET", format!("cached{key}"), &value, "EX", 100_000);
    assert_eq!(for_each(&mut client, 0..5000, expiring), 5000);
    assert!(count_existing(&mut client, "cached", 0..5000) < 2000);

    let stored = fill(&mut client, 2000);
    assert_eq!(count_existing(&mut client, "kept", 0..500), 500);
    assert_eq!(number(&mut client, "DBSIZE"), 500 + stored);
}

#[test]
fn the_policy_changes_live_and_a_lower_quota_evicts_by_itself() {
    let server = Server::with_password(&[]);
    let (mut client, mut operator) = (tenant(&server, "ann", "MEMORY 8mb"), server.client());
    let count = fill(&mut client, 10_000);
    run(&mut operator, "TENANT SET ann EVICTION allkeys-lru");
    let value = pattern(10_000);
    assert_eq!(
        for_each(&mut client, count..count + 100, |key| ("SET", key, &value)),
        100
    );

    run(&mut operator, "TENANT SET ann MEMORY 2mb");
    eventually("the eviction", || {
        usage(&mut operator, "ann", "memory_bytes") <= 2 * MIB
    });
    assert!((20..200).contains(&number(&mut client, "DBSIZE")));
    run(&mut operator, "TENANT SET ann EVICTION noeviction");
    assert!(fill(&mut client, 10_000) < 200);
}
