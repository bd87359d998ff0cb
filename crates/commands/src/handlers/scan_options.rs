//! What `SCAN` shares with the scans of collections: cursors, options and the shape of a page.

use hither_resp::{Args, Mark, Writer};
use hither_store::{Kind, Transaction};

use super::kinds;
use crate::{Error, Glob, Options, integer};

pub(super) const DEFAULT_COUNT: usize = 10;

pub(super) struct ScanOptions<'a> {
    pub glob: Glob<'a>,
    pub count: usize,
    /// The name of the only kind of key to return.
    pub kind: Option<&'static str>,
    pub members_only: bool,
}

impl<'a> ScanOptions<'a> {
    /// `scanned` is the collection's kind, if the scan is not of a keyspace.
    pub async fn parse(
        transaction: &mut Transaction,
        words: Args<'a>,
        scanned: Option<Kind>,
    ) -> Result<Self, Error> {
        let mut chosen = Self {
            glob: Glob::new(b"*"),
            count: DEFAULT_COUNT,
            kind: None,
            members_only: false,
        };
        let mut options = Options::new(words);
        while let Some(option) = options.next(transaction).await {
            match (option.name(), scanned) {
                (b"match", _) => chosen.glob = Glob::new(options.value()?),
                (b"count", _) => chosen.count = positive(options.value()?)?,
                (b"type", None) => chosen.kind = Some(kind_named(options.value()?)?),
                (b"novalues", Some(Kind::Hash)) | (b"noscores", Some(Kind::SortedSet)) => {
                    chosen.members_only = true
                }
                (b"novalues", _) => {
                    return Err(Error::new("ERR NOVALUES option can only be used in HSCAN"));
                }
                (b"noscores", _) => {
                    return Err(Error::new("ERR NOSCORES option can only be used in ZSCAN"));
                }
                _ => return Err(Error::syntax()),
            }
        }
        Ok(chosen)
    }
}

/// Makes a page of the `count` replies that have been written since `start`.
pub(super) fn finish_page(start: Mark, cursor: u64, count: usize, out: &mut Writer) {
    let mut head = Writer::new(out.protocol());
    head.array(2);
    head.bulk(itoa::Buffer::new().format(cursor));
    head.array(count);
    out.insert(start, head.to_vec());
}

/// Cursors are read more leniently than other integers: `01` and `+1` are fine.
pub(super) fn cursor(word: &[u8]) -> Result<u64, Error> {
    const LONGEST_BYTES: usize = 64;
    let text = (word.len() <= LONGEST_BYTES).then(|| str::from_utf8(word.trim_ascii_start()).ok());
    let cursor = text.flatten().and_then(|text| match text {
        "-0" => Some(0),
        text => text.parse().ok(),
    });
    cursor.ok_or_else(|| Error::new("ERR invalid cursor"))
}

fn positive(word: &[u8]) -> Result<usize, Error> {
    let count = usize::try_from(integer(word)?).ok();
    count.filter(|&count| count > 0).ok_or_else(Error::syntax)
}

fn kind_named(word: &[u8]) -> Result<&'static str, Error> {
    let name = kinds::NAMES
        .into_iter()
        .find(|name| name.as_bytes().eq_ignore_ascii_case(word));
    name.ok_or_else(|| Error::quoting("ERR unknown type name '", word, "'"))
}
