//! Giving a tenant whose memory is corrupt a new arena, with all that the journal has of it.

use std::{
    collections::HashMap,
    io,
    sync::{Arc, atomic::Ordering::SeqCst},
    time::{Duration, Instant},
};

use hither_journal::Room;
use hither_store::{Call, Pool, Succession};

use super::loading::{ample_bytes, usual_bytes};
use crate::{
    executor::{sleep, within},
    shared::Shared,
    tenants::Tenant,
};

/// Rebuilding reads the whole log, so a tenant that is corrupted again and again waits this many
/// times as long as its last rebuilding took.
const RESTS: u32 = 4;
const AFTER_FAILURE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(20);

/// Rebuilds tenants one at a time, for as long as the server runs.
pub(crate) async fn tend_casualties(shared: Arc<Shared>) {
    let casualties = &shared.tenants.casualties;
    let mut resting = HashMap::<String, Instant>::new();
    loop {
        let waiting = std::mem::take(&mut *casualties.tenants.lock());
        resting.retain(|_, until| *until > Instant::now());
        for tenant in waiting
            .iter()
            .filter_map(|it| it.upgrade())
            .filter(|it| !it.is_dropped())
        {
            if resting.contains_key(&tenant.name) {
                casualties.tenants.lock().push(Arc::downgrade(&tenant));
                continue;
            }
            let started = Instant::now();
            let result = rebuild(&shared, &tenant).await;
            tenant.share.bill(started.elapsed());
            let rest = result.map_or_else(
                |error| {
                    tracing::error!(tenant = tenant.name, %error, "cannot rebuild a tenant");
                    AFTER_FAILURE
                },
                |()| Duration::ZERO,
            );
            resting.insert(
                tenant.name.clone(),
                Instant::now() + rest.max(started.elapsed() * RESTS),
            );
            // If it is still corrupt, or is again, the journal says so once more.
            tenant.journaling.is_casualty.store(false, SeqCst);
            tenant.store().call_journal(Call::Changed);
        }
        let is_idle = casualties.tenants.lock().is_empty();
        match is_idle {
            true => casualties.added.receive().await,
            false => drop(within(POLL, casualties.added.receive()).await),
        }
        sleep(Duration::from_millis(1)).await;
    }
}

async fn rebuild(shared: &Shared, tenant: &Arc<Tenant>) -> Result<(), String> {
    let tenants = &shared.tenants;
    let (Some(journal), Some(ledger)) = (tenants.journal.get().cloned(), tenant.ledger().cloned())
    else {
        return Ok(());
    };
    if !tenant.store().is_corrupt() {
        return Ok(());
    }
    let (destination, name) = (tenants.destination(tenant), tenant.name.clone());
    // The corrupt arena is still charged, and what it claims to use may be anything.
    let room = Room {
        pool: Pool::new(
            usual_bytes(tenant.quotas())
                .max(tenant.store().capacity_bytes())
                .min(ample_bytes(tenants)),
        ),
        capacity_bytes: destination.capacity_bytes,
    };
    let work = move |old: Arc<hither_store::Store>| {
        if !old.is_corrupt() {
            return Err(io::Error::other("it has been emptied meanwhile"));
        }
        let loaded = journal.reload(&ledger, &room).map_err(io::Error::other)?;
        let new = old.adopt(
            loaded.loading,
            destination.shareable,
            Succession::Rebuilt(loaded.version),
        )?;
        tracing::warn!(
            tenant = name,
            "the memory of a tenant was corrupt, and has been rebuilt from the journal"
        );
        Ok(new)
    };
    tenants.replace_store(tenant, work).await
}
