//! Checking a user's password, for every port.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use hither_limits::connections::{NAME_BYTES, PASSWORD_BYTES};

use super::{Login, Password, Tenant, Tenants};

/// A login whose password was right.
pub(crate) struct Proof {
    pub tenant: Arc<Tenant>,
    /// The part of the user's name after the slash.
    pub name: String,
    pub login: Login,
}

impl Tenants {
    /// It takes as long for a user who does not exist, so that names cannot be probed.
    pub fn check_password(&self, user: &[u8], password: &[u8]) -> Option<Proof> {
        if user.len() > 2 * NAME_BYTES + 1 || password.len() > PASSWORD_BYTES {
            return None;
        }
        let user = str::from_utf8(user).ok()?;
        let (tenant, name) = user
            .split_once('/')
            .filter(|it| !it.1.is_empty())
            .unwrap_or((user, ""));
        let found = self.get(tenant).and_then(|tenant| {
            Some(Proof {
                login: tenant.login(name)?,
                name: name.to_owned(),
                tenant,
            })
        });
        let expected = found
            .as_ref()
            .map_or(Some(Password::default()), |proof| proof.login.password);
        let matches = expected.is_none_or(|expected| expected.matches(password));
        found.filter(|_| matches)
    }

    pub fn note_wrong_password(&self, peer: &str) {
        // Not the user's name, which may be a password that was typed in the wrong place.
        tracing::warn!(peer, "refused a login");
        self.wrong_passwords.fetch_add(1, Relaxed);
    }

    /// How many logins have had a wrong user or password.
    pub fn wrong_passwords(&self) -> u64 {
        self.wrong_passwords.load(Relaxed)
    }
}
