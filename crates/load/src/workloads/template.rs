//! Numbered keys and values, and requests that are encoded once and then only renumbered.

use hither_resp::encode_request;

const DIGITS: usize = 10;

/// The key of this number: `prefix`, then the number padded with zeros to `length` bytes in all.
pub(super) fn key(prefix: &str, number: u32, length: usize) -> Vec<u8> {
    let mut key = prefix.as_bytes().to_vec();
    key.resize(length, b'0');
    write_digits(&mut key[length - DIGITS..], number);
    key
}

/// The value of this number. It starts with the number, so a reply shows which key it came from.
pub(super) fn value(number: u32, length: usize) -> Vec<u8> {
    let mut value = vec![b'v'; length];
    value[..4].copy_from_slice(&number.to_le_bytes());
    value
}

#[inline]
pub(super) fn write_digits(digits: &mut [u8], mut number: u32) {
    for digit in digits[..DIGITS].iter_mut().rev() {
        *digit = b'0' + (number % 10) as u8;
        number /= 10;
    }
}

/// A request that ends with a [`key`], or with a key and its [`value`].
pub(super) struct Template {
    encoded: Vec<u8>,
    digits_offset: usize,
    value_offset: Option<usize>,
}

impl Template {
    pub fn new(command: &[&str], key: Vec<u8>, value: Option<Vec<u8>>) -> Self {
        let mut words: Vec<&[u8]> = command.iter().map(|word| word.as_bytes()).collect();
        words.push(&key);
        words.extend(value.as_deref());
        let mut encoded = Vec::new();
        encode_request(&mut encoded, &words);
        let last_word_end = encoded.len() - "\r\n".len();
        let value_offset = value.as_ref().map(|value| last_word_end - value.len());
        let value_field_bytes =
            value.map_or(0, |it| format!("\r\n${}\r\n", it.len()).len() + it.len());
        Self {
            encoded,
            digits_offset: last_word_end - value_field_bytes - DIGITS,
            value_offset,
        }
    }

    #[inline]
    pub fn write(&self, number: u32, output: &mut Vec<u8>) {
        let start = output.len();
        output.extend_from_slice(&self.encoded);
        write_digits(&mut output[start + self.digits_offset..], number);
        if let Some(offset) = self.value_offset {
            output[start + offset..][..4].copy_from_slice(&number.to_le_bytes());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_gives_the_request_that_encoding_afresh_would() {
        let (mut patched, mut fresh) = (Vec::new(), Vec::new());
        Template::new(&["GET"], key("a:", 0, 12), None).write(u32::MAX, &mut patched);
        Template::new(&["SET"], key("a:", 0, 14), Some(value(0, 10))).write(66, &mut patched);
        encode_request(&mut fresh, &["GET", "a:4294967295"]);
        encode_request(&mut fresh, &["SET", "a:000000000066", "B\0\0\0vvvvvv"]);
        assert_eq!(patched, fresh);
    }
}
