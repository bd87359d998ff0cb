//! Copying one key in pieces, so that neither server is held up and memory stays bounded.
//!
//! The key is watched on the source meanwhile, and the copy counts only if it has not changed.

use anyhow::{Context, Result};
use hither_client::{Pipeline, Value};
use hither_limits::MIB;
use indicatif::{HumanCount, ProgressBar};

use super::{
    facts::Database,
    kind::{Contents, Kind},
    reader::{Batch, Item, Key, Outline, PIECE_BYTES, Source, page},
    report::{Outcome, Reason, shown},
    writer::Writer,
};

const TRIES: usize = 3;
/// A key that keeps changing is read with one command in the end, if it is no larger than this.
const WHOLE_BYTES: usize = 64 * MIB;
const MOST_ELEMENTS: usize = 8192;
const FAILED: &str = "cannot read the source";

struct Copy<'a> {
    key: &'a Key,
    database: Database,
    source: &'a mut Source,
    writer: &'a mut Writer,
    progress: &'a ProgressBar,
}

pub fn copy(
    key: &Key,
    database: Database,
    source: &mut Source,
    writer: &mut Writer,
    progress: &ProgressBar,
) -> Result<Outcome> {
    if writer.keeps(key)? {
        return Ok(Outcome::Omitted(Reason::Exists));
    }
    let mut copy = Copy {
        key,
        database,
        source,
        writer,
        progress,
    };
    let mut trouble = Reason::Changing;
    for _ in 0..TRIES {
        match copy.source.client.command(("WATCH", key)) {
            Err(hither_client::Error::Server(error)) => {
                trouble = Reason::refused(&error);
                break;
            }
            watched => watched.context(FAILED)?,
        };
        let outcome = copy.in_pieces();
        copy.writer.discard()?;
        let outcome = outcome?;
        copy.source.client.command("UNWATCH").context(FAILED)?;
        if let Some(outcome) = outcome {
            return Ok(outcome);
        }
    }
    let outcome = copy.at_once();
    copy.writer.discard()?;
    Ok(outcome?.unwrap_or(Outcome::Omitted(trouble)))
}

impl Copy<'_> {
    /// The key's type and size, or else its outcome if it has one.
    fn outline(&mut self) -> Result<Result<Outline, Option<Outcome>>> {
        let mut batch = Batch::new(self.database);
        let outline = self
            .source
            .outline(vec![self.key.clone()], &mut batch)
            .context(FAILED)?
            .pop();
        Ok(outline.ok_or(batch.settled.pop().map(|(_, outcome)| outcome)))
    }

    /// Returns nothing if the key has changed since it was watched.
    fn in_pieces(&mut self) -> Result<Option<Outcome>> {
        let Outline {
            key,
            kind,
            length,
            bytes,
        } = match self.outline()? {
            Ok(outline) => outline,
            Err(outcome) => return Ok(outcome),
        };
        let mut item = Item {
            key,
            kind,
            contents: Vec::new(),
            deadline_ms: None,
            has_expiring_fields: false,
        };
        let mut pager = Pager::new(kind, length, bytes);
        while !pager.is_done {
            let piece = match pager.next(self.source, self.key) {
                Err(error) if error.code() == Some("WRONGTYPE") => return Ok(None),
                piece => piece.context(FAILED)?,
            };
            if piece.is_empty() {
                continue;
            }
            if kind.has_long_member(&piece) {
                return Ok(Some(Outcome::Omitted(Reason::LongMember)));
            }
            if kind == Kind::Hash && self.database.has_expiring_fields && !item.has_expiring_fields
            {
                let hash = [(self.key, &piece)].into_iter();
                item.has_expiring_fields =
                    self.source.find_expiring_fields(hash).context(FAILED)? == [true];
            }
            if let Some(reason) = self.writer.add_piece(kind, &piece)? {
                return Ok(Some(Outcome::Omitted(reason)));
            }
            let [done, all] = [pager.done, length].map(|count| HumanCount(count as u64));
            self.progress
                .set_message(format!("({}: {done} of {all})", shown(self.key)));
        }
        let mut check = Pipeline::new();
        check
            .add("MULTI")
            .add((self.source.deadline_command(), self.key))
            .add("EXEC");
        let replies = self.source.client.pipeline(&check).context(FAILED)?;
        let replies: Vec<Value> = replies
            .into_iter()
            .collect::<Result<_, _>>()
            .context(FAILED)?;
        let Some([expiry]) = replies.last().and_then(Value::as_slice) else {
            return Ok(None);
        };
        let Some(deadline_ms) = self.source.deadline_ms(expiry) else {
            return Ok(Some(Outcome::Gone));
        };
        item.deadline_ms = deadline_ms;
        self.writer.finish(&item, length).map(Some)
    }

    /// Returns nothing if the key is too large for this, or has just changed its type.
    fn at_once(&mut self) -> Result<Option<Outcome>> {
        let outline = match self.outline()? {
            Ok(outline) if outline.bytes > WHOLE_BYTES => return Ok(None),
            Ok(outline) => outline,
            Err(outcome) => return Ok(outcome),
        };
        let (count, mut batch) = (
            Pager::new(outline.kind, outline.length, outline.bytes).count,
            Batch::new(self.database),
        );
        self.source
            .read(vec![outline], &mut batch)
            .context(FAILED)?;
        let Some(item) = batch.items.pop() else {
            return Ok(batch.settled.pop().map(|(_, outcome)| outcome));
        };
        for piece in item.contents.chunks(count * item.kind.width()) {
            if let Some(reason) = self.writer.add_piece(item.kind, piece)? {
                return Ok(Some(Outcome::Omitted(reason)));
            }
        }
        self.writer
            .finish(&item, length_of(item.kind, &item.contents))
            .map(Some)
    }
}

/// As the kind's command for its length counts.
fn length_of(kind: Kind, contents: &Contents) -> usize {
    match kind {
        Kind::String => contents.iter().map(Vec::len).sum(),
        _ => contents.len() / kind.width(),
    }
}

/// Reads a value piece by piece.
struct Pager {
    kind: Kind,
    length: usize,
    /// The elements, or the bytes of a string, that have been read, and that are asked for next.
    done: usize,
    count: usize,
    cursor: Vec<u8>,
    is_done: bool,
}

impl Pager {
    fn new(kind: Kind, length: usize, bytes: usize) -> Self {
        let count = match kind {
            Kind::String => PIECE_BYTES,
            _ => fitting(length, bytes),
        };
        Self {
            kind,
            length,
            done: 0,
            count,
            cursor: b"0".to_vec(),
            is_done: false,
        }
    }

    fn next(&mut self, source: &mut Source, key: &Key) -> hither_client::Result<Contents> {
        let (client, range) = (&mut source.client, (self.done, self.done + self.count - 1));
        let reply = match self.kind {
            Kind::String => client.command(("GETRANGE", key, range))?,
            Kind::List => client.command(("LRANGE", key, range))?,
            Kind::SortedSet => client.command(("ZRANGE", key, range, "WITHSCORES"))?,
            Kind::Hash | Kind::Set => {
                let name = if self.kind == Kind::Hash {
                    "HSCAN"
                } else {
                    "SSCAN"
                };
                let elements;
                (self.cursor, elements) =
                    page(client.command((name, key, &self.cursor, "COUNT", self.count))?)?;
                elements
            }
        };
        let piece = self.kind.contents(reply)?;
        let length = length_of(self.kind, &piece);
        self.done += length;
        self.is_done = match self.kind {
            // A key that grows faster than it is read has changed, which is found out at the end.
            Kind::Hash | Kind::Set => self.cursor == b"0" || self.done > 4 * self.length,
            Kind::String | Kind::List | Kind::SortedSet => length == 0 || self.done >= self.length,
        };
        if self.kind != Kind::String && length > 0 {
            self.count = fitting(length, piece.iter().map(Vec::len).sum());
        }
        Ok(piece)
    }
}

/// How many elements make a piece, if `length` of them have `bytes`.
fn fitting(length: usize, bytes: usize) -> usize {
    (PIECE_BYTES * length / bytes.max(1)).clamp(1, MOST_ELEMENTS)
}
