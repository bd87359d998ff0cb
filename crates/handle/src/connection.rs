//! A connection that threads share. They do its reading and writing themselves.

use std::{
    mem, process,
    time::{Duration, Instant},
};

use hither_client::{AsyncClient, Pipeline, ToWords, Words};
use hither_resp::Args;
use tokio::runtime::{Builder, Runtime};

use crate::{
    Body, Buffer, Cause, Error, Handle, OwnedArgs, Result, Value, View, Writer, encode,
    nesting::{self, Entered},
    watched::Attempt,
};

/// Longer times would overflow the server's clock.
const LONGEST_MS: u128 = 1 << 60;
/// A longer wait is made of several.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

/// Connects to a URL of a form that the Rust client takes.
pub fn connect(url: &str) -> Result<Box<dyn Handle + Send + Sync>> {
    let runtime = Builder::new_current_thread()
        .enable_io()
        .enable_time()
        .build();
    let runtime = runtime
        .map_err(|it| Error::new(Cause::System, format!("cannot set up a connection: {it}")))?;
    let client = runtime.block_on(AsyncClient::connect(url))?;
    Ok(Box::new(Connection {
        parts: Some((client, runtime)),
        process_id: process::id(),
    }))
}

pub struct Connection {
    /// They are taken only when it is dropped.
    parts: Option<(AsyncClient, Runtime)>,
    process_id: u32,
}

impl Connection {
    /// Runs one operation of the client, also from within a transaction.
    pub fn drive<T>(
        &self,
        work: impl AsyncFnOnce(&AsyncClient) -> hither_client::Result<T>,
    ) -> Result<T> {
        let parts = (self.parts.as_ref()).filter(|_| self.process_id == process::id());
        let (client, runtime) = parts
            .ok_or_else(|| Error::invalid("a child of fork must make a connection of its own"))?;
        Ok(runtime.block_on(async {
            // This turn notices a socket that the server has closed since the last call.
            tokio::task::yield_now().await;
            work(client).await
        })?)
    }

    fn run<T>(
        &self,
        work: impl AsyncFnOnce(&AsyncClient) -> hither_client::Result<T>,
    ) -> Result<T> {
        nesting::check(self)?;
        self.drive(work)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        match self.parts.take() {
            Some((client, runtime)) if self.process_id == process::id() => {
                drop(client);
                runtime.shutdown_background();
            }
            // A child shares the parent's `epoll`, and would take the sockets out of it.
            inherited => mem::forget(inherited),
        }
    }
}

struct Each<'a>(Args<'a>);

impl ToWords for Each<'_> {
    fn push_to(&self, words: &mut Words) {
        self.0.iter().for_each(|word| words.push(word));
    }
}

pub fn set<'a>(key: &'a [u8], value: &'a [u8], ttl: Option<Duration>) -> impl ToWords + 'a {
    let expiry = ttl.map(|ttl| ("PX", ttl.as_millis().min(LONGEST_MS) as u64));
    ("SET", key, value, expiry)
}

impl Handle for Connection {
    fn put(&self, key: &[u8], value: &[u8], ttl: Option<Duration>) -> Result<()> {
        self.run(async |client| client.query(set(key, value, ttl)).await)
    }

    fn view(&self, key: &[u8]) -> Result<Option<View>> {
        Ok(self
            .run(async |client| client.get(key).await)?
            .map(View::Copied))
    }

    fn delete(&self, key: &[u8]) -> Result<bool> {
        self.run(async |client| client.query(("DEL", key)).await)
    }

    fn command(&self, words: &OwnedArgs) -> Result<Value> {
        self.run(async |client| client.command(Each(words.args())).await)
    }

    fn batch(&self, commands: &[OwnedArgs], out: &mut Writer) -> Result<()> {
        let mut pipeline = Pipeline::new();
        for words in commands {
            pipeline.add(Each(words.args()));
        }
        for reply in self.run(async |client| client.transaction(&pipeline).await)? {
            match reply {
                Ok(value) => encode::value(&value, out),
                Err(error) => out.error(error.to_string()),
            }
        }
        Ok(())
    }

    fn fcall(&self, name: &str, inputs: &OwnedArgs, key_count: usize) -> Result<Value> {
        let (keys, args) = (inputs.args().take(key_count), inputs.args().skip(key_count));
        self.run(async |client| client.fcall(name, Each(keys), Each(args)).await)
    }

    fn create(&self, _key: &[u8], _size: usize) -> Result<Buffer> {
        Err(Error::invalid(
            "a buffer lies in shared memory, so it needs an attachment, not a connection",
        ))
    }

    fn wait(&self, key: &[u8], timeout: Option<Duration>) -> Result<View> {
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        loop {
            if let Some(view) = self.view(key)? {
                return Ok(view);
            }
            let left = deadline.map_or(LONGEST_WAIT, |it| {
                it.saturating_duration_since(Instant::now())
            });
            if left.is_zero() {
                return Err(hither_local::Error::TimedOut.into());
            }
            // A time that the server rounds to 0 would never end.
            let seconds = left
                .clamp(Duration::from_millis(2), LONGEST_WAIT)
                .as_secs_f64();
            self.run(async |client| client.command(("WAITKEY", key, seconds)).await)?;
        }
    }

    fn sync(&self) -> Result<()> {
        self.run(async |client| client.command(("WAITAOF", 1, 0, 0)).await.map(drop))
    }

    fn transaction(&self, body: Body<'_>) -> Result<bool> {
        nesting::check(self)?;
        let _entered = Entered::new(self);
        loop {
            let attempt = Attempt::new(self);
            let commits = body(&attempt);
            if attempt.finish(commits)? {
                return Ok(commits);
            }
        }
    }
}
