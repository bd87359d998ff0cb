//! An attachment, and a transaction on one.

use std::{cell::RefCell, ffi::OsStr, os::unix::ffi::OsStrExt, slice, time::Duration};

use hither_local::{Options, Store, Transaction};

use crate::{
    Body, Buffer, Error, Handle, OwnedArgs, Result, Value, View, Writer, encode,
    nesting::{self, Entered},
};

/// Attaches. With only a password, the user is `default`.
pub fn attach(
    socket: &[u8],
    user: Option<&str>,
    password: Option<&str>,
    keyspace: usize,
) -> Result<Box<dyn Handle + Send + Sync>> {
    let options = Options::new(OsStr::from_bytes(socket)).keyspace(keyspace);
    let options = match (user, password) {
        (None, None) => options,
        (user, Some(password)) => options.login(user.unwrap_or("default"), password),
        (Some(_), None) => return Err(Error::invalid("a user needs a password")),
    };
    Ok(Box::new(Attached(options.attach()?)))
}

struct Attached(Store);

impl Attached {
    #[inline]
    fn store(&self) -> Result<&Store> {
        nesting::check(self).map(|()| &self.0)
    }
}

impl Handle for Attached {
    fn put(&self, key: &[u8], value: &[u8], ttl: Option<Duration>) -> Result<()> {
        Ok(match ttl {
            None => self.store()?.put(key, value),
            Some(ttl) => self.store()?.put_expiring(key, value, ttl),
        }?)
    }

    fn view(&self, key: &[u8]) -> Result<Option<View>> {
        Ok(self.store()?.view(key)?.map(View::Shared))
    }

    fn read(&self, key: &[u8], look: &mut dyn FnMut(&[u8])) -> Result<bool> {
        Ok(self.store()?.read(key, look)?.is_some())
    }

    fn contains(&self, key: &[u8]) -> Result<bool> {
        Ok(self.store()?.contains(key)?)
    }

    fn delete(&self, key: &[u8]) -> Result<bool> {
        Ok(self.store()?.delete(key)?)
    }

    fn command(&self, words: &OwnedArgs) -> Result<Value> {
        Ok(self.store()?.command(words.args())?)
    }

    fn command_into(&self, words: &OwnedArgs, out: &mut Writer) -> Result<()> {
        if self.store()?.try_batch(slice::from_ref(words), out)? {
            return Ok(());
        }
        encode::outcome(self.command(words), out)
    }

    fn batch(&self, commands: &[OwnedArgs], out: &mut Writer) -> Result<()> {
        if self.store()?.try_batch(commands, out)? {
            return Ok(());
        }
        let (start, mut outcome) = (out.mark(), Ok(()));
        self.transaction(&mut |attempt| {
            out.rewind(start);
            outcome = attempt.batch(commands, out);
            outcome.is_ok()
        })?;
        outcome
    }

    fn fcall(&self, name: &str, inputs: &OwnedArgs, key_count: usize) -> Result<Value> {
        let (keys, args) = (inputs.args().take(key_count), inputs.args().skip(key_count));
        Ok(self.store()?.fcall(name, keys, args)?)
    }

    fn create(&self, key: &[u8], size: usize) -> Result<Buffer> {
        Ok(self.store()?.create(key, size)?)
    }

    fn has_buffers(&self) -> bool {
        true
    }

    fn wait(&self, key: &[u8], timeout: Option<Duration>) -> Result<View> {
        Ok(View::Shared(self.store()?.wait(key, timeout)?))
    }

    fn sync(&self) -> Result<()> {
        Ok(self.store()?.sync()?)
    }

    fn transaction(&self, body: Body<'_>) -> Result<bool> {
        let (store, _entered) = (self.store()?, Entered::new(self));
        // `None` is the body's own wish to write nothing.
        let outcome: Result<(), Option<hither_local::Error>> = store.transaction(|transaction| {
            body(&Attempt(RefCell::new(transaction)))
                .then_some(())
                .ok_or(None)
        });
        match outcome {
            Ok(()) => Ok(true),
            Err(None) => Ok(false),
            Err(Some(error)) => Err(error.into()),
        }
    }
}

struct Attempt<'a, 'b>(RefCell<&'a mut Transaction<'b>>);

impl Handle for Attempt<'_, '_> {
    fn put(&self, key: &[u8], value: &[u8], ttl: Option<Duration>) -> Result<()> {
        let mut transaction = self.0.borrow_mut();
        Ok(match ttl {
            None => transaction.put(key, value),
            Some(ttl) => transaction.put_expiring(key, value, ttl),
        }?)
    }

    fn view(&self, key: &[u8]) -> Result<Option<View>> {
        Ok(self.0.borrow_mut().get(key)?.map(View::Copied))
    }

    fn delete(&self, key: &[u8]) -> Result<bool> {
        Ok(self.0.borrow_mut().delete(key)?)
    }

    fn command(&self, words: &OwnedArgs) -> Result<Value> {
        Ok(self.0.borrow_mut().command(words.args())?)
    }

    fn batch(&self, commands: &[OwnedArgs], out: &mut Writer) -> Result<()> {
        (commands.iter()).try_for_each(|words| self.command_into(words, out))
    }
}
