//! The table of a tenant's attached clients.

use std::sync::Arc;

use hither_commands::Error;
use hither_limits::ATTACHED_CLIENTS;
use hither_store::{Owner, Protection, Store};

use super::{Role, Tenant};
use crate::executor::Task;

/// One attached client.
#[derive(Clone)]
pub(crate) struct Attached {
    pub pid: i32,
    pub protection: Protection,
    /// As it was given to `AUTH`.
    pub user: String,
    pub task: Option<Arc<Task>>,
}

/// A client's name in its tenant's arena, which is free again on drop.
pub(crate) struct Place {
    pub tenant: Arc<Tenant>,
    pub owner: Owner,
}

impl Place {
    pub fn set_task(&self, task: &Arc<Task>) {
        if let Some(client) = self.tenant.attachments.lock().get_mut(&self.owner) {
            client.task = Some(task.clone());
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.tenant.attachments.lock().remove(&self.owner);
    }
}

impl Tenant {
    /// Finds a place for a client that is about to be given the file of `store`.
    pub fn attach(self: &Arc<Self>, client: Attached, store: &Arc<Store>) -> Result<Place, Error> {
        if let Some((_, login)) = client.user.split_once('/') {
            // Under this lock, a change of the login either comes first or sees the grant.
            let members = &mut *self.members.lock();
            if members.logins.get(login).map(|it| it.role) != Some(Role::Full) {
                return Err(Error::new("NOPERM this login may no longer attach"));
            }
            members
                .granted
                .insert(login.to_owned(), Arc::downgrade(store));
        }
        let most = ATTACHED_CLIENTS.min(self.quotas().connections as usize);
        let mut attachments = self.attachments.lock();
        let free = Owner::clients().find(|owner| !attachments.contains_key(owner));
        let Some(owner) = free.filter(|_| attachments.len() < most) else {
            let name = &self.name;
            return Err(Error::new(format!(
                "ERR max number of clients reached: tenant '{name}' may have {most} attached"
            )));
        };
        attachments.insert(owner, client);
        Ok(Place {
            tenant: self.clone(),
            owner,
        })
    }

    /// Whether a client of this further login has ever been given the current arena.
    pub(super) fn has_granted(&self, login: &str) -> bool {
        let granted = self.members.lock().granted.get(login).cloned();
        granted.is_some_and(|store| store.as_ptr() == Arc::as_ptr(&self.store()))
    }

    pub fn attached(&self) -> Vec<(Owner, Attached)> {
        self.attachments
            .lock()
            .iter()
            .map(|(&owner, client)| (owner, client.clone()))
            .collect()
    }
}
