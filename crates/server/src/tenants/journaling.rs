//! A tenant as the journal sees it, and a saved one as the server does.

use std::sync::{
    Arc, Weak,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use hither_journal::{Catalog, Ledger, Profile, Subject};
use parking_lot::Mutex;

use super::{Login, OPERATOR, Password, Quotas, Role, Tenant, Tenants};
use crate::executor::Signal;

/// In the order of their numbers in the files, from 1.
const SAVED_ROLES: [Role; 3] = [Role::Full, Role::ReadOnly, Role::CallOnly];

/// What a tenant keeps for the journal.
#[derive(Default)]
pub(crate) struct Journaling {
    pub(super) ledger: std::sync::OnceLock<Arc<Ledger>>,
    pub(super) is_dropped: AtomicBool,
    /// Whether it is among the [`Casualties`], or being rebuilt.
    pub is_casualty: AtomicBool,
}

/// The tenants whose arenas have been found corrupt.
#[derive(Default)]
pub(crate) struct Casualties {
    pub tenants: Mutex<Vec<Weak<Tenant>>>,
    pub added: Signal<()>,
}

pub(super) struct Enrolment {
    tenant: Weak<Tenant>,
    defaults: Quotas,
    casualties: Arc<Casualties>,
}

impl Subject for Enrolment {
    fn catalog(&self) -> Option<Catalog> {
        let tenant = self.tenant.upgrade()?;
        // Dropping takes a tenant apart, so what was read counts only if that has not begun since.
        Some(tenant.catalog(self.defaults)).filter(|_| !tenant.is_dropped())
    }

    fn found_corrupt(&self) {
        let is_new = |tenant: Arc<Tenant>| !tenant.journaling.is_casualty.swap(true, SeqCst);
        if self.tenant.upgrade().is_some_and(is_new) {
            self.casualties.tenants.lock().push(self.tenant.clone());
            self.casualties.added.send(());
        }
    }
}

impl Tenant {
    #[inline]
    pub fn ledger(&self) -> Option<&Arc<Ledger>> {
        self.journaling.ledger.get()
    }

    pub fn is_dropped(&self) -> bool {
        self.journaling.is_dropped.load(SeqCst)
    }

    /// Tells the journal that its quotas or logins have changed, or that it is gone.
    pub(super) fn note_change(&self) {
        self.ledger().inspect(|ledger| ledger.catalog_changed());
    }

    pub(super) fn enrol(&self, ledger: Arc<Ledger>) {
        self.libraries.report_to(&ledger);
        let _ = self.journaling.ledger.set(ledger);
    }

    /// The operator's limits follow the server's settings, unless they have been set apart from those.
    fn catalog(&self, operators: Quotas) -> Catalog {
        let (quotas, is_operator) = (self.quotas(), self.name == OPERATOR);
        let follows = |is_same| is_operator && is_same;
        let logins = self.members.lock().logins.clone();
        let saved = logins.into_iter().filter_map(|(name, login)| {
            Some(hither_journal::Login {
                name,
                role: SAVED_ROLES.iter().position(|&it| it == login.role)? as u8 + 1,
                password: login.password?.saved(),
            })
        });
        let profile = Profile {
            name: self.name.clone(),
            memory_bytes: match follows(quotas.memory_bytes == operators.memory_bytes) {
                true => 0,
                false => quotas.memory_bytes as u64,
            },
            connections: match follows(quotas.connections == operators.connections) {
                true => 0,
                false => quotas.connections,
            },
            weight: quotas.weight,
            cpu_limit_ms: quotas.cpu_limit_ms,
            attach: quotas.attach,
            eviction: quotas.eviction,
            logins: saved.collect(),
        };
        let libraries = self.libraries.sources();
        Catalog { profile, libraries }
    }

    /// Makes its logins those of `profile`. The operator's own comes from the settings alone.
    pub fn set_saved_logins(&self, profile: &Profile) {
        for (name, _) in self.logins() {
            if !profile.logins.iter().any(|login| login.name == name) {
                self.set_login(&name, None);
            }
        }
        for login in &profile.logins {
            if !login.name.is_empty() || self.name != OPERATOR {
                let role = SAVED_ROLES[usize::from(login.role) - 1];
                let password = Some(Password::from_saved(login.password));
                self.set_login(&login.name, Some(Login { role, password }));
            }
        }
    }
}

impl Tenants {
    pub(super) fn enrolment(&self, tenant: &Arc<Tenant>) -> Enrolment {
        Enrolment {
            tenant: Arc::downgrade(tenant),
            defaults: self.operator_quotas,
            casualties: self.casualties.clone(),
        }
    }

    pub fn catalog(&self, tenant: &Tenant) -> Catalog {
        tenant.catalog(self.operator_quotas)
    }

    /// The quotas of `profile`, for a tenant called `name`.
    pub fn saved_quotas(&self, name: &str, profile: &Profile) -> Quotas {
        let defaults = match name == OPERATOR {
            true => self.operator_quotas,
            false => Quotas::default(),
        };
        let or = |saved, default| if saved == 0 { default } else { saved };
        Quotas {
            memory_bytes: match profile.memory_bytes {
                0 if name != OPERATOR => self.pool.limit_bytes(),
                0 => defaults.memory_bytes,
                bytes => bytes.min(isize::MAX as u64 / 4) as usize,
            },
            weight: or(profile.weight, defaults.weight).min(hither_limits::connections::WEIGHT),
            cpu_limit_ms: or(profile.cpu_limit_ms, defaults.cpu_limit_ms),
            connections: or(profile.connections, defaults.connections),
            // The operator's keys under another name must not reserve the whole server.
            attach: profile.attach && (profile.memory_bytes != 0 || name == OPERATOR),
            eviction: profile.eviction,
        }
    }
}
