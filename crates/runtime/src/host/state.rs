//! What the host keeps for one instance, and how a host call reaches the call in progress.

use std::{ptr::NonNull, sync::Arc};

use hither_limits::{KIB, functions::FUNCTION_REPLY_BYTES};
use hither_resp::{OwnedArgs, Protocol, Writer};
use wasmtime::ResourceLimiter;

use super::{
    CallPointer, Outcome, PIECE_BYTES, SequelPointer,
    allowance::Allowance,
    handles::{Handles, Source},
    jobs::Job,
    memory::Memory,
    reads::BATCH,
    shape::Shape,
    text::Voice,
};
use crate::{Background, Call, Data, Failure, Level, abi, meter::Meter};

/// The estimated cost of any host call.
const CALL_NS: usize = 10;
/// How much estimated work passes between two looks at the clock and the limits.
const CHECKPOINT_NS: usize = 5_000;
/// Buffers larger than this are not kept for the next call.
pub(super) const KEPT_BYTES: usize = 256 * KIB;

pub const REPLY_TOO_LARGE: Failure = Failure::Limit(FUNCTION_REPLY_BYTES, "bytes in a reply");

pub struct State<D: Data> {
    call: Option<CallPointer<D>>,
    sequel: Option<SequelPointer<D>>,
    /// Estimated work since the last checkpoint.
    work_ns: usize,
    /// What the output held before this call's reply.
    earlier_reply_bytes: usize,
    /// Whether this call has done enough work to have grown a buffer much.
    was_busy: bool,
    /// The position of the function that ran last.
    pub(super) function: Option<usize>,
    pub voice: Option<Voice<D>>,
    pub(super) memory: Memory,
    pub(super) handles: Handles<D::Entry>,
    /// What the latest lookup of many keys found.
    pub(super) found: [Option<D::Entry>; BATCH],
    pub(super) shape: Shape,
    pub(super) job: Option<Job<D::Entry>>,
    /// The error with which the guest has chosen to fail.
    pub(super) error: Option<String>,
    pub(super) allowance: Allowance,
    pub(super) meter: Arc<Meter>,
    pub(super) reaper: Background,
    /// The words and the reply of the command that the guest is running.
    pub(super) words: OwnedArgs,
    pub(super) response: Writer,
}

/// Everything that an import works with.
pub(super) struct Host<'a, D: Data> {
    pub state: &'a mut State<D>,
    call: CallPointer<D>,
}

impl<D: Data> State<D> {
    pub fn new(charge: Box<dyn crate::Charge>, meter: Arc<Meter>, reaper: Background) -> Self {
        Self {
            call: None,
            sequel: None,
            work_ns: 0,
            earlier_reply_bytes: 0,
            was_busy: false,
            function: None,
            voice: None,
            memory: Memory::empty(),
            handles: Handles::new(),
            found: [None; BATCH],
            shape: Shape::default(),
            job: None,
            error: None,
            allowance: Allowance::new(charge),
            meter,
            reaper,
            words: OwnedArgs::default(),
            response: Writer::new(Protocol::Resp3),
        }
    }

    pub fn limiter(&mut self) -> &mut dyn ResourceLimiter {
        self
    }

    /// # Safety
    /// `base` must be where the memory that this state limits lies, for good.
    pub unsafe fn set_memory(&mut self, base: *mut u8) {
        let base = NonNull::new(base).expect("a linear memory has an address");
        // SAFETY: The limiter has recorded the length, and only host calls use the memory.
        unsafe { self.memory.set(base, self.allowance.memory_bytes()) };
    }

    #[inline]
    pub fn held_bytes(&self) -> usize {
        self.allowance.held_bytes()
    }

    pub fn refund(&mut self) {
        self.allowance.refund();
    }

    /// # Safety
    /// Until [`Self::end_call`], the call and its sequel must be alive and otherwise unused whenever the guest runs.
    #[inline]
    pub unsafe fn begin_call(&mut self, pointer: CallPointer<D>, sequel: Option<SequelPointer<D>>) {
        // SAFETY: Promised by the caller.
        let call = unsafe { pointer.0.as_ref() };
        self.forget_call(call);
        self.function = Some(call.function);
        (self.call, self.sequel) = (Some(pointer), sequel);
    }

    #[inline(always)]
    fn forget_call(&mut self, next: &Call<'_, D>) {
        self.earlier_reply_bytes = next.reply.held_bytes();
        self.handles.reset(next.inputs.len());
        self.shape.reset();
    }

    /// Follows each return from an entry. Turns the call into the next, and returns that one's counts,
    /// unless [`Self::end_call`] has anything to say about it or the task has had its turn.
    #[inline]
    pub(super) fn next_call(&mut self) -> Option<i64> {
        let (pointer, sequel) = self.call.zip(self.sequel.as_mut())?;
        // SAFETY: The guest is running, so this was promised to `begin_call`.
        let call = || unsafe { pointer.0.as_ref() };
        let reply_bytes = call().reply.held_bytes() - self.earlier_reply_bytes;
        let is_plain = self.error.is_none() && self.shape.is_whole() && reply_bytes <= PIECE_BYTES;
        // SAFETY: As above.
        if !(is_plain && self.meter.start_another() && unsafe { sequel.advance(pointer) }) {
            return None;
        }
        self.forget_call(call());
        let (keys, arguments) = call().counts();
        Some(i64::from(keys) << 32 | i64::from(arguments))
    }

    /// Judges a call whose guest has returned.
    #[inline]
    pub fn end_call(&mut self, reply: &Writer) -> Result<(), Failure> {
        self.call = None;
        if std::mem::take(&mut self.was_busy) {
            self.shed_buffers();
        }
        if let Some(error) = self.error.take() {
            return Err(Failure::Error(error));
        }
        if reply.held_bytes() - self.earlier_reply_bytes > FUNCTION_REPLY_BYTES {
            return Err(REPLY_TOO_LARGE);
        }
        self.shape.finish()
    }

    /// Judges a call whose guest did not return, and logs what its author should know of.
    #[cold]
    pub fn abandon_call(&mut self, failure: Failure) -> Failure {
        self.call = None;
        match (failure, self.error.take()) {
            // This is how a language without unwinding leaves a call early.
            (Failure::Trap(_), Some(error)) => Failure::Error(error),
            (failure @ (Failure::Conflict | Failure::OutOfMemory | Failure::Error(_)), _) => {
                failure
            }
            (failure, _) => {
                self.say(Level::Error, failure.to_string().as_bytes());
                failure
            }
        }
    }

    #[cold]
    fn shed_buffers(&mut self) {
        if self.handles.held_bytes() > KEPT_BYTES {
            let handles = std::mem::replace(&mut self.handles, Handles::new());
            self.reaper.discard(handles);
        }
        // From here the reply is its connection's to account for. What is kept is small, and
        // failing to charge it is no reason to fail a call that has finished.
        let _ = self.allowance.set_buffers(self.handles.held_bytes());
    }

    #[inline]
    pub(super) fn host(&mut self) -> Result<Host<'_, D>, Failure> {
        match self.call {
            Some(call) => Ok(Host { state: self, call }),
            None => Err(Failure::Misuse(
                "called the host while it was being initialised",
            )),
        }
    }

    /// Runs an import, and adds the flag that tells the guest to call `settle`.
    #[inline(always)]
    pub(super) fn serve(
        &mut self,
        import: impl FnOnce(&mut Host<'_, D>) -> Outcome,
    ) -> wasmtime::Result<(i64, i32)> {
        let mut host = self.host().map_err(Failure::raise)?;
        let result = import(&mut host).map_err(Failure::raise)?;
        host.add_work(CALL_NS);
        if !host.is_due() {
            return Ok((result, 0));
        }
        host.checkpoint().map_err(Failure::raise)?;
        let must_settle = self.job.is_some() || self.meter.slice_is_over();
        Ok((result, must_settle.into()))
    }
}

impl<D: Data> Host<'_, D> {
    /// The state and the call. The call is borrowed afresh each time, since the meter uses its
    /// transaction while a job is suspended.
    #[inline(always)]
    pub fn parts(&mut self) -> (&mut State<D>, &mut Call<'_, D>) {
        // SAFETY: A host exists only while the guest runs, as promised to `begin_call`. No import
        // stores a reference in the call, so it does not matter that its lifetime is shortened.
        (self.state, unsafe { self.call.0.cast().as_mut() })
    }

    #[inline(always)]
    pub fn call(&mut self) -> &mut Call<'_, D> {
        self.parts().1
    }

    #[inline(always)]
    pub fn add_work(&mut self, work_ns: usize) {
        self.state.work_ns += work_ns;
    }

    /// Counts the work of copying or hashing, at a speed that allows for page faults.
    #[inline(always)]
    pub fn add_bytes(&mut self, bytes: usize) {
        self.add_work(bytes / 2);
    }

    #[inline(always)]
    pub fn is_due(&self) -> bool {
        self.state.work_ns >= CHECKPOINT_NS
    }

    /// Leaves `job` for `settle`.
    pub fn defer(&mut self, job: Job<D::Entry>) {
        self.state.job = Some(job);
        self.add_work(CHECKPOINT_NS);
    }

    /// The size of the reply so far.
    pub fn reply_size(&mut self) -> usize {
        self.call().reply.held_bytes() - self.state.earlier_reply_bytes
    }

    /// Holds the buffers to their limit and charges them.
    #[cold]
    pub fn checkpoint(&mut self) -> Result<(), Failure> {
        let reply_bytes = self.reply_size();
        if reply_bytes > FUNCTION_REPLY_BYTES {
            return Err(REPLY_TOO_LARGE);
        }
        let state = &mut *self.state;
        (state.work_ns, state.was_busy) = (0, true);
        let command_bytes = state.words.held_bytes() + state.response.held_bytes();
        let bytes = reply_bytes + command_bytes + state.handles.held_bytes();
        state.allowance.set_buffers(bytes)
    }

    /// Where a key lies, and its length.
    #[inline(always)]
    pub fn key(&mut self, key: u32, key_length: u32) -> Result<(Source<D::Entry>, usize), Failure> {
        if key_length != abi::KEY_IS_INPUT {
            let range = self.state.memory.range(key, key_length)?;
            return Ok((Source::Guest(range.start, range.end), range.len()));
        }
        match self.call().inputs.get(key as usize) {
            Some(input) => Ok((Source::Input(key as usize), input.len())),
            None => Err(Failure::Misuse(
                "used a handle as a key that is not one of its inputs",
            )),
        }
    }

    #[inline(always)]
    pub fn length(&mut self, source: Source<D::Entry>) -> usize {
        match source {
            Source::Stored(entry) => D::length(entry),
            Source::Input(index) => self.call().inputs.at(index).len(),
            Source::Response(start, end) | Source::Guest(start, end) => end - start,
        }
    }
}
