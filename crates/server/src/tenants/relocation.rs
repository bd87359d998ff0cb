//! How large a tenant's arena is, and moving the tenant to another: to grow, to let clients attach,
//! to shut them out, or to start again empty.

use std::sync::{
    Arc,
    atomic::Ordering::{AcqRel, Release},
};

use hither_limits::{GIB, MIB};
use hither_store::{Destination, Store};

use super::{OPERATOR, Quotas, Tenant, Tenants, registry::drop_last};
use crate::executor::Background;

/// The header and the tables of an arena, most of which is never touched.
const OVERHEAD_BYTES: usize = MIB;

/// Whether the size of the file is all that keeps the tenant to its quota.
pub(crate) fn is_confined(name: &str, quotas: Quotas) -> bool {
    quotas.attach && name != OPERATOR
}

impl Tenants {
    /// Twice the quota, so that free runs which are too short do not keep a tenant from its quota.
    fn needed_bytes(&self, quotas: Quotas) -> usize {
        2 * quotas.memory_bytes.min(self.pool.limit_bytes())
    }

    /// Address space costs nothing, so a small tenant gets enough to grow without moving.
    pub fn capacity_bytes(&self, name: &str, quotas: Quotas) -> usize {
        match is_confined(name, quotas) {
            true => quotas.memory_bytes + OVERHEAD_BYTES,
            false => self
                .needed_bytes(quotas)
                .max(GIB.min(2 * self.pool.limit_bytes())),
        }
    }

    /// Moves the tenant if its arena, which suited the quotas `before`, does not suit its new ones.
    pub(super) async fn fit_arena(
        &self,
        tenant: &Arc<Tenant>,
        before: Quotas,
    ) -> Result<(), String> {
        let quotas = tenant.quotas();
        let mut destination = self.destination(tenant);
        let resized = match is_confined(&tenant.name, quotas) {
            true => quotas.memory_bytes != before.memory_bytes,
            false => {
                // A quota that is raised once is often raised again.
                let ample_bytes = destination.capacity_bytes.next_power_of_two();
                destination.capacity_bytes = ample_bytes.min(2 * self.pool.limit_bytes());
                tenant.store().capacity_bytes() < self.needed_bytes(quotas)
            }
        };
        if !resized && quotas.attach == before.attach {
            return Ok(());
        }
        self.relocate(
            tenant,
            Destination {
                forced: before.attach && !quotas.attach,
                ..destination
            },
        )
        .await
    }

    /// Takes the tenant's memory from the clients that have attached as `login`, if any have. Its
    /// other clients attach again by themselves.
    pub async fn shut_out(&self, tenant: &Arc<Tenant>, login: &str) -> Result<(), String> {
        if tenant.has_granted(login) {
            let destination = Destination {
                forced: true,
                ..self.destination(tenant)
            };
            self.relocate(tenant, destination).await?;
        }
        tenant.members.lock().granted.remove(login);
        Ok(())
    }

    /// Gives the tenant a new, empty arena, whatever state the old one is in.
    pub async fn reset(&self, tenant: &Arc<Tenant>) -> Result<(), String> {
        self.relocate(
            tenant,
            Destination {
                empty: true,
                ..self.destination(tenant)
            },
        )
        .await
    }

    pub fn destination(&self, tenant: &Tenant) -> Destination {
        let quotas = tenant.quotas();
        Destination {
            capacity_bytes: self.capacity_bytes(&tenant.name, quotas),
            shareable: quotas.attach,
            ..Destination::default()
        }
    }

    async fn relocate(&self, tenant: &Arc<Tenant>, destination: Destination) -> Result<(), String> {
        self.replace_store(tenant, move |old| old.relocate(destination))
            .await
    }

    /// Has `work`, which may block, move the tenant from its store to the one that it returns.
    pub async fn replace_store(
        &self,
        tenant: &Arc<Tenant>,
        work: impl FnOnce(Arc<Store>) -> std::io::Result<Arc<Store>> + Send + 'static,
    ) -> Result<(), String> {
        let mover = Background::start("mover")
            .map_err(|error| format!("ERR cannot start a thread: {error}"))?;
        if tenant.moving.swap(true, AcqRel) {
            return Err(format!(
                "ERR tenant '{}' is still moving to another arena; try again",
                tenant.name
            ));
        }
        let (tenant, executor) = (tenant.clone(), self.executor.clone());
        self.detach(async move {
            let old = tenant.store();
            let source = old.clone();
            let moved = mover.run(move || work(source)).await;
            let moved = moved.map(|new| *tenant.store.lock() = new);
            // A change of policy during the copy went to the old arena.
            tenant.store().set_eviction(tenant.quotas.lock().eviction);
            tenant.moving.store(false, Release);
            moved.map_err(|error| {
                let cause = error
                    .get_ref()
                    .and_then(|cause| cause.downcast_ref::<hither_store::Error>());
                let code = if cause.is_some() { "ERR" } else { "OOM" };
                format!("{code} cannot move the tenant's data to another arena: {error}")
            })?;
            // Idle connections let go of the old arena once they are woken, and waiters arm the new.
            tenant.for_each_task(|task| task.nudge()).await;

            executor.spawn(tenant.share.clone(), |_| async move {
                drop_last(old, &mover).await
            });
            Ok(())
        })
        .await
    }
}
