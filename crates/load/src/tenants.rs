//! Tenants that exist for one measurement.

use hither_client::{Client, Options, ToWords};

use crate::{Error, Workload};

/// Tenants of a Hither server, under names that nothing else uses. Dropping this drops them.
pub struct Tenants {
    operator: Client,
    names: Vec<String>,
    logins: Vec<Options>,
}

impl Tenants {
    /// Creates `count` tenants, with these further words of `TENANT CREATE`.
    pub fn create(operator: &Options, count: u32, settings: impl ToWords) -> Result<Self, Error> {
        let mut tenants = Self {
            operator: operator.connect()?,
            names: Vec::new(),
            logins: Vec::new(),
        };
        let batch = fastrand::u32(..);
        for index in 0..count {
            let name = format!("bench-{batch:08x}-{index}");
            let reply = (tenants.operator).command(("TENANT", "CREATE", &name, &settings))?;
            let password = reply.as_str().unwrap_or_default();
            tenants
                .logins
                .push(operator.clone().user(&name).password(password));
            tenants.names.push(name);
        }
        Ok(tenants)
    }

    /// Their names.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// How to log in as each.
    pub fn logins(&self) -> &[Options] {
        &self.logins
    }

    /// Gives each its own copy of the workload's data and functions.
    pub fn prepare(&self, workload: &dyn Workload) -> Result<(), Error> {
        (self.logins.iter()).try_for_each(|login| workload.prepare(&mut login.connect()?))
    }
}

impl Drop for Tenants {
    fn drop(&mut self) {
        let drops = self.names.iter().map(|name| ("TENANT", "DROP", name));
        let _ = self.operator.pipeline(&drops.collect());
    }
}
