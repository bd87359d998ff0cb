//! Replies as Rust values.

use std::collections::{BTreeMap, HashMap, HashSet};

use hither_client::Error;

use super::{both_servers, defaults};
use crate::support::{Protocol, Server};

#[test]
fn a_conversion_gives_the_same_in_both_protocols() {
    both_servers().into_iter().for_each(converts);
}

fn converts(server: Server) {
    let mut client = defaults(&server).connect().unwrap();
    client.command(("HSET", "hash", "a", 1, "b", 2)).unwrap();
    client
        .command(("ZADD", "scores", 1.5, "a", 2, "b"))
        .unwrap();
    client.command(("SADD", "set", 1, 2)).unwrap();
    client.set("text", "7").unwrap();
    for protocol in [Protocol::Resp2, Protocol::Resp3] {
        let mut client = defaults(&server).protocol(protocol).connect().unwrap();
        let hash: HashMap<String, u32> = client.query(("HGETALL", "hash")).unwrap();
        assert_eq!(hash, [("a".into(), 1), ("b".into(), 2)].into());
        let range = ("ZRANGE", "scores", 0, -1, "WITHSCORES");
        let scores: BTreeMap<String, f64> = client.query(range).unwrap();
        assert_eq!(scores, [("a".into(), 1.5), ("b".into(), 2.0)].into());
        let ranked: Vec<(String, f64)> = client.query(range).unwrap();
        assert_eq!(ranked, [("a".into(), 1.5), ("b".into(), 2.0)]);
        let fields: Vec<(String, u32)> = client.query(("HGETALL", "hash")).unwrap();
        assert_eq!(fields, [("a".into(), 1), ("b".into(), 2)]);
        let score: String = client.query(("ZSCORE", "scores", "a")).unwrap();
        assert_eq!(score, "1.5");
        let set: HashSet<i64> = client.query(("SMEMBERS", "set")).unwrap();
        assert_eq!(set, [1, 2].into());
        let some: Vec<Option<u64>> = client.query(("MGET", "text", "absent")).unwrap();
        assert_eq!(some, [Some(7), None]);
        let (cursor, keys): (u64, Vec<Vec<u8>>) = client.query(("SCAN", 0, "MATCH", "t*")).unwrap();
        assert_eq!((cursor, keys), (0, vec![b"text".to_vec()]));
        assert!(!client.query::<bool>(("SET", "text", 8, "NX")).unwrap());
        let absent = client.query::<u64>(("GET", "absent"));
        assert!(matches!(absent, Err(Error::Unexpected(_))));
    }
}
