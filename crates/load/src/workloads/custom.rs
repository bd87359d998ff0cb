//! Any command, with a record's key, value or number in its words.

use fastrand::Rng;
use hither_client::{Client, Value};
use hither_resp::encode_request;

use super::{Dataset, Workload, template};
use crate::{Error, Reply};

/// A command whose right reply is not known, so that any but an error counts.
pub struct Custom {
    dataset: Dataset,
    words: Vec<Vec<Part>>,
    library: Option<Vec<u8>>,
}

#[derive(Clone, Debug, PartialEq)]
enum Part {
    Text(Vec<u8>),
    Key,
    Value,
    Number,
}

const PLACEHOLDERS: [(&[u8], Part); 3] = [
    (b"__key__", Part::Key),
    (b"__value__", Part::Value),
    (b"__number__", Part::Number),
];

impl Custom {
    /// `words` may hold `__key__`, `__value__` and `__number__`, which are of one record in each request.
    /// The records are stored only if there is a `__key__`. `library` is loaded first.
    pub fn new(dataset: Dataset, words: &[&[u8]], library: Option<Vec<u8>>) -> Self {
        let words = words.iter().map(|word| parts(word)).collect();
        Self {
            dataset,
            words,
            library,
        }
    }

    fn fill(&self, parts: &[Part], number: u32) -> Vec<u8> {
        let mut word = Vec::new();
        for part in parts {
            match part {
                Part::Text(text) => word.extend(text),
                Part::Key => word.extend(self.dataset.key(number)),
                Part::Value => word.extend(template::value(number, self.dataset.value_bytes)),
                Part::Number => word.extend(itoa::Buffer::new().format(number).as_bytes()),
            }
        }
        word
    }
}

fn parts(mut word: &[u8]) -> Vec<Part> {
    let mut parts = Vec::new();
    while let Some((&byte, rest)) = word.split_first() {
        if let Some((name, part)) = PLACEHOLDERS.iter().find(|it| word.starts_with(it.0)) {
            parts.push(part.clone());
            word = &word[name.len()..];
            continue;
        }
        match parts.last_mut() {
            Some(Part::Text(text)) => text.push(byte),
            _ => parts.push(Part::Text(vec![byte])),
        }
        word = rest;
    }
    parts
}

impl Workload for Custom {
    fn prepare(&self, client: &mut Client) -> Result<(), Error> {
        if let Some(library) = &self.library {
            client.function_replace(library)?;
        }
        match self.words.iter().any(|parts| parts.contains(&Part::Key)) {
            true => self.dataset.store(client),
            false => Ok(()),
        }
    }

    fn request(&self, random: &mut Rng, output: &mut Vec<u8>) -> u64 {
        let number = self.dataset.numbers.sample(random);
        let words: Vec<_> = self.words.iter().map(|it| self.fill(it, number)).collect();
        encode_request(output, &words);
        0
    }

    fn accepts(&self, _: u64, reply: &Reply) -> bool {
        !matches!(reply, Reply::Other(Value::Error(_)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placeholders_are_filled_wherever_they_stand() {
        let dataset = Dataset::new(1, 0.0).unwrap().sized(16, 5).unwrap();
        let words: [&[u8]; 5] = [
            b"X",
            b"a:__number____number__:_",
            b"",
            b"___key__",
            b"__value__",
        ];
        let (mut sent, mut expected) = (Vec::new(), Vec::new());
        Custom::new(dataset, &words, None).request(&mut Rng::new(), &mut sent);
        encode_request(
            &mut expected,
            &["X", "a:00:_", "", "_bench:0000000000", "\0\0\0\0v"],
        );
        assert_eq!(sent, expected);
    }
}
