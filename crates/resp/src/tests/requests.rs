//! Requests come out as they went in, however the bytes are cut, and cost only what has arrived.

use hither_limits::{self as limits, KIB};
use proptest::{collection::vec, prelude::*, sample::select};

use crate::{ProtocolError, Requests, Stop, encode_request};

type Request = Vec<Vec<u8>>;

#[derive(Clone, Debug, PartialEq)]
enum Event {
    Request(Request),
    Discarded,
    Invalid(ProtocolError),
}

/// Drives [`Requests`] as a connection does.
#[derive(Default)]
struct Reader {
    requests: Requests,
    events: Vec<Event>,
}

impl Reader {
    fn feed(&mut self, mut bytes: &[u8], batch: usize) {
        while !bytes.is_empty() && !matches!(self.events.last(), Some(Event::Invalid(_))) {
            let spare = self.requests.spare();
            let count = spare.len().min(bytes.len());
            spare[..count].copy_from_slice(bytes.split_off(..count).unwrap());
            self.requests.received(count);
            self.drain(batch);
        }
    }

    fn drain(&mut self, batch: usize) {
        loop {
            let stop = self.requests.parse(batch);
            assert!(self.requests.len() <= batch);
            for index in 0..self.requests.len() {
                let words = self.requests.get(index).iter().map(<[u8]>::to_vec);
                self.events.push(Event::Request(words.collect()));
            }
            match stop {
                Stop::BatchFull => drop(self.requests.take_surplus()),
                Stop::Discarded => self.events.push(Event::Discarded),
                Stop::Invalid(error) => return self.events.push(Event::Invalid(error)),
                Stop::NeedMore => return,
            }
        }
    }
}

/// The events from `bytes`, arriving in pieces whose sizes go round `sizes`.
fn read(mut bytes: &[u8], sizes: &[usize], batch: usize, anonymous: bool) -> Vec<Event> {
    let mut reader = Reader::default();
    reader.requests.set_anonymous(anonymous);
    let mut sizes = sizes.iter().cycle();
    while !bytes.is_empty() {
        let size = bytes.len().min(*sizes.next().unwrap());
        reader.feed(bytes.split_off(..size).unwrap(), batch);
        reader.requests.take_surplus();
    }
    reader.events
}

fn read_whole(bytes: &[u8]) -> Vec<Event> {
    read(bytes, &[usize::MAX], 64, false)
}

fn encode(requests: &[Request]) -> Vec<u8> {
    let mut bytes = Vec::new();
    requests
        .iter()
        .for_each(|words| encode_request(&mut bytes, words));
    bytes
}

fn request() -> impl Strategy<Value = Request> {
    let long = (0..400 * KIB).prop_map(|length| b"$1\r\n*".repeat(length / 5));
    let four_digits = (990..1010usize).prop_map(|length| vec![b'7'; length]);
    let word = prop_oneof![80 => vec(any::<u8>(), 0..120), 4 => four_digits, 1 => long];
    vec(word, 1..12)
}

fn sizes() -> impl Strategy<Value = Vec<usize>> {
    vec(prop_oneof![1..8usize, 1..300usize, 1..100 * KIB], 1..8)
}

/// Bytes that are nearly RESP, which reach further into the parser than random ones.
pub(super) fn near_miss() -> impl Strategy<Value = Vec<u8>> {
    let fragments = "*,$,\r\n,\r,\n,*1\r\n,*2\r\n,$1\r\na\r\n,$0\r\n\r\n,0,1,12,-1,4000,\
        9223372036854775807,a, ,\",',\\,\\x4,%,~,|,=,!,#,_,:,+,>,(";
    let fragments: Vec<_> = fragments
        .split(',')
        .map(|it| it.as_bytes().to_vec())
        .collect();
    let fragment = prop_oneof![20 => select(fragments), 1 => vec(any::<u8>(), 1..4)];
    vec(fragment, 0..40).prop_map(|fragments| fragments.concat())
}

proptest! {
    #[test]
    fn requests_survive_any_split(requests in vec(request(), 0..8), sizes in sizes(), batch in 1..5usize) {
        let events = read(&encode(&requests), &sizes, batch, false);
        prop_assert!(events.into_iter().eq(requests.into_iter().map(Event::Request)));
    }

    #[test]
    fn quoted_inline_words_survive_any_split(words in vec(vec(any::<u8>(), 0..20), 0..5), sizes in sizes()) {
        let quoted = words.iter().map(|word| format!(" \"{}\"", word.escape_ascii()));
        let line = format!("name{}\r\n", quoted.collect::<String>());
        let expected = [vec![b"name".to_vec()], words].concat();
        prop_assert_eq!(read(line.as_bytes(), &sizes, 1, false), [Event::Request(expected)]);
    }

    #[test]
    fn discarding_anywhere_loses_only_the_request_under_way(
        requests in vec(request(), 1..6),
        cuts in vec(any::<prop::sample::Index>(), 1..4),
    ) {
        let bytes = encode(&requests);
        let mut cuts: Vec<_> = cuts.iter().map(|cut| cut.index(bytes.len())).collect();
        cuts.sort();
        let (mut reader, mut fed) = (Reader::default(), 0);
        for &cut in &cuts {
            reader.feed(&bytes[fed..cut], 3);
            reader.requests.discard_partial();
            reader.drain(3);
            reader.requests.take_surplus();
            prop_assert!(reader.requests.held_bytes() <= 257 * KIB);
            fed = cut;
        }
        reader.feed(&bytes[fed..], 3);

        let mut end = 0;
        let expected = requests.iter().map(|request| {
            // A request is under way once its four-byte header has arrived.
            let start = end + 4;
            end += encode(std::slice::from_ref(request)).len();
            match cuts.iter().any(|cut| (start..end).contains(cut)) {
                true => Event::Discarded,
                false => Event::Request(request.clone()),
            }
        });
        prop_assert!(reader.events.into_iter().eq(expected));
    }

    #[test]
    fn memory_follows_what_has_arrived(
        count in 1..=limits::REQUEST_ARGUMENTS,
        length in 300 * KIB..=limits::ARGUMENT_BYTES,
        arrived in prop_oneof![0..100usize, 0..300 * KIB],
    ) {
        let mut reader = Reader::default();
        reader.feed(format!("*{count}\r\n${length}\r\n").as_bytes(), 1);
        reader.feed(&vec![b'x'; arrived], 1);
        prop_assert!(reader.events.is_empty());
        let most = (arrived * 5).min(arrived + 64 * KIB) + KIB;
        prop_assert!(reader.requests.held_bytes() <= most);
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(10_000))]

    #[test]
    fn any_bytes_mean_the_same_however_they_are_split(
        bytes in near_miss(), sizes in vec(1..9usize, 1..4), batch in 1..4usize, anonymous: bool,
    ) {
        let whole = read(&bytes, &[usize::MAX], 64, anonymous);
        prop_assert_eq!(read(&bytes, &sizes, batch, anonymous), whole);
    }
}

#[test]
fn a_discarded_request_takes_no_memory() {
    let mut reader = Reader::default();
    reader.feed(b"*2\r\n$8000000\r\n", 1);
    reader.requests.discard_partial();
    reader.feed(&vec![0; 8_000_000], 1);
    assert!(reader.requests.held_bytes() <= 65 * KIB);
    reader.feed(b"\r\n$1\r\na\r\nb\n", 1);
    assert_eq!(
        reader.events,
        [Event::Discarded, Event::Request(vec![b"b".into()])]
    );
}

#[test]
fn one_parse_skips_only_so_many_blank_lines() {
    let mut requests = Requests::default();
    for _ in 0..4 {
        let spare = requests.spare();
        spare.fill(b'\n');
        let count = spare.len();
        requests.received(count);
    }
    assert_eq!(requests.parse(32), Stop::BatchFull);
    assert!(requests.is_empty() && requests.pending_bytes() > 32 * KIB);
}

#[test]
fn a_request_is_bounded_in_every_direction() {
    let many = format!("*{}\r\n", limits::REQUEST_ARGUMENTS + 1);
    let long = format!("*1\r\n${}\r\n", limits::ARGUMENT_BYTES + 1);
    let line = "a".repeat(limits::INLINE_REQUEST_BYTES);
    let header = format!("*{}", "1".repeat(40));
    for (bytes, anonymous, error) in [
        (many.as_str(), false, ProtocolError::ArgumentCount),
        (&long, false, ProtocolError::ArgumentLength),
        (&line, false, ProtocolError::LongInline),
        (&header, false, ProtocolError::ArgumentCount),
        ("*11\r\n", true, ProtocolError::AnonymousArgumentCount),
        (
            "*1\r\n$2048\r\n",
            true,
            ProtocolError::AnonymousArgumentLength,
        ),
        (
            &line[..limits::ANONYMOUS_REQUEST_BYTES],
            true,
            ProtocolError::LongInline,
        ),
    ] {
        assert_eq!(
            read(bytes.as_bytes(), &[100], 1, anonymous),
            [Event::Invalid(error)]
        );
    }
}

#[test]
fn the_body_of_an_http_request_never_runs() {
    let events = read_whole(b"POST / HTTP/1.1\r\n\r\nFLUSHALL\r\n");
    assert_eq!(events, [Event::Invalid(ProtocolError::Http)]);
    let events = read_whole(b"PUT / HTTP/1.1\r\nHost: localhost\r\n\r\nFLUSHALL\r\n");
    assert_eq!(events[1..], [Event::Invalid(ProtocolError::Http)]);
    assert!(matches!(
        read_whole(b"GET post\r\n")[..],
        [Event::Request(_)]
    ));
}
