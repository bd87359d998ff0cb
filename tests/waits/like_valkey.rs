//! The same conversations with Hither and with a real `valkey-server`, on several connections.
//!
//! A step is `CONNECTION REPLIES request`. It sends the request, if there is one, and then takes so
//! many replies or messages, which must be the same. With `!` for their number it waits until the
//! connection is blocked. `#N` in a request stands for the id of connection `N`.

use super::fixtures::*;

struct Party {
    connections: Vec<(Raw, String)>,
    observer: Client,
    _server: Server,
}

impl Party {
    fn new(server: Server, protocol: &str) -> Self {
        let connect = |_| {
            let mut raw = server.raw();
            let id = raw
                .call(&["HELLO", protocol])
                .field("id")
                .unwrap()
                .as_integer()
                .unwrap();
            (raw, id.to_string())
        };
        Self {
            connections: (0..5).map(connect).collect(),
            observer: server.client(),
            _server: server,
        }
    }

    fn step(&mut self, step: &str) -> Vec<Value> {
        let step = words(step);
        let spell = |word: &&str| match word.strip_prefix('#') {
            Some(number) => self.connections[number.parse::<usize>().unwrap()].1.clone(),
            None => word.replace("\"\"", ""),
        };
        let request = Vec::from_iter(step[2..].iter().map(spell));
        let (raw, id) = &mut self.connections[step[0].parse::<usize>().unwrap()];
        if !request.is_empty() {
            raw.send(&request);
        }
        let Ok(count) = step[1].parse() else {
            let line = format!("CLIENT LIST ID {id}");
            let is_blocked = |line: String| {
                words(&line)
                    .iter()
                    .any(|it| it.starts_with("flags=") && it.contains('b'))
            };
            eventually("it blocks", || is_blocked(text(&mut self.observer, &line)));
            return Vec::new();
        };
        (0..count).map(|_: usize| raw.receive()).collect()
    }
}

#[track_caller]
fn compare(protocols: &[&str], script: &str) {
    for protocol in protocols {
        let mut parties =
            [Server::hither(&[]), Server::valkey(&[])].map(|it| Party::new(it, protocol));
        for step in script
            .split([';', '\n'])
            .filter(|step| !step.trim().is_empty())
        {
            let [ours, theirs] = parties.each_mut().map(|party| party.step(step));
            assert_eq!(ours, theirs, "RESP{protocol}: {step}");
        }
    }
}

const BOTH: &[&str] = &["2", "3"];

#[test]
fn channels_patterns_and_shards() {
    compare(
        BOTH,
        r#"0 1 UNSUBSCRIBE; 0 1 PUNSUBSCRIBE; 0 1 SUNSUBSCRIBE; 0 2 UNSUBSCRIBE a b; 1 1 PUBLISH news nobody
        0 4 SUBSCRIBE news news "" sport; 0 2 PSUBSCRIBE n[a-f]?s* other; 0 2 SSUBSCRIBE news shard
        2 1 SUBSCRIBE news; 3 1 PSUBSCRIBE n[a-f]?s*; 4 1 PSUBSCRIBE \**
        1 1 PUBLISH news hello; 0 2; 2 1; 3 1; 1 1 PUBLISH "" ""; 0 1; 1 1 PUBLISH *x y; 4 1
        1 1 SPUBLISH news apart; 0 1; 1 1 PUBLISH shard nobody; 1 1 SPUBLISH sport nobody
        1 1 SELECT 3; 1 1 PUBLISH sport everywhere; 0 1; 1 1 FLUSHALL; 0 1 PING; 0 1 PING x; 0 1 PING x y
        1 1 PUBSUB NUMPAT; 1 1 PUBSUB NUMSUB news none "" n[a-f]?s*; 1 1 PUBSUB NUMSUB; 1 1 PUBSUB CHANNELS n*
        1 1 PUBSUB SHARDNUMSUB news sport; 1 1 PUBSUB SHARDCHANNELS s*; 1 1 PUBSUB CHANNELS a b
        1 1 PUBSUB SHARDCHANNELS a b; 1 1 PUBSUB nosuch; 1 1 PUBSUB NUMPAT x; 1 1 PUBLISH a
        0 3 UNSUBSCRIBE "" none sport; 0 1 UNSUBSCRIBE; 0 1 UNSUBSCRIBE; 0 1 PUNSUBSCRIBE other; 0 1 PUNSUBSCRIBE
        0 1 GET a; 0 1 SUNSUBSCRIBE shard; 0 1 SUNSUBSCRIBE; 0 1 GET a; 0 1 PING
        1 1 PUBLISH news again; 2 1; 3 1; 1 1 PUBSUB CHANNELS; 1 1 PUBSUB SHARDCHANNELS
        2 1 RESET; 2 1 GET a; 1 1 PUBSUB NUMSUB news; 3 1 QUIT"#,
    );
}

#[test]
fn a_subscriber_on_resp2_only_listens() {
    compare(
        &["2"],
        "0 1 SUBSCRIBE a; 0 1 GET a; 0 1 SET a 1; 0 1 nosuch; 0 1 GET; 0 1 MULTI; 0 1 EXEC; 0 1 HELLO 3
        0 1 CLIENT ID; 0 1 PUBLISH a 1; 0 1 AUTH x; 0 1 SUBSCRIBE; 0 1 UNSUBSCRIBE; 0 1 GET a",
    );
}

#[test]
fn a_subscriber_on_resp3_gets_pushes_between_replies() {
    compare(
        &["3"],
        "0 1 SUBSCRIBE a; 0 1 SET a 1; 0 2 PUBLISH a own; 1 1 PUBLISH a before; 0 2 GET a
        0 0 PUBLISH a 1; 0 0 PUBLISH a 2; 0 5 PING
        0 1 MULTI; 0 1 PUBLISH a queued; 1 1 PUBLISH a meanwhile; 0 2 GET a; 0 2 EXEC",
    );
}

#[test]
fn a_transaction_publishes_only_if_it_runs() {
    compare(
        BOTH,
        "0 1 SUBSCRIBE a; 1 1 MULTI; 1 1 PUBLISH a dropped; 1 1 DISCARD
        1 1 MULTI; 1 1 PUBLISH a spoiled; 1 1 nosuch; 1 1 EXEC
        1 1 WATCH key; 2 1 SET key x; 1 1 MULTI; 1 1 PUBLISH a watched; 1 1 EXEC; 0 1 PING
        1 1 MULTI; 1 1 PUBLISH a 1; 1 1 INCR key; 1 1 PUBSUB NUMSUB a; 1 1 PUBLISH a 2; 0 1 PING; 1 1 EXEC; 0 3 PING",
    );
}

#[test]
fn each_pop_waits_and_is_served() {
    compare(
        BOTH,
        "0 ! BLPOP a b 0; 1 1 RPUSH b 1 2 3; 0 1; 0 1 BRPOP a b 0; 0 1 BLPOP a b 0
        0 ! BRPOP a a 100; 1 1 RPUSH a 1 2; 0 1; 1 1 LRANGE a 0 -1; 1 1 DEL a
        0 ! BLMOVE a b LEFT RIGHT 0; 2 ! BRPOPLPUSH b c 0; 3 ! BLPOP c 0; 1 1 RPUSH a far; 0 1; 2 1; 3 1
        0 ! BLMPOP 0 2 a b RIGHT COUNT 2; 1 1 RPUSH b 1 2 3; 0 1; 1 1 FLUSHALL
        0 ! BZPOPMIN y z 0; 1 1 ZADD z 1.5 low 2 high; 0 1; 0 1 BZPOPMAX y z 0
        0 ! BZPOPMAX z 0; 1 1 ZADD z 1 low inf high; 0 1; 1 1 DEL z
        0 ! BZMPOP 0 2 y z MIN COUNT 5; 1 1 ZADD y 1 a 2 b; 0 1; 1 1 DBSIZE
        0 1 BLPOP a 0.01; 0 1 BRPOP a 0.0001; 0 1 BLMOVE a b LEFT LEFT 0.01; 0 1 BRPOPLPUSH a b 0.01
        0 1 BLMPOP 0.01 1 a LEFT; 0 1 BZPOPMIN a 0.01; 0 1 BZPOPMAX a 0.01; 0 1 BZMPOP 0.01 1 a MAX
        0 1 BLPOP a -1; 0 1 BLPOP a x; 0 1 BLPOP a 1e300; 0 1 BLMOVE a b UP DOWN 0; 0 1 BLMPOP 0 0 a LEFT
        0 1 BLMPOP 0 1 a LEFT COUNT 0; 0 1 BZMPOP 0 3 a MIN; 1 1 SET text x; 0 1 BLPOP a text 0
        0 1 MULTI; 0 1 BLPOP a 0; 0 1 BLMOVE a b LEFT LEFT 0; 0 1 BZPOPMIN a 0; 0 1 EXEC",
    );
}

#[test]
fn waiters_are_served_in_order_by_any_write() {
    compare(
        BOTH,
        "0 ! BLPOP a 0; 2 ! BLPOP b a 0; 3 ! BLPOP a 0; 1 1 RPUSH a 1 2; 0 1; 2 1; 0 ! BLPOP a 0
        1 1 RPUSH a 3; 3 1; 1 1 RPUSH a 4; 0 1
        0 ! BLPOP a 0; 2 ! BLPOP a b 0; 1 1 MULTI; 1 1 RPUSH a 1; 1 1 RPUSH b 2; 1 1 EXEC; 0 1; 2 1
        0 ! BLPOP a 0; 1 1 MULTI; 1 1 RPUSH a gone; 1 1 DEL a; 1 1 EXEC; 1 1 SET a text; 1 1 DEL a; 0 !
        2 ! BZPOPMIN a 0; 1 1 ZADD a 1 member; 2 1; 0 !; 1 1 RPUSH b renamed; 1 1 RENAME b a; 0 1
        0 ! BLPOP a 0; 1 1 RPUSH b 3 1 2; 1 1 COPY b a; 0 1; 1 1 DEL a; 0 ! BLPOP a 0; 1 1 SORT b STORE a; 0 1
        1 1 FLUSHALL; 0 ! BLPOP a 0; 1 1 SELECT 1; 1 1 RPUSH a moved; 0 !; 1 1 MOVE a 0; 0 1; 1 1 SELECT 0
        0 ! BZPOPMIN z 0; 1 1 ZADD y 1 stored; 1 1 ZUNIONSTORE z 1 y; 0 1
        0 ! BLMOVE a text LEFT LEFT 0; 2 ! BLPOP a 0; 1 1 SET text x; 1 1 RPUSH a kept; 0 1; 2 1
        0 ! BLPOP a 0; 0 0 PING; 0 0 BLPOP a 0; 1 1 RPUSH a 1 2; 0 3",
    );
}

#[test]
fn a_waiter_can_be_unblocked_or_killed() {
    compare(
        BOTH,
        "1 1 CLIENT UNBLOCK #0; 0 ! BLPOP a 0; 1 1 CLIENT UNBLOCK #0; 0 1; 1 1 CLIENT UNBLOCK #0
        0 ! BLMOVE a b LEFT LEFT 0; 1 1 CLIENT UNBLOCK #0 timeout; 0 1; 0 ! BZPOPMIN a 0; 1 1 CLIENT UNBLOCK #0 x
        1 1 CLIENT UNBLOCK x; 1 1 CLIENT UNBLOCK 0; 1 1 CLIENT UNBLOCK -1
        1 1 CLIENT UNBLOCK #0 ERROR; 0 1; 0 1 PING; 0 ! BLPOP a 0; 2 ! BLPOP a 0; 1 1 CLIENT KILL ID #0
        1 1 RPUSH a 1; 2 1; 3 1 SUBSCRIBE a; 1 1 CLIENT KILL TYPE pubsub",
    );
    compare(
        &["3"],
        "0 1 SUBSCRIBE news; 0 ! BLPOP a 0; 2 ! BLPOP a 0; 1 1 PUBLISH news x; 0 1; 0 !; 1 1 PUBLISH news y; 0 1; 1 1 RPUSH a 1 1; 0 1; 2 1",
    );
}
