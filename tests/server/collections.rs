//! Collections under a tenant's quota, and long commands on them beside other connections.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
};

use super::fixtures::*;

/// For each kind: how to add the member `#`, count, and remove it.
const KINDS: [[&str; 3]; 4] = [
    ["HSET k # v", "HLEN k", "HDEL k #"],
    ["SADD k #", "SCARD k", "SREM k #"],
    ["ZADD k 1 #", "ZCARD k", "ZREM k #"],
    ["RPUSH k #", "LLEN k", "LPOP k"],
];

fn request(pattern: &str, number: usize) -> Vec<String> {
    let member = format!("{number:0200}");
    words(pattern)
        .iter()
        .map(|word| word.replace('#', &member))
        .collect()
}

#[test]
fn a_collection_stops_at_the_quota_and_can_shrink_there() {
    let server = Server::with_password(&[]);
    let mut client = tenant(&server, "small", "MEMORY 4mb");
    let empty_bytes = usage(&mut client, "small", "data_bytes");
    for [add, count, remove] in KINDS {
        let mut added = 0;
        while for_each(&mut client, added..added + 100, |it| request(add, it)) == 100 {
            added += 100;
            assert!(added * 200 < 4 * MIB, "{add} went past the quota");
        }
        assert!(added * 200 > MIB, "{add} stopped at {added}");
        assert!((added..added + 100).contains(&number(&mut client, count)));
        assert_starts(refused(&mut client, "COPY k copy"), "OOM");
        assert_eq!(
            run(&mut server.client(), "RPUSH others work"),
            Value::Integer(1)
        );
        run(&mut server.client(), "DEL others");

        let removed = for_each(&mut client, 0..added / 2, |it| request(remove, it));
        assert_eq!(removed, added / 2, "{remove} was refused at the quota");
        eventually("there is room again", || {
            client.command(request(add, 0)).is_ok()
        });
        run(&mut client, "DEL k");
        eventually("the memory returns", || {
            usage(&mut client, "small", "data_bytes") < empty_bytes + 512 * KIB
        });
    }
}

#[test]
fn asking_for_more_than_the_quota_evicts_nothing() {
    let server = Server::with_password(&[]);
    let mut client = tenant(&server, "cache", "MEMORY 8mb EVICTION allkeys-lru");
    for_each(&mut client, 0..1000, |it| ("SADD", it, "member"));
    assert_starts(refused(&mut client, "SRANDMEMBER 0 -4000000000000"), "OOM");
    assert_eq!(number(&mut client, "DBSIZE"), 1000);
}

#[test]
fn long_commands_see_one_moment_and_finish_beside_a_writer() {
    const MEMBERS: usize = 40_000;
    let server = Server::hither(&[]);
    let mut client = server.client();
    client
        .command(("SADD", "a", Vec::from_iter(0..MEMBERS)))
        .unwrap();
    let is_done = AtomicBool::new(false);
    let sizes = thread::scope(|scope| {
        scope.spawn(|| {
            let mut writer = server.client();
            for member in (0..MEMBERS).take_while(|_| !is_done.load(Relaxed)) {
                writer.command(("SMOVE", "a", "b", member)).unwrap();
            }
        });
        let lines = [
            "SUNIONSTORE all a b",
            "ZUNIONSTORE all 2 a b",
            "SINTERCARD 2 a b",
        ]
        .repeat(3);
        let sizes: Vec<_> = lines
            .iter()
            .map(|line| client.command(words(line)).ok())
            .collect();
        is_done.store(true, Relaxed);
        sizes
    });
    let expected = [MEMBERS, MEMBERS, 0].repeat(3).into_iter();
    assert_eq!(
        sizes,
        Vec::from_iter(expected.map(|it| Some(Value::Integer(it as i64))))
    );
}

#[test]
fn pipelined_writes_to_one_collection_answer_as_if_sent_singly() {
    let server = Server::with_password(&[]);
    let (mut piped, mut singly) = (tenant(&server, "piped", ""), tenant(&server, "singly", ""));
    let mut random = fastrand::Rng::with_seed(1);
    let patterns = [
        [
            "HSET h # 1",
            "HINCRBY h # 5",
            "HDEL h #",
            "HINCRBY h # no",
            "SADD h #",
        ],
        [
            "RPUSH l # #",
            "LPUSH l #",
            "LPOP l",
            "RPOP l -1",
            "RPUSHX l #",
        ],
        [
            "ZADD z 1 #",
            "ZINCRBY z 2 #",
            "ZPOPMIN z",
            "ZADD z 1 # nan #",
            "ZADD z 3 #",
        ],
    ];
    for round in 0..120 {
        // Only some rounds have the commands that fail.
        let choices = &patterns[round % 3][..if round % 4 == 0 { 5 } else { 3 }];
        let requests: Vec<_> = (0..50)
            .map(|_| request(random.choice(choices).unwrap(), random.usize(..400)))
            .collect();
        let mut pipeline = hither_client::Pipeline::new();
        for request in &requests {
            pipeline.add(request);
        }
        for (request, reply) in requests.iter().zip(piped.pipeline(&pipeline).unwrap()) {
            let expected = singly.command(request).map_err(|error| error.to_string());
            assert_eq!(
                reply.map_err(|error| error.to_string()),
                expected,
                "{}",
                request[0]
            );
        }
    }
    for whole in ["LRANGE l 0 -1", "ZRANGE z 0 -1 WITHSCORES", "HLEN h"] {
        assert_eq!(run(&mut piped, whole), run(&mut singly, whole));
    }
}

#[test]
fn a_watcher_notices_a_key_that_one_pipeline_made_and_emptied() {
    let server = Server::with_password(&[]);
    let (mut writer, mut watcher) = (tenant(&server, "ann", ""), raw_login(&server, "ann"));
    assert_eq!(watcher.call(&["WATCH", "k"]), ok());
    let mut pipeline = hither_client::Pipeline::new();
    pipeline.add(words("SADD k m")).add(words("SREM k m"));
    writer.pipeline(&pipeline).unwrap();
    assert_eq!(watcher.call(&["MULTI"]), ok());
    assert_eq!(watcher.call(&["EXEC"]), Value::Null);
}

#[test]
fn copies_of_large_values_count_against_the_quota_where_the_disk_would_pay_for_them() {
    let directory = tempfile::tempdir().unwrap();
    let data = directory.path().join("data");
    for (flags, fit) in [(&[][..], true), (&["--dir", data.to_str().unwrap()], false)] {
        let server = Server::with_password(flags);
        let mut client = tenant(&server, "ann", "MEMORY 16mb");
        let value = vec![7u8; 2 * MIB];
        for write in [vec!["SET", "source"], vec!["HSET", "source", "field"]] {
            run(&mut client, "FLUSHALL");
            client.command((write, &value[..])).unwrap();
            let copied = for_each(&mut client, 0..20, |it| ("COPY", "source", it));
            assert_eq!(copied == 20, fit, "{copied} copies with {flags:?}");
        }
    }
}
