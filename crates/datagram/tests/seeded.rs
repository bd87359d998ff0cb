//! The fuzzer's properties, on inputs that seeds make by damaging well-formed ones.

#[path = "../../../fuzz/src/properties.rs"]
mod properties;

use fastrand::Rng;
use hither_datagram::{Route, frame};

const SEEDS: u64 = 20_000;
const TELLING_BYTES: &[u8] = b"\0\x01\x11\x45\x60\xff\r\n*$-019\"' ";

fn damaged(mut bytes: Vec<u8>, random: &mut Rng) -> Vec<u8> {
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..=bytes.len());
        let (end, telling) = (
            random.usize(at..=bytes.len()),
            *random.choice(TELLING_BYTES).unwrap(),
        );
        match (random.u8(..8), bytes.get_mut(at)) {
            (0, _) => bytes.truncate(at),
            (1, _) => drop(bytes.drain(at..end)),
            (2, _) => bytes.extend_from_within(at..end),
            (3 | 4, Some(byte)) => *byte = random.u8(..),
            (5 | 6, Some(byte)) => *byte = telling,
            _ => bytes.insert(at, telling),
        }
    }
    bytes
}

#[test]
fn every_property_holds_for_damaged_inputs_of_which_some_are_accepted() {
    for property in properties::ALL {
        let (name, example) = (property.name, (property.example)());
        assert!((property.check)(&example), "{name}");
        let is_accepted = |&seed: &u64| {
            let input = damaged(example.clone(), &mut Rng::with_seed(seed));
            let outcome = std::panic::catch_unwind(|| (property.check)(&input));
            outcome.unwrap_or_else(|_| panic!("{name}, seed {seed}: {}", input.escape_ascii()))
        };
        let accepted = (0..SEEDS).filter(is_accepted).count() as u64;
        assert!(
            (SEEDS / 20..SEEDS * 19 / 20).contains(&accepted),
            "{name}: {accepted}"
        );
    }
}

/// As RFC 1071 has it, two bytes at a time.
fn is_sound(bytes: &[u8]) -> bool {
    let word = |pair: &[u8]| u32::from(pair[0]) << 8 | u32::from(*pair.get(1).unwrap_or(&0));
    bytes.chunks(2).map(word).sum::<u32>() % 0xffff == 0
}

#[test]
fn the_checksums_of_a_frame_are_right_for_every_length() {
    let mut random = Rng::with_seed(1);
    for (ends, addresses) in [
        (["192.0.2.1:7", "198.51.100.200:65535"], 26..34),
        (["[2001:db8::1]:7", "[2001:db8::ffff]:9"], 22..54),
    ] {
        let route = Route::new(ends[0].parse().unwrap(), ends[1].parse().unwrap());
        for length in 0..=1232 {
            let (mut payload, mut bytes) = (vec![0; length], [0xff; 2048]);
            random.fill(&mut payload);
            let end = frame::build(&route, &[2; 12], &payload, &mut bytes);
            let udp = &bytes[addresses.end..end];
            assert!(is_sound(
                &[&bytes[addresses.clone()], &[0, 17], &udp[4..6], udp].concat()
            ));
            assert!(route.local.is_ipv6() || is_sound(&bytes[14..34]));
            assert!(udp[6..8] != [0, 0] && udp[8..] == payload);
        }
    }
}
