//! Writing to the tenant. A collection or a large string is built under a name of its own, and gets
//! its key only once it is whole.

use std::hash::{BuildHasher, RandomState};

use anyhow::{Context, Result, bail};
use hither_client::{Client, Pipeline, ServerError, Value};

use super::{
    kind::Kind,
    reader::Item,
    report::{Outcome, Reason},
};
use crate::exit::Exit;

/// How long an unfinished value outlives an import that was killed, in milliseconds.
const DRAFT_LIFE_MS: u32 = 600_000;
const FAILED: &str = "cannot write to the tenant";

type Reply = Result<Value, ServerError>;

pub struct Writer {
    pub client: Client,
    replaces: bool,
    /// The name of the value that is being built.
    draft: String,
}

impl Writer {
    pub fn new(client: Client, replaces: bool) -> Self {
        let draft = format!("hither-import:{:016x}", RandomState::new().hash_one(0));
        Self {
            client,
            replaces,
            draft,
        }
    }

    pub fn select(&mut self, database: usize) -> Result<()> {
        self.client
            .command(("SELECT", database))
            .map(drop)
            .context(FAILED)
    }

    /// Whether the tenant has `key`, and is to keep it.
    pub fn keeps(&mut self, key: &[u8]) -> Result<bool> {
        Ok(!self.replaces && self.client.query::<i64>(("EXISTS", key)).context(FAILED)? == 1)
    }

    /// Writes small values, each as one transaction, in one round trip.
    pub fn write(&mut self, items: &[Item]) -> Result<Vec<Outcome>> {
        let (mut pipeline, mut ends) = (Pipeline::new(), Vec::new());
        for Item {
            key,
            kind,
            contents,
            deadline_ms,
            ..
        } in items
        {
            match kind {
                Kind::String => {
                    let deadline = deadline_ms.map(|it| ("PXAT", it));
                    pipeline.add((
                        "SET",
                        key,
                        contents,
                        (!self.replaces).then_some("NX"),
                        deadline,
                    ));
                }
                _ => {
                    pipeline
                        .add("MULTI")
                        .add((kind.add_command(), &self.draft, contents));
                    self.add_naming(&mut pipeline, key, *deadline_ms);
                }
            }
            ends.push(pipeline.len());
        }
        if pipeline.is_empty() {
            return Ok(Vec::new());
        }
        let (replies, mut start) = (self.client.pipeline(&pipeline).context(FAILED)?, 0);
        let judge = |(item, end): (&Item, usize)| {
            outcome(
                &replies[std::mem::replace(&mut start, end)..end],
                item.has_expiring_fields,
            )
        };
        items.iter().zip(ends).map(judge).collect()
    }

    /// Adds to the draft. Returns why not, if that is the key's own trouble.
    pub fn add_piece(&mut self, kind: Kind, piece: &[Vec<u8>]) -> Result<Option<Reason>> {
        let mut pipeline = Pipeline::new();
        pipeline
            .add("MULTI")
            .add((kind.add_command(), &self.draft, piece));
        pipeline
            .add(("PEXPIRE", &self.draft, DRAFT_LIFE_MS))
            .add("EXEC");
        let replies = self.client.pipeline(&pipeline).context(FAILED)?;
        first_error(&replies).map(reason).transpose()
    }

    /// Gives the draft its key, if it has `length` elements or bytes. It may have been evicted midway.
    pub fn finish(&mut self, item: &Item, length: usize) -> Result<Outcome> {
        let found: i64 = self
            .client
            .query((item.kind.length_command(), &self.draft))
            .context(FAILED)?;
        if found as usize != length {
            return Ok(Outcome::Omitted(Reason::Full));
        }
        let mut pipeline = Pipeline::new();
        pipeline.add("MULTI");
        self.add_naming(&mut pipeline, &item.key, item.deadline_ms);
        outcome(
            &self.client.pipeline(&pipeline).context(FAILED)?,
            item.has_expiring_fields,
        )
    }

    pub fn discard(&mut self) -> Result<()> {
        self.client
            .command(("DEL", &self.draft))
            .map(drop)
            .context(FAILED)
    }

    /// Ends a transaction in which the draft is whole. The reply of the renaming is its last but one.
    fn add_naming(&self, pipeline: &mut Pipeline, key: &[u8], deadline_ms: Option<i64>) {
        match deadline_ms {
            Some(deadline_ms) => pipeline.add(("PEXPIREAT", &self.draft, deadline_ms)),
            None => pipeline.add(("PERSIST", &self.draft)),
        };
        let rename = if self.replaces { "RENAME" } else { "RENAMENX" };
        pipeline
            .add((rename, &self.draft, key))
            .add(("DEL", &self.draft))
            .add("EXEC");
    }
}

/// What has become of a key, from the replies to a `SET` or to one whole transaction.
fn outcome(replies: &[Reply], has_expiring_fields: bool) -> Result<Outcome> {
    if let Some(error) = first_error(replies) {
        // The draft was given a deadline that had passed.
        return Ok(match error == "ERR no such key" {
            true => Outcome::Gone,
            false => Outcome::Omitted(reason(error)?),
        });
    }
    let last = replies.last().and_then(|it| it.as_ref().ok());
    Ok(match (last, last.and_then(Value::as_slice)) {
        (Some(Value::Null), _) | (_, Some([.., Value::Integer(0), _])) => {
            Outcome::Omitted(Reason::Exists)
        }
        _ => Outcome::Copied {
            has_expiring_fields,
        },
    })
}

/// The first error among `replies`, or within that of an `EXEC`.
fn first_error(replies: &[Reply]) -> Option<String> {
    replies.iter().find_map(|reply| match reply {
        Err(error) => Some(error.to_string()),
        Ok(value) => value.as_slice()?.iter().find_map(|inner| match inner {
            Value::Error(text) => Some(text.clone()),
            _ => None,
        }),
    })
}

/// Fails for an error that every other key would meet too.
fn reason(error: String) -> Result<Reason> {
    match error
        .strip_prefix("EXECABORT Transaction discarded because of: ")
        .unwrap_or(&error)
    {
        cause if cause.starts_with("OOM ") => Ok(Reason::Full),
        _ if error.starts_with("ERR ") => Ok(Reason::Rejected(error)),
        cause if cause.starts_with("NOPERM ") => {
            Err(Exit::Refused.because(format!("{FAILED}: {error}")))
        }
        _ => bail!("{FAILED}: {error}"),
    }
}
