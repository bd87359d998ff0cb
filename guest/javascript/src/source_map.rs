//! Where built code came from, if the library's last line is an inline source map (ECMA-426).
//!
//! The map is decoded at the first error. One that is malformed counts as absent.

use std::cell::{Cell, OnceCell};

use rquickjs_sys::JS_IsArray;

use crate::quickjs;

const COMMENT: &[u8] = b"//# sourceMappingURL=data:application/json;";

/// A line and a column, each from 0.
type Place = (u32, u32);

struct Mapping {
    built: Place,
    file: usize,
    original: Place,
}

struct SourceMap {
    files: Vec<String>,
    /// In the order of `built`.
    mappings: Vec<Mapping>,
}

thread_local! {
    static ENCODED: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
    static DECODED: OnceCell<Option<SourceMap>> = const { OnceCell::new() };
}

/// Keeps the library's map, if it has one.
pub fn find(source: &[u8]) {
    let last_line = source.trim_ascii_end().rsplit(|&it| it == b'\n').next();
    let url = last_line.and_then(|line| line.strip_prefix(COMMENT));
    if let Some(data) = url.and_then(|url| url.splitn(2, |&it| it == b',').nth(1)) {
        ENCODED.set(data.to_vec());
    }
}

/// The file, line and column that became this line and column of the library. All count from 1.
pub fn origin(line: u32, column: u32) -> Option<(String, u32, u32)> {
    DECODED.with(|map| {
        let map = map.get_or_init(|| decode(&ENCODED.take())).as_ref()?;
        let place = (line.checked_sub(1)?, column.saturating_sub(1));
        let after = map.mappings.partition_point(|it| it.built <= place);
        // A place in the indentation belongs to what follows it.
        let mut nearest = map.mappings[after.saturating_sub(1)..].iter().take(2);
        let mapping = nearest.find(|it| it.built.0 == place.0)?;
        let (line, column) = mapping.original;
        let file = map.files.get(mapping.file)?.clone();
        Some((file, line.checked_add(1)?, column.checked_add(1)?))
    })
}

fn decode(encoded: &[u8]) -> Option<SourceMap> {
    let mut json = from_base64(encoded).filter(|json| !json.is_empty())?;
    json.push(0);
    let map = quickjs::parse_json(&json).ok()?;
    let sources = map.get(c"sources").ok().filter(|it| it.is(JS_IsArray))?;
    let file = |index| sources.at(index).ok()?.to_text().ok();
    Some(SourceMap {
        files: (0..sources.length().ok()?)
            .map(file)
            .collect::<Option<_>>()?,
        mappings: decode_mappings(&map.get(c"mappings").ok()?.to_text().ok()?)?,
    })
}

fn decode_mappings(text: &str) -> Option<Vec<Mapping>> {
    let mut mappings = Vec::new();
    // Each field is relative to the same field of the segment before.
    let mut fields = [0u32; 4];
    for (line, segments) in (0..).zip(text.split(';')) {
        fields[0] = 0;
        for segment in segments.split(',') {
            let (mut digits, mut count) = (segment.bytes(), 0);
            while count < fields.len() && digits.len() > 0 {
                fields[count] = fields[count].checked_add_signed(next_number(&mut digits)?)?;
                count += 1;
            }
            let [column, file, original_line, original_column] = fields;
            mappings.extend((count == fields.len()).then_some(Mapping {
                built: (line, column),
                file: file as usize,
                original: (original_line, original_column),
            }));
        }
    }
    Some(mappings)
}

/// Each digit holds five bits, the lowest first, and says in its sixth whether more follow. The
/// lowest bit of all is the sign.
fn next_number(digits: &mut impl Iterator<Item = u8>) -> Option<i32> {
    let mut bits = 0;
    for shift in (0..30).step_by(5) {
        let digit = sextet(digits.next()?)? as i32;
        bits |= (digit & 31) << shift;
        if digit < 32 {
            return Some(if bits & 1 == 1 {
                -(bits >> 1)
            } else {
                bits >> 1
            });
        }
    }
    None
}

fn from_base64(text: &[u8]) -> Option<Vec<u8>> {
    let (mut bytes, mut bits, mut bit_count) = (Vec::new(), 0, 0);
    for &digit in text.iter().take_while(|&&it| it != b'=') {
        (bits, bit_count) = (bits << 6 | sextet(digit)?, bit_count + 6);
        if bit_count >= 8 {
            bit_count -= 8;
            bytes.push((bits >> bit_count) as u8);
        }
    }
    Some(bytes)
}

fn sextet(digit: u8) -> Option<u32> {
    Some(u32::from(match digit {
        b'A'..=b'Z' => digit - b'A',
        b'a'..=b'z' => digit - b'a' + 26,
        b'0'..=b'9' => digit - b'0' + 52,
        b'+' => 62,
        b'/' => 63,
        _ => return None,
    }))
}
