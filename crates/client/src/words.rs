//! Rust values as the words of a request.

use hither_resp::{begin_request, encode_word};

/// Most requests fit in this, and so are encoded without growing their buffer.
const USUAL_REQUEST_BYTES: usize = 192;

/// The encoded words of one request, to which a [`ToWords`] adds its own.
#[derive(Clone, Debug, Default)]
pub struct Words {
    encoded: Vec<u8>,
    count: usize,
}

impl Words {
    /// Adds one word.
    pub fn push(&mut self, word: &[u8]) {
        encode_word(&mut self.encoded, word);
        self.count += 1;
    }

    pub(crate) fn of(source: impl ToWords) -> Self {
        let mut words = Self {
            encoded: Vec::with_capacity(USUAL_REQUEST_BYTES),
            count: 0,
        };
        source.push_to(&mut words);
        words
    }

    #[cfg(feature = "sandbox")]
    pub(crate) fn encoded(&self) -> &[u8] {
        &self.encoded
    }

    pub(crate) fn count(&self) -> usize {
        self.count
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = self.encoded.as_slice();
        std::iter::from_fn(move || {
            let digits = rest.get(1..)?.iter().take_while(|it| it.is_ascii_digit());
            let (start, length) = digits.fold((b"$\r\n".len(), 0), |(start, length), digit| {
                (start + 1, length * 10 + usize::from(digit - b'0'))
            });
            let word = &rest[start..start + length];
            rest = &rest[start + length + 2..];
            Some(word)
        })
    }

    pub(crate) fn encode_request(&self, output: &mut Vec<u8>) {
        output.reserve(self.encoded.len() + b"*1234567\r\n".len());
        begin_request(output, self.count);
        output.extend_from_slice(&self.encoded);
    }
}

/// Anything that stands for zero or more words of a request.
///
/// Text and bytes are one word each and are never split. A number is one word, in decimal. Tuples,
/// arrays, slices, vectors and options are their elements in order, and `()` is no word. So
/// `("MGET", &keys)` and `("SET", key, 7, ttl.map(|seconds| ("EX", seconds)))` are both commands.
pub trait ToWords {
    /// Adds this value's words.
    fn push_to(&self, words: &mut Words);
}

impl ToWords for Words {
    fn push_to(&self, words: &mut Words) {
        words.encoded.extend_from_slice(&self.encoded);
        words.count += self.count;
    }
}

macro_rules! one_word {
    (|$value:ident| $word:expr; $($type:ty),*) => {$(
        impl ToWords for $type {
            fn push_to(&self, words: &mut Words) {
                let $value = self;
                words.push($word);
            }
        }
    )*};
}

one_word!(|text| text.as_bytes(); str, String);
one_word!(|bytes| bytes; [u8], Vec<u8>);
one_word!(|number| number.to_string().as_bytes(); f32, f64);
// `u8` is left out so that a slice of them is one word and not many.
one_word!(|number| itoa::Buffer::new().format(*number).as_bytes(); i16, i32, i64, isize, u16, u32, u64, usize);

impl<const N: usize> ToWords for [u8; N] {
    fn push_to(&self, words: &mut Words) {
        words.push(self);
    }
}

impl<T: ToWords + ?Sized> ToWords for &T {
    fn push_to(&self, words: &mut Words) {
        (**self).push_to(words);
    }
}

impl<T: ToWords> ToWords for [T] {
    fn push_to(&self, words: &mut Words) {
        self.iter().for_each(|item| item.push_to(words));
    }
}

impl<T: ToWords, const N: usize> ToWords for [T; N] {
    fn push_to(&self, words: &mut Words) {
        self.as_slice().push_to(words);
    }
}

impl<T: ToWords> ToWords for Vec<T> {
    fn push_to(&self, words: &mut Words) {
        self.as_slice().push_to(words);
    }
}

impl<T: ToWords> ToWords for Option<T> {
    fn push_to(&self, words: &mut Words) {
        self.as_slice().push_to(words);
    }
}

impl ToWords for () {
    fn push_to(&self, _: &mut Words) {}
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: ToWords, $($rest: ToWords),*> ToWords for ($first, $($rest,)*) {
            #[allow(non_snake_case)]
            fn push_to(&self, words: &mut Words) {
                let ($first, $($rest,)*) = self;
                $first.push_to(words);
                $($rest.push_to(words);)*
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_values_flatten_and_bytes_stay_whole() {
        let options = (Some(("EX", 60)), None::<&str>, ());
        let words = Words::of(("a b", [0_u8, 255], vec!["x", ""], -7, 1.5, options));
        let (mut encoded, mut expected) = (Vec::new(), Vec::new());
        words.encode_request(&mut encoded);
        let flat: [&[u8]; 8] = [b"a b", &[0, 255], b"x", b"", b"-7", b"1.5", b"EX", b"60"];
        hither_resp::encode_request(&mut expected, &flat);
        assert_eq!(encoded, expected);
        assert!(words.iter().eq(flat));
    }
}
