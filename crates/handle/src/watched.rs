//! A transaction on a connection: `WATCH` before each read, and the writes in one `MULTI` at the end.

use std::{cell::RefCell, collections::BTreeMap, time::Duration};

use hither_client::{AsyncWatch, FromValue, Pipeline};

use crate::{
    Cause, Error, Handle, OwnedArgs, Result, Value, View, Writer,
    connection::{Connection, set},
};

const NO_COMMANDS: &str = "on a connection a transaction can only get, put and delete; for commands use a batch or a function";

/// A key's new value and how long it lives, or its deletion.
type Write = Option<(Vec<u8>, Option<Duration>)>;

pub struct Attempt<'a> {
    connection: &'a Connection,
    /// `None` until the first read, and an error once a key may have gone unwatched.
    watch: RefCell<Option<Result<AsyncWatch>>>,
    writes: RefCell<BTreeMap<Vec<u8>, Write>>,
}

impl<'a> Attempt<'a> {
    pub fn new(connection: &'a Connection) -> Self {
        Self {
            connection,
            watch: RefCell::default(),
            writes: RefCell::default(),
        }
    }

    /// Returns whether the reads still hold. That is checked also if nothing is to be written,
    /// since they come from different moments and may be why the body gave up.
    pub fn finish(self, commits: bool) -> Result<bool> {
        let mut pipeline = Pipeline::new();
        for (key, write) in self.writes.into_inner().iter().filter(|_| commits) {
            match write {
                Some((value, ttl)) => pipeline.add(set(key, value, *ttl)),
                None => pipeline.add(("DEL", key)),
            };
        }
        let watch = self.watch.into_inner().transpose()?;
        let replies = self.connection.drive(async |client| match watch {
            Some(watch) => watch.commit(&pipeline).await,
            None => client.transaction(&pipeline).await.map(Some),
        })?;
        match replies.iter().flatten().find_map(|it| it.as_ref().err()) {
            Some(error) => Err(Error::new(
                Cause::OutcomeUnknown,
                format!("a write failed, and others may have taken effect: {error}"),
            )),
            None => Ok(replies.is_some()),
        }
    }

    fn ask<T: FromValue>(&self, command: &str, key: &[u8]) -> Result<T> {
        let mut slot = self.watch.borrow_mut();
        let earlier = slot.take().transpose();
        let watch = slot.insert(earlier.and_then(|earlier| {
            self.connection.drive(async |client| match earlier {
                Some(watch) => watch.command(("WATCH", key)).await.map(|_| watch),
                None => client.watch(key).await,
            })
        }));
        let watch = watch.as_ref().map_err(Error::clone)?;
        self.connection
            .drive(async |_| watch.query((command, key)).await)
    }
}

impl Handle for Attempt<'_> {
    fn put(&self, key: &[u8], value: &[u8], ttl: Option<Duration>) -> Result<()> {
        self.writes
            .borrow_mut()
            .insert(key.to_vec(), Some((value.to_vec(), ttl)));
        Ok(())
    }

    fn view(&self, key: &[u8]) -> Result<Option<View>> {
        let value = match self.writes.borrow().get(key) {
            Some(write) => write.as_ref().map(|(value, _)| value.clone()),
            None => self.ask("GET", key)?,
        };
        Ok(value.map(View::Copied))
    }

    fn contains(&self, key: &[u8]) -> Result<bool> {
        match self.writes.borrow().get(key) {
            Some(write) => Ok(write.is_some()),
            None => self.ask("EXISTS", key),
        }
    }

    fn delete(&self, key: &[u8]) -> Result<bool> {
        let existed = self.contains(key)?;
        self.writes.borrow_mut().insert(key.to_vec(), None);
        Ok(existed)
    }

    fn command(&self, _words: &OwnedArgs) -> Result<Value> {
        Err(Error::invalid(NO_COMMANDS))
    }

    fn batch(&self, _commands: &[OwnedArgs], _out: &mut Writer) -> Result<()> {
        Err(Error::invalid(NO_COMMANDS))
    }
}
