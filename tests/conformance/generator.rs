//! Random requests over a few keys, made from patterns.
//!
//! No reply may depend on how fast the test runs. So a deadline is either past or far away, and no
//! two that count from the clock are close enough for `GT` and `LT` to be in doubt.

use std::collections::HashSet;

use fastrand::Rng;
use hither_limits::KIB;

use super::{
    collection_patterns::{BLOCKING_PATTERNS, COLLECTION_PATTERNS},
    likeness::{CLOCK_SLACK_SECONDS, FIRST_ABSOLUTE_SECONDS},
    wire::Request,
};

/// A weight, the words that every request has, and options of which it gets a few in any order.
/// A word in lower case is drawn by [`Generator::draw`], and `a+b...` is a run of pairs.
pub type Pattern = (u32, &'static str, &'static str);

pub const PATTERNS: &[Pattern] = &[
    (12, "GET key", ""),
    (16, "SET key value", ""),
    (
        20,
        "SET key value",
        "NX,XX,GET,KEEPTTL,EX s,PX ms,EXAT at-s,PXAT at-ms,PERSIST",
    ),
    (3, "SETNX key value", ""),
    (3, "SETEX key s value", ""),
    (3, "PSETEX key ms value", ""),
    (3, "GETSET key value", ""),
    (3, "GETDEL key", ""),
    (
        8,
        "GETEX key",
        "PERSIST,EX s,PX ms,EXAT at-s,PXAT at-ms,KEEPTTL",
    ),
    (6, "MGET key", "key,key key key"),
    (4, "MSET key value", "key value"),
    (3, "MSETNX key value", "key value"),
    (6, "APPEND key value", ""),
    (3, "STRLEN key", ""),
    (8, "GETRANGE key position position", ""),
    (2, "SUBSTR key position position", ""),
    (6, "SETRANGE key offset value", ""),
    (3, "INCR key", ""),
    (3, "DECR key", ""),
    (4, "INCRBY key integer", ""),
    (4, "DECRBY key integer", ""),
    (5, "INCRBYFLOAT key float", ""),
    (
        6,
        "LCS small-key small-key",
        "LEN,IDX,IDX,WITHMATCHLEN,MINMATCHLEN integer",
    ),
    (4, "DEL key", "key"),
    (2, "UNLINK key", "key"),
    (3, "EXISTS key", "key"),
    (2, "TOUCH key", "key"),
    (2, "TYPE key", ""),
    (4, "RENAME key key", ""),
    (4, "RENAMENX key key", ""),
    (6, "COPY key key", "REPLACE,DB db"),
    (4, "MOVE key db", ""),
    (2, "RANDOMKEY", ""),
    // So large a count makes either server finish in one call.
    (
        4,
        "SCAN 0 COUNT 100000",
        "MATCH glob,TYPE type,COUNT 0,COUNT 99999",
    ),
    (4, "KEYS glob", ""),
    (3, "DBSIZE", ""),
    (1, "FLUSHDB", "SYNC,ASYNC"),
    (1, "FLUSHALL", "SYNC,ASYNC,NOW"),
    (3, "SELECT db", ""),
    (5, "EXPIRE key s", "NX,XX,GT,LT"),
    (5, "PEXPIRE key ms", "NX,XX,GT,LT"),
    (5, "EXPIREAT key at-s", "NX,XX,GT,LT"),
    (5, "PEXPIREAT key at-ms", "NX,XX,GT,LT"),
    (3, "TTL key", ""),
    (3, "PTTL key", ""),
    (4, "EXPIRETIME key", ""),
    (4, "PEXPIRETIME key", ""),
    (3, "PERSIST key", ""),
    (1, "PING", "value"),
    (1, "ECHO value", ""),
];

const SMALL_KEYS: &[&[u8]] = &[
    b"a",
    b"b",
    b"ab",
    b"A",
    b"",
    b"k:1",
    b"[*]\\",
    b"\0\r\n\xff",
];
/// Only these get large values, which would make `LCS` slow.
const LARGE_KEYS: &[&[u8]] = &[b"large:1", b"large:2", &[b'L'; 300]];
pub(super) const NOT_INTEGERS: &str =
    ",x,1.0,01,+1,-0, 1,1 ,9223372036854775808,-9223372036854775809";
pub(super) const INTEGERS: &str = "0,1,-1,2,7,-40,2147483648,9223372036854775807,9223372036854775806,\
    -9223372036854775808,-9223372036854775807";
const FLOATS: &str = "0.1,-0.1,1.5,3e3,-2.5E-3,.5,5.,1e-18,1e30,0x1.8p1,inf,-inf,nan,1e,1e99999";

pub struct Generator {
    pub rng: Rng,
    patterns: Vec<Pattern>,
    /// How many different members there are, roughly. It is 0 where there are only strings.
    pub(super) members: usize,
    large: bool,
    /// Whether the request's members must be numbers.
    pub(super) numeric: bool,
    /// The length of the run of words that is being drawn.
    pub(super) repeating: usize,
    relative_seconds: HashSet<i64>,
}

/// Stream `number` of the seed in `HITHER_SEED`, or of a fixed one.
pub fn seeded(number: u64) -> Rng {
    let seed: u64 = std::env::var("HITHER_SEED").map_or(0, |text| text.parse().unwrap());
    println!("HITHER_SEED={seed}, stream {number}");
    Rng::with_seed(seed.wrapping_mul(1000).wrapping_add(number))
}

impl Generator {
    pub fn new(stream: u64) -> Self {
        Self {
            rng: seeded(stream),
            patterns: PATTERNS.to_vec(),
            members: 0,
            large: false,
            numeric: false,
            repeating: 0,
            relative_seconds: HashSet::new(),
        }
    }

    /// Mostly commands on collections with up to about so many members, and some of all the others.
    pub fn with_collections(stream: u64, members: usize) -> Self {
        let mut generator = Self {
            members,
            ..Self::new(stream)
        };
        generator.favour(COLLECTION_PATTERNS);
        generator
    }

    /// For requests that all run inside transactions.
    pub fn with_blocking(mut self) -> Self {
        self.favour(BLOCKING_PATTERNS);
        self
    }

    fn favour(&mut self, patterns: &[Pattern]) {
        let favoured = patterns
            .iter()
            .map(|&(weight, start, options)| (6 * weight, start, options));
        self.patterns.extend(favoured);
    }

    /// A request that is now and then cut short or given a word too many.
    pub fn request(&mut self) -> Request {
        let mut request = self.whole_request();
        let name = request[0].to_ascii_lowercase();
        match self.rng.u32(..40) {
            // A shorter scan would stop at a cursor that is its server's own, and a shorter `SPOP`
            // or `ZRANGE` might have no one right reply.
            0 if !name.ends_with(b"scan")
                && name != b"spop"
                && !request.contains(&b"even".to_vec()) =>
            {
                request.truncate(self.rng.usize(1..=request.len()))
            }
            1 => request.push(b"surplus".into()),
            _ => {}
        }
        request
    }

    pub fn whole_request(&mut self) -> Request {
        let mut ticket = self
            .rng
            .u32(..self.patterns.iter().map(|pattern| pattern.0).sum::<u32>());
        let drawn = self.patterns.iter().find(|pattern| {
            ticket
                .checked_sub(pattern.0)
                .map(|left| ticket = left)
                .is_none()
        });
        let (_, start, options) = *drawn.unwrap();
        self.large = self.rng.u32(..6) == 0;
        let mut pattern = start.to_string();
        for _ in 0..self.rng.choice([0, 0, 1, 1, 1, 2, 2, 3]).unwrap() {
            pattern = format!("{pattern} {}", self.pick(options));
        }
        self.fill(&pattern)
    }

    /// The request that `pattern` describes.
    pub fn fill(&mut self, pattern: &str) -> Request {
        let mut request = Request::new();
        self.numeric = false;
        for word in pattern.split_whitespace() {
            let run = word.strip_suffix("...");
            self.repeating = run.map_or(1, |_| self.repeats());
            for _ in 0..self.repeating {
                request.extend(run.unwrap_or(word).split('+').map(|word| self.draw(word)));
            }
        }
        request
    }

    /// Requests that show every key of the databases in use.
    pub fn inventory(&self) -> Vec<Request> {
        let mut requests = Vec::new();
        for database in ["1", "15", "0"] {
            requests.push(vec!["SELECT".into(), database.into()]);
            requests.push(vec!["DBSIZE".into()]);
            if self.members > 0 {
                requests.extend(Self::collection_inventory());
            }
            for key in SMALL_KEYS.iter().chain(LARGE_KEYS) {
                requests.extend(["GET", "PEXPIRETIME"].map(|name| vec![name.into(), key.to_vec()]));
            }
        }
        requests
    }

    pub(super) fn draw(&mut self, word: &str) -> Vec<u8> {
        if self.members > 0 {
            let word = if word == "key" && self.rng.u32(..4) == 0 {
                "collection"
            } else {
                word
            };
            if let Some(drawn) = self.draw_for_collection(word) {
                return drawn;
            }
        }
        let numeric = matches!(
            word,
            "integer" | "position" | "offset" | "db" | "s" | "ms" | "at-s" | "at-ms"
        );
        let text = match word {
            _ if numeric && self.rng.u32(..25) == 0 => self.pick(NOT_INTEGERS),
            "key" if self.large => return self.rng.choice(LARGE_KEYS).unwrap().to_vec(),
            "key" | "small-key" => return self.rng.choice(SMALL_KEYS).unwrap().to_vec(),
            "value" => return self.value(),
            "integer" => self.pick(INTEGERS),
            "float" => self.pick(&format!("{FLOATS},{INTEGERS},{NOT_INTEGERS}")),
            "position" if self.rng.u32(..8) == 0 => self.pick(INTEGERS),
            "position" => format!("{}{}", self.pick(",-"), self.length()),
            "offset" if self.rng.u32(..8) == 0 => self.pick("-1,536870913,9223372036854775807"),
            "offset" => self.length().to_string(),
            "db" => self.pick("0,0,0,0,0,0,1,1,1,15,16,-1,2147483648"),
            "glob" => self.pick("*,**,,a*,?,*b,[aA],[^a]*,k:[0-9],large:?,\\[*,*\\\\,[,L*L"),
            "type" => self.pick("string,STRING,hash,list,set,zset,stream,none"),
            "s" => self.relative_time(1),
            "ms" => self.relative_time(1000),
            "at-s" => self.absolute_time(1),
            "at-ms" => self.absolute_time(1000),
            keyword => {
                assert_eq!(keyword, keyword.to_uppercase(), "nothing draws this word");
                let lower = |letter: u8| {
                    if self.rng.bool() {
                        letter.to_ascii_lowercase()
                    } else {
                        letter
                    }
                };
                return keyword.bytes().map(lower).collect();
            }
        };
        text.into_bytes()
    }

    pub(super) fn pick(&mut self, choices: &str) -> String {
        let choices: Vec<_> = choices.split(',').collect();
        self.rng.choice(choices).unwrap().to_owned()
    }

    /// Large lengths lie around the sizes at which Hither stores or sends a value another way.
    fn length(&mut self) -> usize {
        if !self.large || self.rng.u32(..4) == 0 {
            return self.rng.usize(..12);
        }
        let edge = self.rng.choice([8, 8, 16, 16, 64, 64, 300]).unwrap() * KIB;
        let reach = self.rng.choice([1, 50, 400]).unwrap();
        self.rng.usize(edge - reach..=edge + reach)
    }

    fn value(&mut self) -> Vec<u8> {
        match self.rng.u32(..8) {
            0..3 if !self.large => self.draw("integer"),
            3 if !self.large => self.draw("float"),
            4 => (0..self.rng.usize(..150))
                .map(|_| self.rng.u8(b'a'..=b'd'))
                .collect(),
            _ => {
                let mut bytes = vec![0; self.length()];
                self.rng.fill(&mut bytes);
                bytes
            }
        }
    }

    fn relative_time(&mut self, second: i64) -> String {
        if self.rng.u32(..6) == 0 {
            return self.pick("0,-1,-9223372036854775808,9223372036854775807,9223372036854775000");
        }
        loop {
            let seconds = self.rng.i64(1..1_000_000) * 10 * CLOCK_SLACK_SECONDS;
            if self.relative_seconds.insert(seconds) {
                return (seconds * second).to_string();
            }
        }
    }

    fn absolute_time(&mut self, second: i64) -> String {
        if self.rng.u32(..4) == 0 {
            return self.pick(
                "0,-1,1,1000000000,-9223372036854775808,9223372036854775,9223372036854775000",
            );
        }
        let seconds = FIRST_ABSOLUTE_SECONDS + self.rng.i64(0..3);
        (seconds * second + self.rng.choice([0, 499, 500]).unwrap() % second).to_string()
    }
}
