//! Where a connection waits for the journal: before replies that show what is not on disk yet, and
//! before calls whose libraries are still being compiled after a start.

use std::{
    io::{self, ErrorKind},
    time::{Duration, Instant},
};

use hither_commands::{Flags, Group, Route, ServerCommand, Spec};
use hither_journal::Unsaved;
use hither_resp::Writer;

use super::{Connection, session::Session};
use crate::{
    admin::unsaved,
    durability::Transfer,
    executor::sleep,
    monitor::Event,
    tenants::{Role, Tenant},
};

const LIBRARY_POLL: Duration = Duration::from_millis(5);

/// What a member keeps for this.
pub(super) struct Durable {
    /// What the store's count of losses was before the unsent replies were made.
    losses: u64,
    /// The same as of the last `WAITAOF`.
    pub waited_losses: u64,
    /// Whether one of the unsent replies says that tenants, logins or libraries have changed.
    has_changed_catalog: bool,
    pub transfer: Option<Box<Transfer>>,
}

impl Durable {
    pub fn new(tenant: &Tenant) -> Self {
        Self {
            losses: tenant.store().losses(),
            waited_losses: tenant.store().losses(),
            has_changed_catalog: false,
            transfer: None,
        }
    }
}

fn changes_catalog(spec: &Spec) -> bool {
    use ServerCommand::*;
    matches!(
        spec.route,
        Route::Server(
            TenantCreate
                | TenantSet
                | ConfigSet
                | TenantDrop
                | TenantReset
                | TenantRestore
                | TenantLoginSet
                | TenantLoginDrop
                | FunctionLoad
                | FunctionDelete
                | FunctionFlush
        )
    )
}

impl Session {
    #[inline(always)]
    pub(super) fn note_batch(&mut self) {
        let Some(member) = &mut self.member else {
            return;
        };
        member.start_batch();
        if self.out.is_empty() {
            member.durable.losses = member.transaction.store().losses();
            member.transaction.forget_shown();
        }
    }

    /// Whether a request must go through [`Connection::prepare`].
    #[inline(always)]
    pub(super) fn needs_preparing(&self, spec: &Spec) -> bool {
        let (Route::Server(_), Some(member)) = (spec.route, &self.member) else {
            return false;
        };
        match spec.group == Group::Scripting && member.seat.tenant.libraries.is_restoring() {
            false if spec.flags.contains(Flags::CALL) => false,
            is_waiting => {
                is_waiting
                    || spec.flags.intersects(Flags::NO_AUTH | Flags::OPERATOR)
                    || changes_catalog(spec)
            }
        }
    }

    /// Whether the unsent replies must go through [`Self::await_disk`].
    #[inline(always)]
    pub(super) fn owes_disk(&self) -> bool {
        let journal = self.shared.tenants.journal.get();
        journal.is_some_and(|journal| journal.is_awaited()) && !self.out.is_empty()
    }

    /// If the disk fails, nobody can say which of the replies are true. One error takes their place,
    /// and the connection is to be closed.
    pub(super) async fn await_disk(&mut self) -> io::Result<()> {
        let (started, synced) = (Instant::now(), self.sync().await);
        if let Some(member) = &self.member {
            member.note_event(Event::Fsync, started.elapsed());
        }
        let Err(cause) = synced else {
            return Ok(());
        };
        let is_operator = self
            .member
            .as_ref()
            .is_some_and(|it| it.role == Role::Operator);
        let cause = if is_operator {
            cause
        } else {
            Unsaved("the server could not save it".to_owned())
        };
        let mut out = Writer::default();
        out.set_protocol(self.out.protocol());
        unsaved(cause).reply(&mut out);
        hither_store::dispose(std::mem::replace(&mut self.out, out));
        Err(ErrorKind::StorageFull.into())
    }

    async fn sync(&mut self) -> Result<(), Unsaved> {
        let (Some(journal), Some(member)) = (self.shared.tenants.journal.get(), &mut self.member)
        else {
            return Ok(());
        };
        let has_changed_catalog = std::mem::take(&mut member.durable.has_changed_catalog);
        let store = member.transaction.store();
        let version = member.transaction.seen_version();
        if let Some(ledger) = member.seat.tenant.ledger()
            && !(ledger.is_synced(version) && store.losses() == member.durable.losses)
        {
            ledger.sync(version, member.durable.losses).await?;
        }
        if journal.are_catalogs_synced() {
            return Ok(());
        }
        // Reads go on when the disk fails, whatever somebody else's last change has come to.
        (journal.sync_catalogs().await).or_else(|cause| {
            if has_changed_catalog {
                Err(cause)
            } else {
                Ok(())
            }
        })
    }
}

impl Connection {
    /// Returns false if the request has been refused.
    pub(super) async fn prepare(&mut self, spec: &Spec) -> io::Result<bool> {
        // A change of login would forget whose writes the replies show, and the rest may take long.
        if !self.session.out.is_empty()
            && (self.session.owes_disk() || !spec.flags.contains(Flags::NO_AUTH))
        {
            self.send().await?;
        }
        let Some(member) = self
            .session
            .member
            .as_mut()
            .filter(|it| it.role.allows(spec))
        else {
            return Ok(true);
        };
        while spec.group == Group::Scripting && member.seat.tenant.libraries.is_restoring() {
            member.end_batch();
            sleep(LIBRARY_POLL).await;
        }
        if changes_catalog(spec) {
            let journal = member.shared.tenants.journal.get();
            if journal.is_some_and(|journal| journal.fault().is_some()) {
                self.session
                    .refuse(Some(spec), &hither_store::Error::Unsaved.into());
                return Ok(false);
            }
            member.durable.has_changed_catalog = true;
        }
        Ok(true)
    }
}
