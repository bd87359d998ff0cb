//! `GET`s and `SET`s in a row take a shorter way, which nobody can tell from their replies.

use super::fixtures::*;

#[test]
fn a_request_that_fails_in_a_row_fails_alone() {
    let server = Server::with_password(&[]);
    let mut shop = tenant(&server, "shop", "");
    run(&mut shop, "RPUSH list a");
    let mut raw = raw_login(&server, "shop");
    for odd in [0, 1, 17, 31, 32, 39] {
        let line = |usual: String, index, other: &str| match index == odd {
            true => other.to_owned(),
            false => usual,
        };
        let sets = (0..40).map(|it| line(format!("SET k{it} {odd}-{it}"), it, "SET k v what"));
        let gets = (0..40).map(|it| line(format!("GET k{it}"), it, "GET list"));
        let replies = pipeline(&mut raw, &Vec::from_iter(sets.chain(gets)));
        for (index, (set, get)) in replies[..40].iter().zip(&replies[40..]).enumerate() {
            if index == odd {
                assert_starts(error_text(set.clone()), "ERR syntax");
                assert_starts(error_text(get.clone()), "WRONGTYPE");
            } else {
                assert_eq!((set, get), (&ok(), &bulk(format!("{odd}-{index}"))));
            }
        }
    }
    let counts = text(&mut shop, "INFO commandstats");
    assert_has(&counts, "cmdstat_get:calls=240,");
    assert_has(&counts, "cmdstat_set:calls=240,");
    assert_eq!(info(&mut shop, "keyspace_hits"), 240);
}

#[test]
fn a_row_of_writes_that_meets_the_quota_stores_exactly_what_it_confirms() {
    let server = Server::with_password(&[]);
    let mut shop = tenant(&server, "shop", "MEMORY 1mb");
    let (mut raw, value) = (raw_login(&server, "shop"), "v".repeat(200));
    let mut refusals = 0;
    for first in (0..6000).step_by(100) {
        let keys = Vec::from_iter((first..first + 100).map(|it| format!("k{it}")));
        let sets = Vec::from_iter(keys.iter().map(|key| format!("SET {key} {value}")));
        for (key, reply) in keys.iter().zip(pipeline(&mut raw, &sets)) {
            let is_stored = number(&mut shop, &format!("EXISTS {key}")) == 1;
            assert_eq!(is_stored, reply == ok(), "{key}: {reply:?}");
            if !is_stored {
                assert_starts(error_text(reply), "OOM");
                refusals += 1;
            }
        }
    }
    assert!((1..5000).contains(&refusals), "{refusals} were refused");
}
