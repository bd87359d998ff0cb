//! Running a function on this thread, in an ordinary transaction on shared memory.

use std::{
    hash::{BuildHasher, RandomState},
    process,
};

use hither_calls::reply::decode;
use hither_resp::{Args, Protocol, Value, Writer};
use hither_runtime::{Budget, Call, Failure, Instance, Usage};
use hither_store::{Error as StoreError, Mode, block_on};

use super::libraries::{Found, Function, Stamp};
use crate::{
    Error, Result,
    error::Fault,
    lane::{Lane, Lanes},
    store::TIMED_WRITE,
};

/// What a lane keeps from its latest call, so that the next of that function takes no lock.
#[derive(Default)]
pub(crate) struct Caller {
    latest: Option<(String, Found)>,
    instance: Option<Instance<hither_calls::data::StoreData>>,
    seeds: Option<fastrand::Rng>,
}

impl Caller {
    fn hold(&mut self, name: &str, found: Found) {
        let earlier = self.latest.replace((name.to_owned(), found));
        if let (Some((_, (_, Some(function)))), Some(instance)) = (earlier, self.instance.take()) {
            function.library.give_back(instance);
        }
    }
}

/// One call, over all its attempts.
struct Attempts<'a> {
    name: &'a str,
    inputs: Args<'a>,
    key_count: usize,
    /// Its seed and its CPU time, from the first attempt on.
    started: Option<(u64, Budget)>,
    needs_server: bool,
}

/// The reply, or nothing if the call must run on the server.
pub(super) fn call(
    lanes: &Lanes,
    name: &str,
    inputs: Args<'_>,
    key_count: usize,
) -> Result<Option<Value>> {
    let mut attempts = Attempts {
        name,
        inputs,
        key_count,
        started: None,
        needs_server: false,
    };
    loop {
        match lanes.run(TIMED_WRITE, |lane| attempts.attempt(lane, lanes)) {
            Err(_) if attempts.needs_server => return Ok(None),
            Ok(None) => {}
            outcome => return outcome,
        }
    }
}

impl Attempts<'_> {
    /// Nothing if it has only prepared, which may take long and so is done without a snapshot.
    fn attempt(&mut self, lane: &mut Lane, lanes: &Lanes) -> Result<Option<Value>, Fault> {
        let now = Stamp {
            deployment: lane.attachment.store.deployment(),
            time_ms: lane.transaction.now_ms(),
        };
        let is_it = |(name, (stamp, _)): &(String, Found)| name == self.name && stamp.holds_at(now);
        if !lane.caller.latest.as_ref().is_some_and(is_it) {
            let attachment = &*lane.attachment;
            let Some(found) = attachment.libraries.known(self.name, now) else {
                lane.transaction.release();
                let (_shut, connections) = (attachment.store.shut(), &attachment.connections);
                let found =
                    attachment
                        .libraries
                        .find(connections, &lanes.options, self.name, now)?;
                lane.caller.hold(self.name, found);
                return Ok(None);
            };
            lane.caller.hold(self.name, found);
        }
        let Some((_, (_, Some(function)))) = &lane.caller.latest else {
            return Err(self.fault(Failure::NeedsServer));
        };
        // A child of `fork` has its parent's keys for hashing, but not its process id.
        let first_seed = || fastrand::Rng::with_seed(RandomState::new().hash_one(process::id()));
        let seeds = lane.caller.seeds.get_or_insert_with(first_seed);
        let start = || (seeds.u64(..), Budget::new(function.cpu_limit));
        let (_, budget) = self.started.get_or_insert_with(start);
        if !lane
            .caller
            .instance
            .as_ref()
            .is_some_and(Instance::is_sound)
        {
            let instance = block_on(function.library.instance(budget));
            lane.caller.instance = Some(instance.map_err(|failure| self.fault(failure))?);
        }
        self.run(lane).map(Some)
    }

    fn run(&mut self, lane: &mut Lane) -> Result<Value, Fault> {
        let (
            Some((
                _,
                (
                    _,
                    Some(Function {
                        library, position, ..
                    }),
                ),
            )),
            Some(instance),
            Some((seed, budget)),
        ) = (
            &lane.caller.latest,
            &mut lane.caller.instance,
            &mut self.started,
        )
        else {
            unreachable!("the attempt has prepared all this");
        };
        let (transaction, out) = (&mut lane.transaction, &mut Writer::new(Protocol::Resp3));
        let read_only = library.manifest().functions[*position].read_only;
        if read_only {
            lane.attachment.drive(transaction.begin(Mode::ReadOnly))?;
        }
        transaction.unlock();
        let keyspace = transaction.keyspace();
        let call = &mut Call {
            function: *position,
            inputs: self.inputs,
            key_count: self.key_count,
            read_only,
            seed: *seed,
            transaction: &mut *transaction,
            reply: out,
            usage: &mut Usage::default(),
        };
        let outcome = lane.attachment.drive(instance.call(call, budget));
        transaction.select(keyspace);
        outcome?.map_err(|failure| self.fault(failure))?;
        decode(Ok(()), out).ok_or_else(|| Error::Corrupt.into())
    }

    #[cold]
    fn fault(&mut self, failure: Failure) -> Fault {
        self.needs_server = failure == Failure::NeedsServer;
        match failure {
            Failure::Conflict => StoreError::Conflict.into(),
            Failure::OutOfMemory => StoreError::OutOfMemory.into(),
            other => match decode(Err(other), &mut Writer::new(Protocol::Resp3)) {
                Some(Value::Error(text)) => Error::Command(text).into(),
                _ => Error::Corrupt.into(),
            },
        }
    }
}
