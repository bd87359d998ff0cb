//! Running one operation: finding a transaction that no other thread is using, opening the
//! protection key around the attempt, and trying again for as long as that can help.

use std::{
    cell::Cell,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use hither_store::{Error as StoreError, Mode, Transaction};
use parking_lot::Mutex;

use crate::{Error, Options, Result, attachment::Attachment, error::Fault};

/// A thread that finds its lane taken works without one, which costs an allocation or two.
const LANES: usize = 32;

thread_local! {
    static LANE: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// What an attempt works with.
pub(crate) struct Lane {
    pub transaction: Transaction,
    #[cfg(feature = "sandbox")]
    pub caller: crate::calls::Caller,
    pub attachment: Arc<Attachment>,
}

/// How an attempt starts.
#[derive(Clone, Copy)]
pub(crate) struct Plan {
    pub mode: Mode,
    /// Whether it may take long or look at the time.
    pub timed: bool,
}

#[derive(Default)]
#[repr(align(128))]
struct Slot(Mutex<Option<Box<Lane>>>);

/// No lock here is waited for without end, since a child of `fork` may inherit any of them closed.
pub(crate) struct Lanes {
    pub options: Options,
    latest: Mutex<Arc<Attachment>>,
    slots: [Slot; LANES],
}

impl Lanes {
    pub fn new(options: Options) -> Result<Self> {
        let latest = Mutex::new(Attachment::new(&options)?);
        Ok(Self {
            options,
            latest,
            slots: Default::default(),
        })
    }

    /// Runs `body` as one transaction, with the key open.
    #[inline(always)]
    pub fn run<T>(
        &self,
        plan: Plan,
        mut body: impl FnMut(&mut Lane) -> Result<T, Fault>,
    ) -> Result<T> {
        let (mut own, mut spare) = (self.slots[lane_number()].0.try_lock(), None);
        let (slot, mut shortages) = (own.as_deref_mut().unwrap_or(&mut spare), 0);
        loop {
            let Some(lane) = slot else {
                *slot = Some(self.new_lane()?);
                continue;
            };
            match lane.run(plan, &mut body) {
                Ok(value) => {
                    if plan.mode == Mode::ReadWrite && lane.attachment.store.awaits_disk() {
                        lane.attachment.sync()?;
                    }
                    return lane.attachment.check_server().map(|()| value);
                }
                Err(Setback::Failed(error)) => return Err(*error),
                Err(Setback::Moved) => {
                    lane.attachment.check_server()?;
                    *slot = None;
                }
                Err(Setback::Full { wanted_bytes }) => {
                    shortages = u8::saturating_add(shortages, 1);
                    lane.attachment.ask_for_room(wanted_bytes, shortages)?;
                }
            }
        }
    }

    #[cold]
    fn new_lane(&self) -> Result<Box<Lane>> {
        let attachment = self.attachment()?;
        let mut transaction = Transaction::new(attachment.store.clone());
        transaction.select(self.options.keyspace);
        Ok(Box::new(Lane {
            transaction,
            #[cfg(feature = "sandbox")]
            caller: Default::default(),
            attachment,
        }))
    }

    /// The current attachment, which is made anew after a `fork` or a move.
    fn attachment(&self) -> Result<Arc<Attachment>> {
        let mut latest = self
            .latest
            .try_lock_for(std::time::Duration::from_millis(100));
        if let Some(latest) = &latest {
            latest.check_server()?;
            if latest.is_current() {
                return Ok(Arc::clone(latest));
            }
        }
        let attachment = Attachment::new(&self.options)?;
        if let Some(latest) = &mut latest {
            **latest = attachment.clone();
        }
        // Lanes of idle threads would keep the old arena's memory.
        for mut slot in self.slots.iter().filter_map(|slot| slot.0.try_lock()) {
            slot.take_if(|lane| !lane.attachment.is_current());
        }
        Ok(attachment)
    }
}

#[inline(always)]
fn lane_number() -> usize {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    if LANE.get() == usize::MAX {
        LANE.set(THREADS.fetch_add(1, Relaxed) % LANES);
    }
    LANE.get() % LANES
}

/// Why a lane cannot finish by itself.
enum Setback {
    Moved,
    Full { wanted_bytes: usize },
    Failed(Box<Error>),
}

/// Lets go of the lock and the snapshot on every way out, a panic in the application's closure too.
struct Releasing<'a>(&'a mut Lane);

impl Drop for Releasing<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        // The closure may have forked, and then this is the child.
        if let Some(_open) = self.0.attachment.store.open() {
            self.0.transaction.release();
        }
    }
}

impl Lane {
    #[inline(always)]
    fn run<T>(
        &mut self,
        mut plan: Plan,
        body: &mut impl FnMut(&mut Lane) -> Result<T, Fault>,
    ) -> Result<T, Setback> {
        let _open = self.attachment.store.open().ok_or(Setback::Moved)?;
        let lane = Releasing(self);
        loop {
            if lane.0.attachment.store.is_retired() || lane.0.attachment.check_server().is_err() {
                return Err(Setback::Moved);
            }
            match lane.0.attempt(plan, body) {
                Ok(value) => return Ok(value),
                Err(fault) => lane.0.recover(fault)?,
            }
            plan.timed = true;
        }
    }

    #[inline(always)]
    fn attempt<T>(
        &mut self,
        plan: Plan,
        body: &mut impl FnMut(&mut Lane) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        if plan.timed || !self.transaction.try_begin_timeless(plan.mode) {
            self.attachment.drive(self.transaction.begin(plan.mode))?;
        }
        let value = body(self)?;
        match self.transaction.try_commit() {
            Some(result) => result?,
            None => self.attachment.drive(self.transaction.commit())??,
        }
        Ok(value)
    }

    /// Prepares for another attempt, if one could do better.
    #[cold]
    fn recover(&mut self, fault: Fault) -> Result<(), Setback> {
        if self.attachment.store.open().is_none() {
            return Err(Setback::Moved);
        }
        // An error that came from a read that could not be trusted is no answer.
        let failed = |fault| match fault {
            Fault::Store(error) => Setback::Failed(Box::new(Error::from_store(error))),
            Fault::Final(error) => Setback::Failed(error),
        };
        match self
            .transaction
            .verdict()
            .map_or_else(Fault::Store, |()| fault)
        {
            // It may have been copied to the new arena, so it must not be done again.
            fault @ Fault::Store(StoreError::Interrupted) => Err(failed(fault)),
            Fault::Store(_) if self.attachment.store.is_retired() => Err(Setback::Moved),
            fault @ Fault::Store(StoreError::Corrupt) => {
                self.attachment.report_corruption();
                Err(failed(fault))
            }
            Fault::Store(StoreError::OutOfMemory) => Err(Setback::Full {
                wanted_bytes: self.transaction.wanted_bytes(),
            }),
            Fault::Store(StoreError::Conflict) => {
                let again = self
                    .attachment
                    .drive(self.transaction.retry(StoreError::Conflict))
                    .map_err(failed)?;
                again
                    .then_some(())
                    .ok_or_else(|| failed(StoreError::Busy.into()))
            }
            fault => Err(failed(fault)),
        }
    }
}
