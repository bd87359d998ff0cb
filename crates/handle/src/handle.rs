//! What every kind of handle offers.

use std::{ops::Deref, time::Duration};

use crate::{Buffer, Error, OwnedArgs, Result, Value, Writer, encode, nesting};

/// One attempt at a transaction. It returns whether to commit.
pub type Body<'a> = &'a mut dyn FnMut(&dyn Handle) -> bool;

/// A value that stays as it is.
pub enum View {
    /// In shared memory.
    Shared(hither_local::View),
    /// Copied, as on a connection or in a transaction.
    Copied(Vec<u8>),
}

impl Deref for View {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Shared(view) => view,
            Self::Copied(bytes) => bytes,
        }
    }
}

/// An attachment, a connection, or an attempt at a transaction, which keeps the defaults.
pub trait Handle {
    /// Sets `key` to a copy of `value`.
    fn put(&self, key: &[u8], value: &[u8], ttl: Option<Duration>) -> Result<()>;

    /// The value of `key`.
    fn view(&self, key: &[u8]) -> Result<Option<View>>;

    /// Shows `look` the value of `key` for a moment, and returns whether there is one.
    fn read(&self, key: &[u8], look: &mut dyn FnMut(&[u8])) -> Result<bool> {
        Ok(self.view(key)?.map(|value| look(&value)).is_some())
    }

    /// Whether `key` exists.
    fn contains(&self, key: &[u8]) -> Result<bool> {
        Ok(self.command(&OwnedArgs::from_iter([b"EXISTS", key]))? == Value::Integer(1))
    }

    /// Removes `key`, and returns whether it existed.
    fn delete(&self, key: &[u8]) -> Result<bool>;

    /// Runs one command. An error reply is an error.
    fn command(&self, words: &OwnedArgs) -> Result<Value>;

    /// Runs one command, and adds its reply to `out`, also if that is an error reply.
    fn command_into(&self, words: &OwnedArgs, out: &mut Writer) -> Result<()> {
        encode::outcome(self.command(words), out)
    }

    /// Runs commands as `EXEC` would, and adds their replies to `out`, error replies among them.
    fn batch(&self, commands: &[OwnedArgs], out: &mut Writer) -> Result<()>;

    /// Calls a function. `inputs` are its keys and then its arguments.
    fn fcall(&self, _name: &str, _inputs: &OwnedArgs, _key_count: usize) -> Result<Value> {
        Err(not_in_a_transaction("call a function"))
    }

    /// Writable memory that becomes the value of `key` when it is sealed.
    fn create(&self, _key: &[u8], _size: usize) -> Result<Buffer> {
        Err(not_in_a_transaction("create a buffer"))
    }

    /// Whether [`Self::create`] works.
    fn has_buffers(&self) -> bool {
        false
    }

    /// Sleeps until `key` exists.
    fn wait(&self, _key: &[u8], _timeout: Option<Duration>) -> Result<View> {
        Err(not_in_a_transaction("wait"))
    }

    /// Waits until the writes so far are on the server's disk.
    fn sync(&self) -> Result<()> {
        Err(not_in_a_transaction("wait for the disk"))
    }

    /// Runs `body` until an attempt meets no conflict, and returns whether that one committed.
    fn transaction(&self, _body: Body<'_>) -> Result<bool> {
        Err(not_in_a_transaction("start another"))
    }

    /// Whether this thread is in the body of one of this handle's transactions.
    fn is_in_its_transaction(&self) -> bool {
        nesting::check(self).is_err()
    }
}

fn not_in_a_transaction(what: &str) -> Error {
    Error::invalid(format!("a transaction cannot {what}"))
}
