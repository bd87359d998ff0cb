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
