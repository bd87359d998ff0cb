//! What the sandbox needs from whoever embeds it: a transaction, and a place to charge memory.

use std::ops::Range;

use hither_resp::{Args, Attachment, Writer};

use crate::Failure;

/// A store, as the sandbox sees it. Host calls are compiled for each implementation, so that a
/// lookup is inlined into them.
///
/// Keys are at most `KEY_BYTES` long. The sandbox itself refuses the writes of a read-only call,
/// apart from those made by [`Data::command`].
pub trait Data: 'static {
    /// The transaction of one attempt.
    type Transaction: Send;
    /// A string value as the transaction saw it, good until the attempt ends.
    type Entry: Copy + Send + Sync;

    /// Whether lookups and [`Self::delete`] may fail with [`Failure::Missing`], having done nothing.
    const IS_REMOTE: bool = false;

    /// Waits for the values that the latest lookup was missing. The lookup is then made again.
    fn fetch(_: &mut Self::Transaction) -> impl Future<Output = Result<(), Failure>> + Send {
        async { Err(Failure::Missing) }
    }

    /// Looks up a key without copying its value.
    fn get(transaction: &mut Self::Transaction, key: &[u8])
    -> Result<Option<Self::Entry>, Failure>;

    /// Looks up at most 32 keys with their cache misses overlapped, and reports on each in order.
    fn get_many<'k>(
        transaction: &mut Self::Transaction,
        keys: impl Iterator<Item = &'k [u8]> + Clone,
        found: impl FnMut(Option<Self::Entry>),
    ) -> Result<(), Failure>;

    /// A value's length, which is less than 2 GiB.
    fn length(entry: Self::Entry) -> usize;

    /// A value's bytes.
    fn bytes(transaction: &Self::Transaction, entry: Self::Entry) -> &[u8];

    /// When a value expires.
    fn deadline_ms(entry: Self::Entry) -> Option<u64>;

    /// Part of a value in a form that outlives the transaction, if that is possible without a copy.
    fn attach(
        transaction: &Self::Transaction,
        entry: Self::Entry,
        range: Range<usize>,
    ) -> Option<Attachment>;

    /// Writes a value of at most 16 KiB.
    fn put_small(
        transaction: &mut Self::Transaction,
        key: &[u8],
        value: &[u8],
        deadline_ms: Option<u64>,
    ) -> Result<(), Failure>;

    /// Writes a value of any size, yielding as it goes.
    fn put(
        transaction: &mut Self::Transaction,
        key: &[u8],
        value: &[u8],
        deadline_ms: Option<u64>,
    ) -> impl Future<Output = Result<(), Failure>> + Send;

    /// Writes a value that the transaction already has, in bounded time.
    fn put_entry(
        transaction: &mut Self::Transaction,
        key: &[u8],
        entry: Self::Entry,
        deadline_ms: Option<u64>,
    ) -> Result<(), Failure>;

    /// Whether [`Self::put_entry`] can take this value. If not, [`Self::copy_entry`] does.
    #[inline]
    fn can_share(_transaction: &Self::Transaction, _entry: Self::Entry) -> bool {
        true
    }

    /// Writes a copy of a value that the transaction already has, yielding as needed.
    fn copy_entry(
        transaction: &mut Self::Transaction,
        key: &[u8],
        entry: Self::Entry,
        deadline_ms: Option<u64>,
    ) -> impl Future<Output = Result<(), Failure>> + Send {
        std::future::ready(Self::put_entry(transaction, key, entry, deadline_ms))
    }

    /// Removes a key of any type, and returns whether it existed.
    fn delete(transaction: &mut Self::Transaction, key: &[u8]) -> Result<bool, Failure>;

    /// Runs a command of at least one word, and writes its one reply, which may be an error.
    /// Returns whether it is a command that writes.
    fn command(
        transaction: &mut Self::Transaction,
        words: Args<'_>,
        read_only: bool,
        reply: &mut Writer,
    ) -> impl Future<Output = Result<bool, Failure>> + Send;

    /// The time of the transaction.
    fn now_ms(transaction: &Self::Transaction) -> u64;

    /// Asked whenever the call yields. An error ends the call.
    fn check(transaction: &mut Self::Transaction) -> Result<(), Failure>;
}

/// Memory held on someone's account. Dropping it gives the memory back.
pub trait Charge: Send + 'static {
    /// Sets the amount held. Lowering it never fails.
    fn resize(&mut self, bytes: usize) -> Result<(), Failure>;
}

/// One attempt at a call.
pub struct Call<'a, D: Data> {
    /// The function's position in its manifest.
    pub function: usize,
    /// The keys, and then the arguments.
    pub inputs: Args<'a>,
    /// How many of the inputs are keys.
    pub key_count: usize,
    /// Whether writes are refused.
    pub read_only: bool,
    /// Decides every random number that the guest gets.
    pub seed: u64,
    /// Where it reads and writes.
    pub transaction: &'a mut D::Transaction,
    /// Where its reply goes. After a failure this may end in part of a reply, to be taken back.
    pub reply: &'a mut Writer,
    /// Where its work is added up.
    pub usage: &'a mut Usage,
}

impl<D: Data> Call<'_, D> {
    /// How many keys and arguments it has.
    #[inline]
    pub(crate) fn counts(&self) -> (u32, u32) {
        let arguments = self.inputs.skip(self.key_count).len();
        ((self.inputs.len() - arguments) as u32, arguments as u32)
    }
}

/// Is shown a call that has succeeded. It may commit that one, make it another call of the same
/// function, and return true. That call then runs without leaving the sandbox, which costs far less.
pub type Sequel<'s, 'a, D> = dyn FnMut(&mut Call<'a, D>) -> bool + Send + 's;

/// The work that calls have asked of the store.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Keys looked up, and commands that only read.
    pub reads: u64,
    /// Keys written or removed, and commands that write.
    pub writes: u64,
    /// Bytes of stored values and of commands' replies that went to the guest or into its reply.
    pub read_bytes: u64,
    /// Bytes of values written, and of the words of commands that write.
    pub written_bytes: u64,
}
