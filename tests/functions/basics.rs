//! Each function of the `basics` library, against values that are worked out here.

use hither_libraries::BASICS;

use super::fixtures::*;
use crate::support::*;

#[test]
fn noop_returns_zero_however_it_is_spelled() {
    let (_server, mut client) = serving(BASICS, &[]);
    assert_eq!(integer(client.fcall("noop", (), ())), 0);
    assert_eq!(integer(client.fcall_ro("NoOp", (), ())), 0);
}

#[test]
fn get1_returns_a_value_of_any_size_or_nil() {
    let (_server, mut client) = serving(BASICS, &[]);
    assert_eq!(client.fcall("get1", "absent", ()).unwrap(), Value::Null);
    for (key_length, length) in [
        (0, 0),
        (1, 100),
        (64, 20_000),
        (65, 1 << 20),
        (60_000, 70 << 20),
    ] {
        let (key, value) = (pattern(key_length), pattern(length));
        client.set(&key, &value).unwrap();
        assert!(
            client.fcall("get1", &key, ()).unwrap() == bulk(value),
            "{length} bytes"
        );
    }
    client.command(("SELECT", 1)).unwrap();
    assert_eq!(client.fcall("get1", "", ()).unwrap(), Value::Null);
}

#[test]
fn aggregate_sums_the_records_that_a_list_names() {
    let (_server, mut client) = serving(BASICS, &[]);
    let record = |index: u32| (format!("record:{index:09}"), u32::MAX - index * 7);
    for (key, number) in (0..200).map(record) {
        client
            .set(key, [&number.to_le_bytes()[..], b"and more"].concat())
            .unwrap();
    }
    // Records from 200 on do not exist.
    for count in [0, 1, 4, 32, 33, 64, 65, 210] {
        let list: String = (0..count).map(|index| record(index).0).collect();
        client.set("list", list).unwrap();
        let expected: i64 = (0..count.min(200))
            .map(|index| i64::from(record(index).1))
            .sum();
        assert_eq!(integer(client.fcall("aggregate", "list", ())), expected);
    }
    client.set(record(3).0, "abc").unwrap();
    assert_eq!(
        refusal(client.fcall("aggregate", "list", ())),
        "ERR a record is shorter than 4 bytes"
    );
    client.set("list", "short").unwrap();
    assert_eq!(
        refusal(client.fcall("aggregate", "list", ())),
        "ERR the value is not a run of 16-byte keys"
    );
}

#[test]
fn khop_agrees_with_the_recursive_definition() {
    fn khop(graph: &[Vec<u32>], id: u32, k: u32) -> i64 {
        let neighbours = graph.get(id as usize).map_or(&[][..], Vec::as_slice);
        let further = neighbours.iter().filter(|_| k > 0);
        neighbours.len() as i64 + further.map(|&next| khop(graph, next, k - 1)).sum::<i64>()
    }
    let (_server, mut client) = serving(BASICS, &[]);
    let mut random = fastrand::Rng::with_seed(1);
    // Node 0 has more neighbours than fit in one chunk, and nodes from 100 on do not exist.
    let mut list = |id| {
        let degree = if id == 0 { 600 } else { random.usize(..12) };
        (0..degree).map(|_| random.u32(1..110)).collect()
    };
    let graph: Vec<Vec<u32>> = (0..100).map(&mut list).collect();
    for (id, neighbours) in (0u32..).zip(&graph) {
        let list: Vec<u8> = neighbours.iter().flat_map(|it| it.to_le_bytes()).collect();
        client.set(id.to_le_bytes(), list).unwrap();
    }
    for (id, k) in [0, 1, 2, 50, 105]
        .into_iter()
        .flat_map(|id| (0..4).map(move |k| (id, k)))
    {
        assert_eq!(
            integer(client.fcall("khop", (), (id, k))),
            khop(&graph, id, k),
            "{id} {k}"
        );
    }
    client
        .set(500u32.to_le_bytes(), 500u32.to_le_bytes())
        .unwrap();
    assert_eq!(integer(client.fcall("khop", (), (500, 20_000))), 20_001);
}

#[test]
fn transfer_moves_only_what_is_there() {
    let (_server, mut client) = serving(BASICS, &[]);
    client
        .command(("MSET", "a", 100, "full", i64::MAX, "text", "x"))
        .unwrap();
    let mut transfer = |to: &str, amount: &str| {
        let reply = client.fcall("transfer", ("a", to), amount);
        let reply = reply.map_or_else(|error| error.to_string(), |it| integer(Ok(it)).to_string());
        let [a, b] =
            ["a", "b"].map(|key| String::from_utf8(client.get(key).unwrap().unwrap()).unwrap());
        format!("{reply}; {a} {b}")
    };
    assert_eq!(transfer("b", "30"), "1; 70 30");
    assert_eq!(transfer("b", "71"), "0; 70 30");
    assert_eq!(transfer("a", "70"), "1; 70 30");
    assert_eq!(
        transfer("full", "1"),
        "ERR the balance would overflow; 70 30"
    );
    assert_eq!(
        transfer("text", "1"),
        "ERR value is not an integer or out of range; 70 30"
    );
    assert_eq!(
        transfer("b", "-1"),
        "ERR argument 1: value is not an integer or out of range; 70 30"
    );
    assert_eq!(transfer("b", "70"), "1; 0 100");
}

#[test]
fn burn_depends_on_what_it_read_and_on_its_rounds() {
    let (_server, mut client) = serving(BASICS, &[]);
    client.set("a", 5u64.to_le_bytes()).unwrap();
    client.set("b", [9]).unwrap();
    let mut state = 1 + 5 + 9u64;
    for rounds in 1..=1_000_000 {
        state = (state ^ (state >> 32)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        if [1, 7, 1_000_000].contains(&rounds) {
            assert_eq!(
                integer(client.fcall("burn", ("a", "b", "absent"), rounds)),
                state as i64
            );
        }
    }
}

#[test]
fn fail_leaves_no_write() {
    let (_server, mut client) = serving(BASICS, &[]);
    client.set("kept", "old").unwrap();
    for key in ["kept", "absent"] {
        let error = refusal(client.fcall("fail", key, ()));
        assert_eq!(
            error,
            "ERR function trapped: it aborted, or reached `unreachable`"
        );
    }
    let values = client.command(("MGET", "kept", "absent")).unwrap();
    assert_eq!(values, Value::Array(vec![bulk("old"), Value::Null]));
}
