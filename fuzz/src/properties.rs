//! What must hold for any bytes that come from the network. The fuzzer searches for a counterexample,
//! and `crates/datagram/tests/seeded.rs` tries seeded inputs in every run of the tests.

use hither_datagram::{
    Route, Token, frame,
    packet::{self, Header, Kind},
};
use hither_resp::{Decoder, Requests, Stop, Value, encode_request};

pub struct Property {
    pub name: &'static str,
    /// Panics unless it holds, and returns whether the parser accepted anything.
    pub check: fn(&[u8]) -> bool,
    pub example: fn() -> Vec<u8>,
}

pub const ALL: [Property; 5] = [
    Property {
        name: "ipv4",
        check: frames,
        example: || example_frame("192.0.2.1:7", "192.0.2.2:9"),
    },
    Property {
        name: "ipv6",
        check: frames,
        example: || example_frame("[2001:db8::1]:7", "[2001:db8::2]:9"),
    },
    Property {
        name: "packets",
        check: packets,
        example: example_packet,
    },
    Property {
        name: "requests",
        check: requests,
        example: example_requests,
    },
    Property {
        name: "replies",
        check: replies,
        example: || {
            b"\x03+OK\r\n-ERR no\r\n%2\r\n:-7\r\n,1.5\r\n#t\r\n~2\r\n_\r\n$2\r\nab\r\n=5\r\ntxt:a\r\n>1\r\n*-1\r\n".to_vec()
        },
    },
];

fn example_requests() -> Vec<u8> {
    b"\x03*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$12\r\nhello\r\nworld\r\nGET \"a\\x41\" 'b'\r\n\r\n*0\r\n*1\r\n$4\r\nPING\r\n".to_vec()
}

fn example_packet() -> Vec<u8> {
    let (kind, token, mut bytes) = (Kind::Requests, Token(0x1234 << 100), Vec::new());
    packet::encode(
        Header {
            kind,
            sequence: 7,
            token,
        },
        b"PING\r\n",
        &mut bytes,
    );
    bytes
}

fn example_frame(local: &str, peer: &str) -> Vec<u8> {
    built(
        &Route::new(local.parse().unwrap(), peer.parse().unwrap()),
        &example_packet(),
    )
}

fn built(route: &Route, payload: &[u8]) -> Vec<u8> {
    let mut bytes = vec![0xaa; payload.len() + 62];
    let length = frame::build(route, &[2; 12], payload, &mut bytes);
    bytes.truncate(length);
    bytes
}

/// A frame that is accepted can be answered, and the answer leads back to where it came from.
fn frames(input: &[u8]) -> bool {
    let Some((route, payload)) = frame::parse(input) else {
        return false;
    };
    let answer = built(&route, payload);
    let (back, echoed) = frame::parse(&answer).expect("our own frames are well formed");
    assert_eq!(
        (back.local, back.peer, echoed),
        (route.peer, route.local, payload)
    );
    assert!(answer.len() <= input.len(), "a length was believed");
    true
}

/// Only the one encoding of a packet is accepted. The checksum is mended too, or little would get past it.
fn packets(input: &[u8]) -> bool {
    let mut mended = input.to_vec();
    if let Some((checksum, rest)) = mended.split_first_chunk_mut() {
        *checksum = crc32fast::hash(rest).to_be_bytes();
    }
    assert!(input == mended || packet::decode(input).is_none());
    let Some((header, payload)) = packet::decode(&mended) else {
        return false;
    };
    let mut again = Vec::new();
    packet::encode(header, payload, &mut again);
    assert_eq!(again, mended);
    true
}

/// The first byte of an input says into what pieces the rest is cut.
fn cut(input: &[u8]) -> (usize, &[u8]) {
    input
        .split_first()
        .map_or((1, input), |(&size, rest)| (usize::from(size) + 1, rest))
}

fn drain(parser: &mut Requests, found: &mut Vec<Vec<Vec<u8>>>) -> Stop {
    loop {
        let stop = parser.parse(3);
        found.extend(
            (0..parser.len()).map(|it| parser.get(it).iter().map(<[u8]>::to_vec).collect()),
        );
        if stop != Stop::BatchFull {
            return stop;
        }
    }
}

/// A packet and a stream in pieces give the same requests, which cost only what has arrived, and a
/// packet leaves nothing behind for the next.
fn requests(input: &[u8]) -> bool {
    let (piece_bytes, input) = cut(input);
    let (mut packed, mut from_packet) = (Requests::default(), Vec::new());
    packed.replace(input);
    let packet_stop = drain(&mut packed, &mut from_packet);
    assert!(packed.held_bytes() <= 8 * input.len());

    let (mut streamed, mut from_stream, mut stop) =
        (Requests::default(), Vec::new(), Stop::NeedMore);
    for piece in input.chunks(piece_bytes) {
        if stop == Stop::NeedMore {
            streamed.spare()[..piece.len()].copy_from_slice(piece);
            streamed.received(piece.len());
            stop = drain(&mut streamed, &mut from_stream);
        }
    }
    assert_eq!((&from_stream, stop), (&from_packet, packet_stop));

    let (mut encoded, mut again) = (Vec::new(), Vec::new());
    from_packet
        .iter()
        .for_each(|words| encode_request(&mut encoded, words));
    packed.replace(&encoded);
    assert_eq!(drain(&mut packed, &mut again), Stop::NeedMore);
    assert!(again == from_packet && packed.is_drained());
    !again.is_empty()
}

/// Replies come out the same however their bytes are cut.
fn replies(input: &[u8]) -> bool {
    let (piece_bytes, input) = cut(input);
    let decode = |piece_bytes: usize| {
        let (mut decoder, mut held, mut values) =
            (Decoder::default(), Vec::new(), Vec::<Value>::new());
        for piece in input.chunks(piece_bytes) {
            held.extend_from_slice(piece);
            let mut rest = held.as_slice();
            loop {
                match decoder.decode(&mut rest) {
                    Ok(Some(value)) => values.push(value),
                    Ok(None) => break,
                    Err(_) => return (values, false),
                }
            }
            held.drain(..held.len() - rest.len());
        }
        (values, true)
    };
    let whole = decode(input.len().max(1));
    // As text, since a double may be no number and then equals nothing.
    assert_eq!(format!("{whole:?}"), format!("{:?}", decode(piece_bytes)));
    !whole.0.is_empty()
}
