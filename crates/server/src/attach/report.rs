//! Saying what attached clients hold, in `INFO` and when memory has run out.

use hither_store::{Holdings, Owner, Urgency};

use crate::{human_size, tenants::Tenant};

/// The most clients that an error names.
const NAMED_CLIENTS: usize = 3;

/// Each attached client's line of `INFO`.
pub(crate) fn info_lines(tenant: &Tenant) -> Vec<(String, String)> {
    let holdings = tenant.store().holdings();
    let line = |(owner, client): (Owner, crate::tenants::Attached)| {
        let Holdings {
            pins,
            pinned_bytes,
            commits_held_back,
            has_lock,
        } = holdings.get(&owner).copied().unwrap_or_default();
        let (pid, user, protection, has_lock) = (
            client.pid,
            client.user,
            client.protection.name(),
            u8::from(has_lock),
        );
        let fields = format!(
            "pid={pid},user={user},protection={protection},pins={pins},pinned_bytes={pinned_bytes},\
             commits_held_back={commits_held_back},holds_lock={has_lock}"
        );
        (format!("attached{}", owner.0), fields)
    };
    tenant.attached().into_iter().map(line).collect()
}

/// Why `wanted_bytes` do not fit, and who could change that.
pub(super) fn space(tenant: &Tenant, wanted_bytes: usize) -> String {
    let (store, account) = (tenant.store(), &tenant.account);
    let (data_bytes, holdings) = (store.usage().used_bytes, store.holdings());
    let [wanted, quota, data, other] = [
        wanted_bytes,
        account.quota_bytes(),
        data_bytes,
        account.used_bytes().saturating_sub(data_bytes),
    ]
    .map(human_size);
    let mut text = format!(
        "{wanted} more do not fit the quota of {quota} of tenant '{}', of which values take {data} and connections and functions {other}",
        tenant.name
    );
    text += match account.shortfall_bytes(wanted_bytes, Urgency::Data) {
        0 => "; what is free lies in smaller pieces",
        _ => "; some is kept free for reads and deletes",
    };
    let mut clients: Vec<_> = tenant
        .attached()
        .into_iter()
        .filter_map(|(owner, it)| Some((it.pid, *holdings.get(&owner)?)))
        .collect();
    clients
        .sort_by_key(|(_, it)| std::cmp::Reverse((it.commits_held_back, it.pinned_bytes, it.pins)));
    for (pid, holdings) in clients.into_iter().take(NAMED_CLIENTS) {
        if holdings.pins > 0 {
            let noun = match holdings.pins {
                1 => "view or buffer",
                _ => "views and buffers",
            };
            text += &format!(
                "; process {pid} holds {} {noun} with {}",
                holdings.pins,
                human_size(holdings.pinned_bytes)
            );
        }
        if holdings.commits_held_back > 0 {
            text += &format!(
                "; process {pid} has a snapshot that keeps what {} commits replaced",
                holdings.commits_held_back
            );
        }
    }
    let pool = account.pool();
    if pool.limit_bytes().saturating_sub(pool.used_bytes())
        < account.quota_bytes().saturating_sub(account.used_bytes()) / 2
    {
        text += "; other tenants are using the rest of the server's memory";
    }
    text
}
