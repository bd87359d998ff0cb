//! One tenant. Everything that a command can reach hangs off the tenant that it logged in to.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use hither_store::{Account, Store};
use parking_lot::Mutex;

use super::{Card, Login, Quotas, Role, Seat, overdraft::Overdraft, usage::Usage};
use crate::{
    executor::{Executor, Share, Task},
    functions::Libraries,
};

/// Why a login with the right password was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    Full(u32),
    ServerFull,
    OutOfMemory,
    /// The tenant was dropped or the login changed meanwhile.
    Gone,
}

/// What changes together, so that no connection can slip in beside a change of its login.
#[derive(Default)]
pub(super) struct Members {
    /// By the name after the slash; the tenant's own login has an empty one.
    pub logins: BTreeMap<String, Login>,
    pub clients: BTreeMap<u64, (String, Arc<Card>)>,
    /// The last arena that each further login was given. Its client may keep the file after it has left.
    pub granted: BTreeMap<String, Weak<Store>>,
}

pub(crate) struct Tenant {
    pub name: String,
    pub account: Arc<Account>,
    pub overdraft: Arc<Overdraft>,
    pub share: Arc<Share>,
    pub usage: Usage,
    pub monitor: crate::monitor::Monitor,
    /// Pays for the file that an arena keeps open while clients may attach to it.
    pub file_ticket: Mutex<Option<crate::capacity::Ticket>>,
    pub waiters: super::waiters::Waiters,
    pub channels: Arc<crate::channels::Channels>,
    pub(super) attachments: Mutex<BTreeMap<hither_store::Owner, super::Attached>>,
    pub libraries: Arc<Libraries>,
    pub(super) store: Mutex<Arc<Store>>,
    pub(super) quotas: Mutex<Quotas>,
    /// A copy from the quotas that each call can read without their lock.
    pub(super) cpu_limit_ms: AtomicU32,
    pub(super) members: Mutex<Members>,
    pub(super) upkeep: OnceLock<Arc<Task>>,
    /// Whether its data is moving to another arena.
    pub(super) moving: AtomicBool,
    pub journaling: super::journaling::Journaling,
}

impl Tenant {
    pub fn store(&self) -> Arc<Store> {
        self.store.lock().latest()
    }

    pub fn quotas(&self) -> Quotas {
        *self.quotas.lock()
    }

    #[inline]
    pub fn cpu_limit(&self) -> Duration {
        Duration::from_millis(self.cpu_limit_ms.load(Relaxed).into())
    }

    /// All the time that the server has spent for it: on workers, compiling, and managing memory.
    pub fn cpu_time(&self, executor: &Executor) -> Duration {
        self.bill_compiling(executor);
        self.share.used()
    }

    pub fn bill_compiling(&self, executor: &Executor) {
        executor.lend(&self.share, self.libraries.take_compile_time());
    }

    pub fn login(&self, name: &str) -> Option<Login> {
        self.members.lock().logins.get(name).copied()
    }

    /// The further logins.
    pub fn logins(&self) -> Vec<(String, Login)> {
        let logins = &self.members.lock().logins;
        let further = logins.iter().filter(|(name, _)| !name.is_empty());
        further
            .map(|(name, login)| (name.clone(), *login))
            .collect()
    }

    /// Adds, changes or removes a login. Its connections close unless it keeps its role.
    pub fn set_login(&self, name: &str, login: Option<Login>) {
        let members = &mut *self.members.lock();
        let before = match login {
            Some(login) => members.logins.insert(name.to_owned(), login),
            None => members.logins.remove(name),
        };
        self.note_change();
        if before.map(|it| it.role) != login.map(|it| it.role) {
            let affected = members.clients.values().filter(|(used, _)| used == name);
            affected.for_each(|(_, card)| card.task.cancel());
        }
    }

    /// Takes in a connection that has shown the password of `login`.
    pub fn admit(
        self: &Arc<Self>,
        name: &str,
        login: Login,
        card: &Arc<Card>,
    ) -> Result<(), Refusal> {
        let most = self.quotas().connections;
        let members = &mut *self.members.lock();
        if members
            .logins
            .get(name)
            .is_none_or(|current| current.role != login.role)
        {
            return Err(Refusal::Gone);
        }
        if !members.clients.contains_key(&card.id) {
            if members.clients.len() >= most as usize {
                return Err(Refusal::Full(most));
            }
            if login.role != Role::Operator && self.overdraft.is_exceeded() {
                return Err(Refusal::OutOfMemory);
            }
        }
        members
            .clients
            .insert(card.id, (name.to_owned(), card.clone()));
        Ok(())
    }

    /// The guard that ends an admitted connection's stay.
    pub fn seat(self: &Arc<Self>, card: &Card) -> Seat {
        Seat {
            tenant: self.clone(),
            id: card.id,
        }
    }

    /// Closes a connection. It counts as gone at once, though its worker may still be ending it.
    pub fn expel(&self, card: &Card) {
        if self.members.lock().clients.remove(&card.id).is_some() {
            card.task.cancel();
        }
    }

    pub(super) fn leave(&self, id: u64) {
        self.members.lock().clients.remove(&id);
    }

    pub fn connections(&self) -> usize {
        self.members.lock().clients.len()
    }

    /// The connection with the lowest id above `after`, so that a long walk can yield in between.
    pub fn next_client(&self, after: u64) -> Option<Arc<Card>> {
        let members = self.members.lock();
        members
            .clients
            .range(after + 1..)
            .next()
            .map(|(_, (_, card))| card.clone())
    }

    /// Calls `visit` with each connection's task, yielding as it goes.
    pub(super) async fn for_each_task(&self, visit: impl Fn(&Arc<Task>)) {
        let (mut after, mut count) = (0, 0u32);
        while let Some(card) = self.next_client(after) {
            visit(&card.task);
            (after, count) = (card.id, count + 1);
            if count.is_multiple_of(64) {
                hither_store::yield_now().await;
            }
        }
    }
}
