//! Replies that Redis leaves to chance or to a cursor, checked by their properties.

use std::collections::BTreeSet;

use crate::server::fixtures::*;

/// One size that is packed, and one that is a tree.
const SIZES: [usize; 2] = [20, 1500];

/// The members are the numbers below `size`. Each has ten times itself as its value or score.
fn fill(client: &mut Client, size: usize) {
    let numbers = || (0..size).map(|number| (number, 10 * number));
    client.command(("DEL", "h", "s", "z")).unwrap();
    client
        .command(("HSET", "h", Vec::from_iter(numbers())))
        .unwrap();
    client
        .command(("SADD", "s", Vec::from_iter(0..size)))
        .unwrap();
    client
        .command(("ZADD", "z", Vec::from_iter(numbers().map(|(a, b)| (b, a)))))
        .unwrap();
    for key in ["h", "s", "z"] {
        let expected = if size == SIZES[0] { "packed" } else { "tree" };
        assert_eq!(text(client, &format!("OBJECT ENCODING {key}")), expected);
        let bytes = number(client, &format!("MEMORY USAGE {key}"));
        assert!((size..100 * size).contains(&bytes), "{key} takes {bytes} B");
    }
}

/// Every number in a reply, in order.
fn numbers(reply: &Value) -> Vec<usize> {
    match reply {
        Value::Double(number) => vec![*number as usize],
        Value::Bulk(_) => vec![reply.as_str().unwrap().parse().unwrap()],
        _ => reply.as_slice().unwrap().iter().flat_map(numbers).collect(),
    }
}

/// The members in a reply, which has `width` numbers for each.
fn members(reply: &Value, width: usize) -> Vec<usize> {
    let numbers = numbers(reply);
    assert!(
        numbers
            .chunks(width)
            .all(|it| width == 1 || it[1] == 10 * it[0])
    );
    numbers.into_iter().step_by(width).collect()
}

/// Whether `picks` are spread over the numbers below `size` as chance would spread them.
fn is_even(picks: &[usize], size: usize) -> bool {
    let mut counts = vec![0.0; size];
    picks.iter().for_each(|&pick| counts[pick] += 1.0);
    let (mean, size) = (picks.len() as f64 / size as f64, size as f64);
    let chi_square: f64 = counts
        .iter()
        .map(|count| (count - mean).powi(2) / mean)
        .sum();
    // Even for the smaller size, chance exceeds this less than once in a billion times.
    chi_square < size + 12.0 * (2.0 * size).sqrt()
}

#[test]
fn random_members_exist_and_are_picked_evenly() {
    let server = Server::hither(&[]);
    let mut client = server.client();
    for size in SIZES {
        fill(&mut client, size);
        for (command, width) in [
            ("HRANDFIELD h $ WITHVALUES", 2),
            ("SRANDMEMBER s $", 1),
            ("ZRANDMEMBER z $ WITHSCORES", 2),
        ] {
            let mut pick = |count: i64| {
                members(
                    &run(&mut client, &command.replace('$', &count.to_string())),
                    width,
                )
            };
            for count in [1, size / 2, size - 1, size, size + 1] {
                let picks = pick(count as i64);
                assert_eq!(
                    [picks.len(), BTreeSet::from_iter(&picks).len()],
                    [count.min(size); 2]
                );
            }
            let repeating = pick(-30_000);
            assert!(
                repeating.len() == 30_000 && is_even(&repeating, size),
                "{command}"
            );
            let distinct: Vec<_> = (0..100).flat_map(|_| pick(size as i64 / 5)).collect();
            assert!(is_even(&distinct, size), "{command}");
        }
        let singles: Vec<_> = (0..300)
            .map(|_| number_in(&mut client, "HRANDFIELD h") * 10 / size)
            .collect();
        assert!(is_even(&singles, 10));
    }
}

fn number_in(client: &mut Client, line: &str) -> usize {
    numbers(&run(client, line))[0]
}

#[test]
fn spop_removes_exactly_what_it_returns() {
    let server = Server::hither(&[]);
    let mut client = server.client();
    for size in SIZES {
        fill(&mut client, size);
        let (mut left, mut order) = (BTreeSet::from_iter(0..size), Vec::new());
        for count in ["", "1", "7", "", "300"].into_iter().cycle() {
            let popped = numbers(&run(&mut client, &format!("SPOP s {count}")));
            assert_eq!(popped.len(), count.parse().unwrap_or(1).min(left.len()));
            assert!(popped.iter().all(|member| left.remove(member)));
            assert_eq!(
                BTreeSet::from_iter(numbers(&run(&mut client, "SMEMBERS s"))),
                left
            );
            order.extend(popped);
            if left.is_empty() {
                break;
            }
        }
        assert!(!order.is_sorted() && number(&mut client, "EXISTS s") == 0);
    }
}

#[test]
fn a_scan_returns_every_member_that_stays_while_others_come_and_go() {
    let server = Server::hither(&[]);
    let (mut client, size) = (server.client(), SIZES[1]);
    fill(&mut client, size);
    for (scan, add, remove, width) in [
        ("HSCAN h", "HSET h m v", "HDEL h m", 2),
        ("SSCAN s", "SADD s m", "SREM s m", 1),
        ("ZSCAN z", "ZADD z v m", "ZREM z m", 2),
    ] {
        let (mut cursor, mut seen) = ("0".to_owned(), BTreeSet::new());
        for page in 0.. {
            let reply = run(&mut client, &format!("{scan} {cursor} COUNT 5"));
            let [next, found] = reply.as_slice().unwrap() else {
                panic!("{reply:?}")
            };
            seen.extend(members(found, width));
            cursor = next.as_str().unwrap().to_owned();
            if cursor == "0" {
                assert!(page > 2, "{scan} came in {page} pages");
                break;
            }
            let change = if page % 2 == 0 { add } else { remove };
            let line = |it: usize| {
                change
                    .replace('m', &it.to_string())
                    .replace('v', &(10 * it).to_string())
            };
            let lines: Vec<_> = (size..size + 600).map(line).collect();
            client
                .pipeline(&lines.iter().map(|line| words(line)).collect())
                .unwrap();
        }
        assert!((0..size).all(|member| seen.contains(&member)), "{scan}");
    }
}
