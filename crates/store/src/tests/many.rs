//! Reading many keys at once gives what reading each would.

use super::Fixture;
use crate::Mode;

#[test]
fn many_keys_are_read_as_of_the_snapshot() {
    let fixture = Fixture::new(64 << 20, 1);
    let keys: Vec<_> = (0..3000).map(|number| number.to_string()).collect();
    for (number, key) in keys.iter().enumerate().filter(|it| it.0 % 6 != 0) {
        let deadline_ms = (number % 6 == 1).then_some(1_000_001);
        fixture.put(key, key.as_bytes(), deadline_ms).unwrap();
    }
    keys.iter()
        .skip(2)
        .step_by(6)
        .for_each(|key| fixture.delete(key));
    fixture.now_ms.store(2_000_000, super::Ordering::Relaxed);
    let transactions = [Mode::ReadOnly, Mode::ReadWrite].map(|mode| fixture.begin(mode));
    // Of every six keys, the first three are absent, expired and deleted. Three change too late.
    for six in keys.chunks(6) {
        fixture.put(&six[0], b"late", None).unwrap();
        fixture.put(&six[3], b"late", None).unwrap();
        fixture.delete(&six[4]);
    }

    for mut transaction in transactions {
        let mut entries = Vec::new();
        for batch in keys.chunks(40) {
            transaction.get_many(batch.iter().map(String::as_bytes), |entry| {
                entries.push(entry)
            });
        }
        let values = entries
            .iter()
            .map(|entry| entry.map(|it| transaction.bytes(it)));
        let expected = keys
            .iter()
            .enumerate()
            .map(|(number, key)| (number % 6 >= 3).then_some(key.as_bytes()));
        assert!(values.eq(expected));
        assert_eq!(
            (transaction.activity().hits, transaction.activity().misses),
            (1500, 1500)
        );
    }
}

#[test]
fn records_on_either_side_of_each_change_of_header_are_read_whole() {
    let fixture = Fixture::new(64 << 20, 1);
    let mut pairs = Vec::new();
    for value_bytes in [0, 1, 3, 255, 256, 8192, 8193] {
        for key_bytes in [0, 1, 3, 4, 48, 49, 255, 256, 257] {
            for deadline_ms in [None, Some(2_000_000)] {
                let byte = pairs.len() as u8 | 0x80;
                let (key, value) = (vec![byte; key_bytes], vec![!byte; value_bytes]);
                fixture.put(&key, &value, deadline_ms).unwrap();
                let mut transaction = fixture.begin(Mode::ReadOnly);
                let mut entries = vec![transaction.get(&key)];
                transaction.get_many([&key[..]].into_iter(), |entry| entries.push(entry));
                assert_eq!(entries[0], entries[1]);
                let entry = entries[0].unwrap();
                assert_eq!(
                    (transaction.bytes(entry), entry.deadline_ms()),
                    (&value[..], deadline_ms)
                );
                pairs.push((key, value));
            }
        }
    }
    fixture.tidy();
    for (key, value) in pairs.iter().filter(|(key, _)| !key.is_empty()) {
        assert_eq!(fixture.get(key).as_ref(), Some(value));
    }
}
