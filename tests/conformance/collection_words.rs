//! The words that the patterns for collections draw.

use super::{
    generator::{Generator, INTEGERS, NOT_INTEGERS},
    wire::{Request, words},
};

/// A key that ends in `:n` is given only numbers, so that it can be sorted as numbers.
const KEYS: &str =
    "hash:1,hash:2,list:1,list:2,list:n,set:1,set:2,set:n,sorted:1,sorted:2,sorted:n";
const MEMBERS: [&[u8]; 10] = [
    b"",
    b"a",
    b"ab",
    b"b",
    b"B",
    b"01",
    b"-0",
    b"1.5",
    b"n\0ul",
    b"\r\n\xff",
];
const SCORES: &str =
    "inf,-inf,+inf,0,-0,0.1,-0.1,1.5,1e23,-1e308,1e308,5e-324,9007199254740993,.5,3e3";
const NOT_SCORES: &str = "nan,,x,1e400,1e-400,0x10, 1";

impl Generator {
    /// Requests that show every collection of the selected database.
    pub(super) fn collection_inventory() -> Vec<Request> {
        let requests = [
            "HGETALL $",
            "LRANGE $ 0 -1",
            "SMEMBERS $",
            "ZRANGE $ 0 -1 WITHSCORES",
            "PEXPIRETIME $",
        ];
        let keys = KEYS.split(',').chain(["even"]);
        keys.flat_map(|key| requests.map(|request| words(&request.replace('$', key))))
            .collect()
    }

    /// How often a word that ends in `...` is drawn.
    pub(super) fn repeats(&mut self) -> usize {
        match self.rng.u32(..10) {
            0 => self.rng.usize(1..=self.members),
            1..4 => self.rng.usize(2..6),
            _ => 1,
        }
    }

    pub(super) fn draw_for_collection(&mut self, word: &str) -> Option<Vec<u8>> {
        let is_rare = self.rng.u32(..30) == 0;
        let is_unusual = self.rng.u32(..6) == 0;
        let text = match word {
            "hash" | "list" | "set" | "sorted" if is_rare => return Some(self.draw("key")),
            "hash" | "list" | "set" | "sorted" | "collection" => self.key_of(word),
            "source" => return Some(self.draw_one_of("set,sorted,sorted")),
            "sortable" => return Some(self.draw_one_of("list,set,sorted")),
            "even" => word.to_owned(),
            "member" => return Some(self.member()),
            "element" if is_rare && !self.numeric && self.members > 100 => {
                vec!["e"; self.rng.usize(..40_000)].concat()
            }
            "element" => return Some(self.member()),
            "rank" | "count" | "sample" | "none-or-all" if is_rare => self.pick(NOT_INTEGERS),
            "rank" | "count" if is_unusual => self.pick(INTEGERS),
            "rank" | "short-rank" => {
                format!("{}{}", self.pick(",-"), self.small_number()).replace("-0", "0")
            }
            // In a large sorted set, Valkey counts a negative offset into a range from its end.
            "skip" if is_unusual => self.pick("2147483648,9223372036854775807,x"),
            "count" | "skip" => self.small_number().to_string(),
            // Valkey would take for ever over a huge negative one.
            "sample" if is_unusual => {
                self.pick("0,9223372036854775807,4611686018427387903,-9223372036854775808,-1000")
            }
            "sample" => format!("{}{}", self.pick(",-"), self.small_number() + 1),
            "none-or-all" => self.pick("0,0,-1,100000,9223372036854775807"),
            "score" => self.score(),
            "bound" if is_rare => self.pick(&format!("{NOT_SCORES},(,((1")),
            "bound" if is_unusual => self.pick("-inf,+inf,(inf,(-inf"),
            "bound" => format!("{}{}", self.pick(",("), self.score()),
            "edge" if is_unusual => self.pick("-,+,-,+,-,+,,a,+a"),
            "edge" => return Some([self.pick("[,(").into_bytes(), self.member()].concat()),
            "timeout" => self.pick("0,0,0,0,1,0.01,1e3,-0.0001,0x1,-1,x,inf,nan,1e16,"),
            "side" => self.pick("LEFT,RIGHT,left,right,LEFT,RIGHT,left,right,MIN"),
            "extreme" => self.pick("MIN,MAX,min,max,MIN,MAX,min,max,LEFT"),
            "condition" => self.pick("NX,XX,GT,LT,CH,INCR,xx,ch"),
            "aggregate" => self.pick("SUM,MIN,MAX,min,AVERAGE"),
            "member-glob" => self.pick("*,,?,1*,*[05],[^0-9]*,a*,*\\l"),
            "weight" => format!("weight:{}", self.rng.usize(..12)),
            "field" => "f".to_owned(),
            "key-pattern" => self.pick("weight:*,weight:*,weight:*->f,weight:*->,absent:*"),
            "pattern" => self.pick("#,#,weight:*,weight:*->f,*,starless,*->a"),
            _ => return None,
        };
        Some(text.into_bytes())
    }

    fn draw_one_of(&mut self, words: &str) -> Vec<u8> {
        let word = self.pick(words);
        self.draw(&word)
    }

    fn key_of(&mut self, kind: &str) -> String {
        let keys = KEYS
            .split(',')
            .filter(|key| kind == "collection" || key.starts_with(kind));
        let key = self.rng.choice(keys.collect::<Vec<_>>()).unwrap();
        self.numeric |= key.ends_with(":n");
        key.to_owned()
    }

    /// Half are below 12, so that the same ones keep meeting.
    fn small_number(&mut self) -> usize {
        let bound = if self.rng.bool() { 12 } else { self.members };
        self.rng.usize(..bound)
    }

    fn member(&mut self) -> Vec<u8> {
        match self.rng.u32(..200) {
            _ if self.numeric => {}
            0..30 => return self.rng.choice(MEMBERS).unwrap().to_vec(),
            30..33 => return vec![b'm'; self.rng.choice([64, 65, 127, 128]).unwrap()],
            33 if self.members > 100 && self.rng.u32(..8) == 0 => {
                return vec![
                    b'm';
                    self.rng
                        .choice([255, 256, 1000, 4096, 20_000, 65_535])
                        .unwrap()
                ];
            }
            _ => {}
        }
        self.small_number().to_string().into_bytes()
    }

    fn score(&mut self) -> String {
        match self.rng.u32(..1000) {
            // In a long request a bad score must be rare, or none would succeed.
            0..40 if self.repeating < 6 => self.pick(NOT_SCORES),
            40..200 => self.pick(SCORES),
            200..260 => (self.rng.f64() * 200.0 - 100.0).to_string(),
            _ => self.rng.i32(-5..30).to_string(),
        }
    }
}
