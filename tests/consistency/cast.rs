//! One of each kind of user that a tenant can have.

use std::{
    thread,
    time::{Duration, Instant},
};

use hither_client::{Placement, Result, Value};
use hither_local::Store;

use crate::{
    local::fixtures::{SECRET, SHOP, Site},
    support::{Client, Launch, Proxy, Server},
};

/// About 100 µs. Several such calls at once overload the server's one worker.
pub const HEAVY_ROUNDS: u64 = 200_000;
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub enum Actor {
    /// Calls functions.
    Caller(Caller),
    /// Sends plain commands.
    Plain(Client),
    /// Runs transactions on shared memory.
    Attached(Store),
}

#[derive(Clone)]
pub enum Caller {
    Remote(Client),
    Attached(Store),
}

impl Caller {
    pub fn call(
        &mut self,
        name: &str,
        keys: &[impl AsRef<[u8]>],
        args: &[String],
    ) -> Result<Value> {
        let keys: Vec<_> = keys.iter().map(AsRef::as_ref).collect();
        match self {
            Self::Remote(client) => client.fcall(name, keys, args),
            Self::Attached(store) => {
                pause();
                Ok(store.fcall(name, keys, args).unwrap())
            }
        }
    }
}

pub struct Cast {
    pub site: Site,
    /// What the callers' requests pass through.
    pub proxy: Proxy,
    actors: Vec<Actor>,
    /// The clients whose calls can be handed back.
    travellers: [Client; 3],
}

impl Cast {
    pub fn new(rewrite: fn(&mut Vec<Vec<u8>>)) -> Self {
        let launch = Launch::hither(crate::support::BINARY).password(Server::PASSWORD);
        let site = Site::without_tenants(launch.args(["--workers", "1"]));
        site.manage(&format!(
            "TENANT CREATE {SHOP} PASSWORD {SECRET} ATTACH yes CPU-LIMIT 60000"
        ));
        site.remote().function_load(hither_libraries::BANK).unwrap();
        let proxy = Proxy::rewriting(site.server.address(), rewrite);
        let connect = |placement, ships_reads| {
            let options = proxy.options().user(SHOP).password(SECRET);
            options
                .placement(placement)
                .ships_reads(ships_reads)
                .connect()
                .unwrap()
        };
        let travellers = [
            connect(Placement::Adaptive, true),
            connect(Placement::Client, true),
            connect(Placement::Client, false),
        ];
        let mut actors = vec![Actor::Caller(Caller::Remote(connect(
            Placement::Server,
            true,
        )))];
        for (client, threads) in travellers.iter().zip([6, 2, 2]) {
            actors.extend(vec![Actor::Caller(Caller::Remote(client.clone())); threads]);
        }
        actors.extend([
            Actor::Plain(site.remote()),
            Actor::Attached(site.attach()),
            Actor::Caller(Caller::Attached(site.attach())),
        ]);
        Self {
            site,
            proxy,
            actors,
            travellers,
        }
    }

    /// Has each actor play its part on a thread of its own, all at once.
    pub fn play<T: Send>(&self, part: impl Fn(usize, &mut Actor) -> T + Sync) -> Vec<T> {
        thread::scope(|scope| {
            let (actors, part) = (self.actors.iter().cloned().enumerate(), &part);
            let threads =
                actors.map(|(number, mut actor)| scope.spawn(move || part(number, &mut actor)));
            let threads: Vec<_> = threads.collect();
            threads.into_iter().map(|it| it.join().unwrap()).collect()
        })
    }

    /// Whether calls have finished on each client that allows it, and some have met conflicts.
    /// Before that, a run has shown nothing about placement.
    pub fn has_travelled(&self) -> bool {
        let counts = self.travellers.each_ref().map(Client::placement_counts);
        counts.iter().all(|it| it.on_client >= 20) && counts.iter().any(|it| it.aborted > 0)
    }
}

/// Plays rounds until one returns true.
#[track_caller]
pub fn repeat_until(what: &str, mut round: impl FnMut(usize) -> bool) {
    let started = Instant::now();
    for number in 0.. {
        if round(number) {
            return;
        }
        assert!(started.elapsed() < PATIENCE, "never happened: {what}");
    }
}

/// Spreads a fast actor's steps over the time that the slow ones take.
pub fn pause() {
    thread::sleep(Duration::from_micros(fastrand::u64(..3000)));
}

/// Where `PLACEMENT COMMIT` says how many reads follow, at three words each. The writes come last.
const READ_COUNT_WORD: usize = 7;

/// Takes the reads out of a commit, so that the server has nothing to validate.
pub fn strip_reads(words: &mut Vec<Vec<u8>>) {
    if let Some(end) = end_of_reads(words) {
        words.splice(READ_COUNT_WORD..end, [b"0".to_vec()]);
    }
}

/// The same, but only for a commit that writes nothing.
pub fn strip_reads_unless_writing(words: &mut Vec<Vec<u8>>) {
    if end_of_reads(words) == Some(words.len()) {
        strip_reads(words);
    }
}

fn end_of_reads(words: &[Vec<u8>]) -> Option<usize> {
    let count = words.get(READ_COUNT_WORD);
    let count = count.filter(|_| words[0] == b"PLACEMENT" && words[1] == b"COMMIT")?;
    let count: usize = str::from_utf8(count).unwrap().parse().unwrap();
    Some(READ_COUNT_WORD + 1 + 3 * count)
}
