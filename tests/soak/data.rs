//! Plain commands, each kind with a tenant to itself and a way to tell that its replies are right.

use std::{f64::consts::TAU, thread};

use hither_client::{Convert, Transport};

use super::stage::*;
use crate::durability::fixtures::dump;

/// Each increment must count exactly once, and in order.
pub fn count(role: &Role<'_>, transport: Transport) -> Legacy {
    let (name, mut count) = (role.name, 0);
    let mut owner = role.tenant("");
    let options = role.site().server.options().user(name).password(SECRET);
    let connect = || options.clone().transport(transport).connect().unwrap();
    let mut client = connect();
    while role.goes_on() {
        let length = fastrand::u64(1..100);
        let increments = Pipeline::from_iter((0..length).map(|_| ("INCR", "count")));
        let counts: Vec<u64> = client.pipeline(&increments).unwrap().convert().unwrap();
        assert_eq!(counts, Vec::from_iter(count + 1..=count + length));
        count += length;
        if fastrand::u8(..20) == 0 {
            client = connect();
        }
        rest(5);
    }
    assert_eq!(text(&mut owner, "GET count"), count.to_string());
    save(&mut owner);
    if transport == Transport::Udp {
        assert!(info(&mut role.site().server.client(), "datagrams_accepted") > 0);
    }
    Box::new(move |site| {
        let saved = text(&mut site.server.login(name, SECRET), "GET count");
        assert_eq!(saved, count.to_string(), "{name}");
    })
}

/// A value of `drift`: its key, which is never used again, and its length.
type Drifter = (u64, usize);

fn contents((key, length): Drifter) -> Vec<u8> {
    let mut bytes = key.to_le_bytes().repeat(length.div_ceil(8));
    bytes.truncate(length);
    bytes
}

fn assert_whole(client: &mut Client, drifters: &[Drifter]) {
    let keys = Vec::from_iter(drifters.iter().map(|it| it.0));
    let values: Vec<Vec<u8>> = client.query(("MGET", keys)).unwrap();
    let expected = drifters.iter().copied().map(contents);
    assert!(values.into_iter().eq(expected), "a value is torn");
}

/// Keeps about the same amount of data while the size of new values swings from 32 bytes to 128 KiB
/// and back. Memory that only served its old size would fill the quota.
pub fn drift(role: &Role<'_>) -> Legacy {
    const LIVE_BYTES: usize = 8 * MIB;
    const OVERHEAD_BYTES: usize = 64;
    /// Two in each third of the run, so that the thirds can be compared.
    const SWINGS: f64 = 6.0;
    let (name, mut client) = (role.name, role.tenant("MEMORY 64mb"));
    let (mut live, mut live_bytes, mut next_key) = (Vec::<Drifter>::new(), 0, 0);
    while role.goes_on() {
        let longest = (11.0 - 6.0 * (role.stage.progress() * SWINGS * TAU).cos()).exp2() as usize;
        let mut writes = Pipeline::new();
        for _ in 0..(256 * KIB / longest).min(256) {
            let drifter = (next_key, fastrand::usize(longest / 2..=longest));
            writes.add(("SET", drifter.0, contents(drifter)));
            live.push(drifter);
            (next_key, live_bytes) = (next_key + 1, live_bytes + drifter.1 + OVERHEAD_BYTES);
        }
        while live_bytes > LIVE_BYTES {
            let (key, length) = live.swap_remove(fastrand::usize(..live.len()));
            writes.add(("DEL", key));
            live_bytes -= length + OVERHEAD_BYTES;
        }
        send(&mut client, &writes);
        let some = [(); 4].map(|()| *fastrand::choice(&live).unwrap());
        assert_whole(&mut client, &some);
        rest(20);
    }
    save(&mut client);
    Box::new(move |site| {
        let mut client = site.server.login(name, SECRET);
        assert_eq!(number(&mut client, "DBSIZE"), live.len());
        live.chunks(256)
            .for_each(|it| assert_whole(&mut client, it));
    })
}

fn send(client: &mut Client, commands: &Pipeline) {
    for reply in client.pipeline(commands).unwrap() {
        reply.unwrap();
    }
}

/// Collections of each kind hold the same window of numbers, which slides, swells and shrinks.
pub fn collect(role: &Role<'_>) -> Legacy {
    let (name, mut client) = (role.name, role.tenant(""));
    let mut window = 0..0;
    while role.goes_on() {
        let added = window.end..window.end + fastrand::usize(1..200);
        let most = fastrand::choice([3, 500, 5000]).filter(|_| fastrand::u8(..50) == 0);
        let start = added.end.saturating_sub(most.unwrap_or(5000));
        let removed = Vec::from_iter(window.start..start.max(window.start));
        window = window.start + removed.len()..added.end;

        let mut writes = Pipeline::new();
        for number in added.clone() {
            writes.add(("HSET", "hash", number, pattern(fastrand::usize(..200))));
        }
        let pairs = Vec::from_iter(added.clone().map(|it| (it, it)));
        writes.add(("ZADD", "zset", pairs));
        for (command, key) in [("SADD", "set"), ("RPUSH", "list")] {
            writes.add((command, key, Vec::from_iter(added.clone())));
        }
        if !removed.is_empty() {
            for (command, key) in [("HDEL", "hash"), ("SREM", "set"), ("ZREM", "zset")] {
                writes.add((command, key, &removed));
            }
            writes.add(("LTRIM", "list", removed.len(), -1));
        }
        if fastrand::u8(..20) == 0 {
            let source = fastrand::choice(["hash", "set", "zset", "list"]);
            writes.add(("COPY", source, "copy", "REPLACE"));
            writes.add(("RENAME", "copy", "renamed"));
        }
        send(&mut client, &writes);

        for line in ["HLEN hash", "SCARD set", "ZCARD zset", "LLEN list"] {
            assert_eq!(number(&mut client, line), window.len(), "{line}");
        }
        let rank = fastrand::usize(..window.len());
        for (command, key) in [("LRANGE", "list"), ("ZRANGE", "zset")] {
            let found: Vec<usize> = client.query((command, key, rank, rank)).unwrap();
            assert_eq!(found, [window.start + rank]);
        }
        rest(20);
    }
    save(&mut client);
    let all = dump(&mut client);
    Box::new(move |site| assert!(dump(&mut site.server.login(name, SECRET)) == all))
}

/// Each number reaches a waiting pop and a subscriber once, in order.
pub fn queue(role: &Role<'_>) -> Legacy {
    let (name, mut producer) = (role.name, role.tenant(""));
    let mut consumer = role.site().server.login(name, SECRET);
    let mut subscription = consumer.subscribe("news").unwrap();
    for job in (0u64..).take_while(|_| role.goes_on()) {
        thread::scope(|scope| {
            let pop = scope.spawn(|| consumer.query::<(String, u64)>(("BLPOP", "jobs", 60)));
            rest(5);
            let both = Pipeline::from_iter([("RPUSH", "jobs", job), ("PUBLISH", "news", job)]);
            producer.transaction(&both).unwrap();
            assert_eq!(pop.join().unwrap().unwrap().1, job);
        });
        let message = subscription.receive().unwrap();
        assert_eq!(message.payload, job.to_string().as_bytes());
    }
    save(&mut consumer);
    Box::new(move |site| assert_eq!(number(&mut site.server.login(name, SECRET), "DBSIZE"), 0))
}

/// Nobody reads or deletes these keys, so only the sweep frees them.
pub fn expire(role: &Role<'_>) -> Legacy {
    let (name, mut client) = (role.name, role.tenant(""));
    while role.goes_on() {
        let mut writes = Pipeline::new();
        for _ in 0..25 {
            let (key, life_ms) = (fastrand::u64(..), fastrand::u64(1..1000));
            writes.add(("SET", key, pattern(fastrand::usize(..500)), "PX", life_ms));
            writes.add(("SADD", format!("{key} set"), 1, 2, 3));
            writes.add(("PEXPIRE", format!("{key} set"), life_ms));
        }
        send(&mut client, &writes);
        rest(20);
    }
    save(&mut client);
    Box::new(move |site| {
        let mut client = site.server.login(name, SECRET);
        eventually("every key is swept", || number(&mut client, "DBSIZE") == 0);
    })
}

/// A cache that is always full takes every write.
pub fn evict(role: &Role<'_>) -> Legacy {
    const QUOTA_BYTES: usize = 4 * MIB;
    let name = role.name;
    let mut client = role.tenant(&format!("MEMORY {QUOTA_BYTES} EVICTION allkeys-lru"));
    while role.goes_on() {
        let set = |_| {
            (
                "SET",
                fastrand::u64(..),
                pattern(fastrand::usize(..4 * KIB)),
            )
        };
        send(&mut client, &Pipeline::from_iter((0..32).map(set)));
        rest(20);
    }
    save(&mut client);
    Box::new(move |site| {
        let held_bytes = usage(&mut site.server.client(), name, "data_bytes");
        assert!((1..=QUOTA_BYTES).contains(&held_bytes), "{held_bytes}");
    })
}
