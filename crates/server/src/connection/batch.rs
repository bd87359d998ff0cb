//! The requests that were parsed together, and a place among them.

use hither_commands::Spec;
use hither_resp::{Args, Requests};
use hither_store::{Lookahead, Mode, Transaction};

use super::BATCH_REQUESTS;

/// What is worked out once for a batch. It borrows nothing, so it lasts while replies are sent.
pub(super) struct Plan {
    /// What the table has for each request.
    specs: [Option<&'static Spec>; BATCH_REQUESTS],
    count: usize,
    /// The request that runs now, or next.
    index: usize,
    lookahead: Lookahead,
}

impl Plan {
    /// Looks each command up, and starts to prefetch their keys.
    #[inline(always)]
    pub fn new(requests: &Requests, transaction: Option<&mut Transaction>) -> Self {
        let mut plan = Self {
            specs: [None; BATCH_REQUESTS],
            count: requests.len(),
            index: 0,
            lookahead: Lookahead::default(),
        };
        for (index, spec) in plan.specs[..plan.count].iter_mut().enumerate() {
            *spec = hither_commands::lookup(requests.get(index)).ok();
        }
        let key_of = |index: usize| plan.specs[index]?.first_key(requests.get(index));
        let mut keys = (0..plan.count).filter_map(key_of).peekable();
        let Some(transaction) = transaction.filter(|_| keys.peek().is_some()) else {
            plan.lookahead = Lookahead::finished();
            return plan;
        };
        // A packed collection's length is known only once the start of its record has come.
        if transaction.try_begin(Mode::ReadOnly)
            && plan.specs[0].is_some_and(|spec| spec.group.is_collection())
        {
            transaction.prefetch_records(keys, true);
            plan.lookahead = Lookahead::finished();
        }
        plan
    }

    /// The position of the current request.
    #[inline(always)]
    pub fn index(&self) -> usize {
        self.index
    }

    /// What the table has for the current request and those behind it.
    #[inline(always)]
    pub fn specs(&self) -> &[Option<&'static Spec>] {
        &self.specs[self.index..self.count]
    }

    #[inline(always)]
    pub fn skip(&mut self, count: usize) {
        self.index += count;
    }

    #[inline(always)]
    pub fn go_back_to(&mut self, index: usize) {
        self.index = index;
    }

    /// The length of the current request's word that most likely holds a value.
    #[inline(always)]
    pub fn last_word_bytes(&self, requests: &Requests) -> usize {
        let args = requests.get(self.index);
        args.at(args.len() - 1).len()
    }

    /// Whether the next request is the same command as the current one.
    #[inline(always)]
    pub fn is_repeated(&self) -> bool {
        matches!(*self.specs(), [Some(current), Some(next), ..] if current.index == next.index)
    }

    #[inline(always)]
    pub fn prefetch(&mut self, requests: &Requests, transaction: &Transaction) {
        self.lookahead.advance(
            transaction,
            (self.index, self.count),
            #[inline(always)]
            |index| self.specs[index]?.first_key(requests.get(index)),
        );
    }
}

/// A plan with its requests.
pub(super) struct Batch<'a> {
    pub plan: &'a mut Plan,
    pub requests: &'a Requests,
}

impl<'a> Batch<'a> {
    #[inline(always)]
    pub fn index(&self) -> usize {
        self.plan.index
    }

    #[inline(always)]
    pub fn args(&self) -> Args<'a> {
        self.requests.get(self.plan.index)
    }

    /// The next request, if it is the same command with the same second word.
    #[inline(always)]
    pub fn next_alike(&self) -> Option<Args<'a>> {
        let next = (self.plan.is_repeated()).then(|| self.requests.get(self.plan.index + 1));
        next.filter(|next| next.get(1) == self.args().get(1))
    }

    /// Moves on to the next request.
    #[inline(always)]
    pub fn step(&mut self, transaction: &Transaction) {
        self.plan.skip(1);
        self.plan.prefetch(self.requests, transaction);
    }
}
