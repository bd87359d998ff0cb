//! `FCALL_PLACED`: a call that its client offers to finish.

use std::{pin::pin, time::Instant};

use hither_commands::Error;
use hither_limits::placement::FETCHED_KEYS;
use hither_resp::{Args, Protocol, Writer};
use hither_store::Mode;

use crate::{
    connection::{attempts::mode, member::Member},
    functions::Call,
    placement::{
        Plan, Policy, Sample, Terms, Watch,
        shipment::{self, ReadKeys},
    },
    tenants::Role,
};

/// A call, and what its client has said about it.
struct Offer<'a> {
    call: Call,
    /// The words as `FCALL` has them, with the terms in the place of its name.
    args: Args<'a>,
    terms: Terms,
}

impl Member {
    /// `FCALL_PLACED`.
    pub async fn placed_call(&mut self, args: Args<'_>, out: &mut Writer) -> Result<(), Error> {
        let started = self.count_request(false).then(Instant::now);
        let (terms, args) = (Terms::parse(args.at(1))?, args.skip(1));
        let call = self.resolve_as(terms.must_not_write, args)?;
        let mut offer = Offer { call, args, terms };
        let watch = match self.plan(&offer) {
            Some(Plan::Start(watch)) => {
                self.placer.note_kept();
                Some(watch)
            }
            Some(Plan::HandBack) => {
                if self.hand_back(&offer, &ReadKeys::default(), out).await? {
                    return Ok(());
                }
                None
            }
            None => None,
        };
        let result = self.run_offer(&mut offer, watch, started, out).await;
        self.placer.count_function(offer.call.spent_ns());
        self.extra_work_ns = offer.call.spent_ns() as usize;
        result
    }

    /// Nothing for a call that stays whatever it costs.
    #[inline]
    fn plan(&mut self, offer: &Offer<'_>) -> Option<Plan> {
        // Handing back reveals data and accepts writes.
        let may_take = matches!(self.role, Role::Operator | Role::Full);
        let profile = self.caller.profile(&offer.call).filter(|_| may_take)?;
        match offer.terms.policy {
            Policy::Adaptive => {
                let shipped = offer.call.key_count() * usize::from(offer.terms.ships_reads);
                Some(self.placer.plan(self.caller.costs(), profile, shipped))
            }
            Policy::Client => Some(Plan::HandBack),
            Policy::Server => {
                self.keep_for_a_while(&offer.call);
                self.caller.count_returned(&offer.call);
                None
            }
        }
    }

    fn keep_for_a_while(&self, call: &Call) {
        if let Some(profile) = self.caller.profile(call) {
            profile.note_returned(self.shared.executor.uptime());
        }
    }

    /// Runs a call as `FCALL` does, and profiles it. Its first attempt may be stopped by `watch`.
    #[inline]
    async fn run_offer(
        &mut self,
        offer: &mut Offer<'_>,
        mut watch: Option<Watch>,
        mut started: Option<Instant>,
        out: &mut Writer,
    ) -> Result<(), Error> {
        let (mut attempts, mark) = (self.attempts(out), out.mark());
        loop {
            let mut result = Ok(());
            if !self.caller.try_prepare() {
                self.transaction.let_go();
                result = Box::pin(self.caller.prepare(&mut offer.call)).await;
                started = None;
            }
            if result.is_ok() {
                let keeps_reads = watch.is_some_and(|watch| watch.keeps_reads);
                let mode = mode(keeps_reads || !offer.call.is_read_only());
                self.transaction.begin(mode).await;
                if let Some(started) = started.take() {
                    let sample_ns = started.elapsed().as_nanos() as u64;
                    self.caller.costs().add_start(sample_ns);
                }
                out.array(1);
                let Some(outcome) = self.watched_attempt(offer, watch.take(), out).await else {
                    out.rewind(mark);
                    match Box::pin(self.hand_back_stopped(offer, out)).await? {
                        true => return Ok(()),
                        false => continue,
                    }
                };
                result = outcome;
            }
            if self.conclude(result, &mut attempts, out).await? {
                return Ok(());
            }
        }
    }

    /// Nothing if the attempt was stopped.
    #[inline]
    async fn watched_attempt(
        &mut self,
        Offer { call, args, .. }: &mut Offer<'_>,
        watch: Option<Watch>,
        out: &mut Writer,
    ) -> Option<Result<(), Error>> {
        let Self {
            transaction,
            caller,
            placer,
            seat,
            ..
        } = self;
        let (before_ns, earlier_reads) = (call.spent_ns(), transaction.activity().reads());
        let keyspace = transaction.keyspace();
        let outcome = {
            let attempt = pin!(caller.attempt(call, transaction, *args, out));
            let profiles = || seat.tenant.libraries.profile_of(args.at(1));
            Watch::over(watch, attempt, earlier_reads, placer, profiles).await
        };
        if outcome.is_none() {
            transaction.select(keyspace);
            caller.count_stopped(call, before_ns);
        } else if let Some(profile) = caller.profile(call) {
            let sample = Sample {
                cost_ns: call.spent_ns() - before_ns,
                reads: transaction.activity().reads() - earlier_reads,
                travelled_bytes: None,
            };
            profile.add(sample, call.seed());
        }
        outcome
    }

    async fn hand_back_stopped(
        &mut self,
        offer: &Offer<'_>,
        out: &mut Writer,
    ) -> Result<bool, Error> {
        let read = ReadKeys::of(&self.transaction);
        self.transaction.abort();
        match read {
            Some(read) => self.hand_back(offer, &read, out).await,
            None => {
                self.keep_for_a_while(&offer.call);
                Ok(false)
            }
        }
    }

    /// Answers with the call instead of its result. Returns false, having written nothing, if it
    /// needs a value that cannot travel.
    async fn hand_back(
        &mut self,
        Offer { call, args, terms }: &Offer<'_>,
        read: &ReadKeys,
        out: &mut Writer,
    ) -> Result<bool, Error> {
        let (mut attempts, mark) = (self.attempts(out), out.mark());
        let declared = args.skip(3).take(call.key_count());
        let most = FETCHED_KEYS * usize::from(terms.ships_reads);
        loop {
            self.transaction.begin(Mode::ReadOnly).await;
            out.array(9);
            out.bulk(self.caller.library_hash());
            out.integer(self.transaction.store().life() as i64);
            out.integer(2 + i64::from(out.protocol() == Protocol::Resp3));
            out.integer(self.transaction.keyspace() as i64);
            out.integer(call.seed() as i64);
            out.integer(self.seat.tenant.cpu_limit().as_millis() as i64);
            if !shipment::ship(&mut self.transaction, read, declared, most, out).await {
                self.transaction.abort();
                out.rewind(mark);
                self.keep_for_a_while(call);
                return Ok(false);
            }
            if self.conclude(Ok(()), &mut attempts, out).await? {
                let cost_ns = self.caller.profile(call).map_or(0, |it| it.cost_ns());
                self.placer.note_handed_back(cost_ns);
                self.caller.count_handed_back(call);
                return Ok(true);
            }
        }
    }
}
