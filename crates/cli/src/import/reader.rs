//! Reading the source. No command in this file, or in `large`, that goes to the source writes.

use std::{sync::mpsc::SyncSender, time::SystemTime};

use hither_client::{Client, Error, Pipeline, Result, ServerError, Value};
use hither_limits::{KEY_BYTES, KIB, MIB};

use super::{
    facts::Database,
    kind::{Contents, Kind},
    report::{Outcome, Reason},
};

const KEYS_AT_ONCE: usize = 1000;
/// A larger value is copied in pieces of about this size.
pub const PIECE_BYTES: usize = 256 * KIB;
const BATCH_BYTES: usize = 4 * MIB;
/// What an element is taken to hold at least, and where the source does not say.
const LEAST_ELEMENT_BYTES: usize = 16;
const ASSUMED_ELEMENT_BYTES: usize = 256;

pub type Key = Vec<u8>;
type Reply = Result<Value, ServerError>;

/// A key with its whole value.
pub struct Item {
    pub key: Key,
    pub kind: Kind,
    pub contents: Contents,
    pub deadline_ms: Option<i64>,
    pub has_expiring_fields: bool,
}

pub struct Batch {
    pub database: Database,
    pub items: Vec<Item>,
    /// Keys to copy one by one: the large ones, and those whose type has just changed.
    pub large: Vec<Key>,
    /// Keys with which there is nothing more to do.
    pub settled: Vec<(Key, Outcome)>,
}

/// A key's type and size.
pub struct Outline {
    pub key: Key,
    pub kind: Kind,
    pub length: usize,
    /// An estimate, for a collection.
    pub bytes: usize,
}

pub struct Source {
    pub client: Client,
    /// Redis before version 7 has only `PTTL`.
    knows_deadlines: bool,
}

impl Batch {
    pub fn new(database: Database) -> Self {
        Self {
            database,
            items: Vec::new(),
            large: Vec::new(),
            settled: Vec::new(),
        }
    }

    fn refused(&mut self, key: Key, error: &ServerError) {
        match error.code() {
            "WRONGTYPE" => self.large.push(key),
            _ => self
                .settled
                .push((key, Outcome::Omitted(Reason::refused(error)))),
        }
    }
}

impl Source {
    pub fn new(mut client: Client) -> Self {
        let unknown = |error: Error| error.code() == Some("ERR");
        let knows_deadlines = !client.command(("PEXPIRETIME", "")).is_err_and(unknown);
        Self {
            client,
            knows_deadlines,
        }
    }

    pub fn select(&mut self, database: usize) -> Result<()> {
        self.client.command(("SELECT", database)).map(drop)
    }

    /// Sends every matching key of `databases` to `batches`, until nobody listens there.
    pub fn scan(
        mut self,
        databases: &[Database],
        pattern: &str,
        batches: SyncSender<Batch>,
    ) -> Result<()> {
        for &database in databases {
            self.select(database.number)?;
            let mut cursor = b"0".to_vec();
            loop {
                let reply = self.client.command((
                    "SCAN",
                    &cursor,
                    "MATCH",
                    pattern,
                    "COUNT",
                    KEYS_AT_ONCE,
                ))?;
                let keys;
                (cursor, keys) = page(reply)?;
                let mut batch = Batch::new(database);
                let mut outlines = self
                    .outline(Kind::Set.contents(keys)?, &mut batch)?
                    .into_iter()
                    .peekable();
                while outlines.peek().is_some()
                    || !batch.settled.is_empty()
                    || !batch.large.is_empty()
                {
                    let (mut small, mut bytes) = (Vec::new(), 0);
                    while let Some(outline) = outlines.next_if(|_| bytes < BATCH_BYTES) {
                        match outline.bytes > PIECE_BYTES {
                            true => batch.large.push(outline.key),
                            false => {
                                bytes += outline.bytes;
                                small.push(outline);
                            }
                        }
                    }
                    self.read(small, &mut batch)?;
                    if batches
                        .send(std::mem::replace(&mut batch, Batch::new(database)))
                        .is_err()
                    {
                        return Ok(());
                    }
                }
                if cursor == b"0" {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Finds the type and size of those keys that can be carried over. The rest go into `batch`.
    pub fn outline(&mut self, keys: Vec<Key>, batch: &mut Batch) -> Result<Vec<Outline>> {
        let types = self.ask(&keys.iter().map(|key| ("TYPE", key)).collect())?;
        let (mut typed, mut questions) = (Vec::new(), Pipeline::new());
        for (key, reply) in keys.into_iter().zip(types) {
            match sort_out(&key, &reply, batch.database) {
                Ok(kind) => {
                    questions.add((kind.length_command(), &key));
                    if kind != Kind::String {
                        questions.add(("MEMORY", "USAGE", &key));
                    }
                    typed.push((key, kind));
                }
                Err(outcome) => batch.settled.push((key, outcome)),
            }
        }
        let (mut replies, mut outlines) = (self.ask(&questions)?.into_iter(), Vec::new());
        for (key, kind) in typed {
            let mut number = || {
                replies
                    .next()
                    .unwrap_or(Ok(Value::Null))
                    .map(|it| it.as_integer().map(|it| it as usize))
            };
            let (length, memory) = (number(), (kind != Kind::String).then(number));
            match length.map(Option::unwrap_or_default) {
                Ok(length) => {
                    let estimate = |memory: Result<Option<usize>, _>| {
                        let bytes = memory
                            .ok()
                            .flatten()
                            .unwrap_or(length * ASSUMED_ELEMENT_BYTES);
                        bytes.max(length * LEAST_ELEMENT_BYTES)
                    };
                    outlines.push(Outline {
                        key,
                        kind,
                        length,
                        bytes: memory.map_or(length, estimate),
                    });
                }
                Err(error) => batch.refused(key, &error),
            }
        }
        Ok(outlines)
    }

    /// Reads each value with one command, so that it is one that the key really had.
    pub fn read(&mut self, outlines: Vec<Outline>, batch: &mut Batch) -> Result<()> {
        let mut questions = Pipeline::new();
        for Outline { key, kind, .. } in &outlines {
            let (name, rest) = kind.read_command();
            questions
                .add((name, key, rest))
                .add((self.deadline_command(), key));
        }
        let mut replies = self.ask(&questions)?.into_iter();
        for Outline { key, kind, .. } in outlines {
            let (value, expiry) = match (replies.next(), replies.next()) {
                (Some(Ok(value)), Some(Ok(expiry))) => (value, expiry),
                (Some(Err(error)), _) | (_, Some(Err(error))) => {
                    batch.refused(key, &error);
                    continue;
                }
                _ => return Err(Error::Unexpected(Value::Null)),
            };
            match (kind.contents(value)?, self.deadline_ms(&expiry)) {
                (contents, _) if kind.has_long_member(&contents) => batch
                    .settled
                    .push((key, Outcome::Omitted(Reason::LongMember))),
                (contents, Some(deadline_ms)) if !contents.is_empty() => {
                    batch.items.push(Item {
                        key,
                        kind,
                        contents,
                        deadline_ms,
                        has_expiring_fields: false,
                    });
                }
                _ => batch.settled.push((key, Outcome::Gone)),
            }
        }
        if batch.database.has_expiring_fields {
            let mut hashes =
                Vec::from_iter(batch.items.iter_mut().filter(|it| it.kind == Kind::Hash));
            let answers =
                self.find_expiring_fields(hashes.iter().map(|it| (&it.key, &it.contents)))?;
            hashes
                .iter_mut()
                .zip(answers)
                .for_each(|(item, answer)| item.has_expiring_fields = answer);
        }
        Ok(())
    }

    /// For each hash, whether any of these fields of it expires.
    pub fn find_expiring_fields<'a>(
        &mut self,
        hashes: impl Iterator<Item = (&'a Key, &'a Contents)>,
    ) -> Result<Vec<bool>> {
        let question = |(key, contents): (&'a Key, &'a Contents)| {
            let fields = Vec::from_iter(contents.iter().step_by(2));
            ("HPTTL", key, "FIELDS", fields.len(), fields)
        };
        let expires = |reply: Reply| {
            reply.is_ok_and(|it| {
                it.as_slice()
                    .unwrap_or_default()
                    .iter()
                    .any(|it| it.as_integer() >= Some(0))
            })
        };
        Ok(self
            .ask(&hashes.map(question).collect())?
            .into_iter()
            .map(expires)
            .collect())
    }

    pub fn deadline_command(&self) -> &'static str {
        if self.knows_deadlines {
            "PEXPIRETIME"
        } else {
            "PTTL"
        }
    }

    /// From the reply to [`Self::deadline_command`]: nothing if the key is gone, or else its deadline.
    pub fn deadline_ms(&self, reply: &Value) -> Option<Option<i64>> {
        match reply.as_integer()? {
            -1 => Some(None),
            ..0 => None,
            deadline_ms if self.knows_deadlines => Some(Some(deadline_ms)),
            left_ms => {
                let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
                Some(Some(left_ms.saturating_add(now.as_millis() as i64)))
            }
        }
    }

    fn ask(&mut self, questions: &Pipeline) -> Result<Vec<Reply>> {
        match questions.is_empty() {
            true => Ok(Vec::new()),
            false => self.client.pipeline(questions),
        }
    }
}

/// The kind of a key that can be carried over, given the reply to `TYPE`.
fn sort_out(key: &[u8], reply: &Reply, database: Database) -> Result<Kind, Outcome> {
    let name = reply
        .as_ref()
        .map_err(|error| Outcome::Omitted(Reason::refused(error)))?;
    let reason = match (
        name.as_str().unwrap_or_default(),
        name.as_str().and_then(Kind::named),
    ) {
        ("none", _) => return Err(Outcome::Gone),
        _ if !database.fits() => Reason::HighDatabase,
        _ if key.len() > KEY_BYTES => Reason::LongKey,
        (_, Some(kind)) => return Ok(kind),
        (name, None) => Reason::Type(name.to_owned()),
    };
    Err(Outcome::Omitted(reason))
}

/// The next cursor and the elements in a reply to `SCAN` or its like.
pub fn page(reply: Value) -> Result<(Vec<u8>, Value)> {
    let Value::Array(parts) = reply else {
        return Err(Error::Unexpected(reply));
    };
    match <[Value; 2]>::try_from(parts) {
        Ok([Value::Bulk(cursor), elements]) => Ok((cursor, elements)),
        Ok(parts) => Err(Error::Unexpected(Value::Array(parts.into()))),
        Err(parts) => Err(Error::Unexpected(Value::Array(parts))),
    }
}
