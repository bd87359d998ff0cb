//! Attached clients: giving them their tenant's memory, doing their upkeep, and cleaning up after them.
//!
//! Each has a task of its own, which outlives the connection that asked for it. It ends only when
//! the client can no longer touch the arena, or the tenant has left that arena for good.

#[allow(unsafe_code)]
mod peer;
mod report;
mod watcher;

use std::{
    io::{self, IoSlice},
    mem::MaybeUninit,
    os::fd::{AsFd, BorrowedFd},
    sync::Arc,
};

use hither_commands::{Error, Keyword};
use hither_resp::{Args, parse_integer};
use hither_store::{LAYOUT_VERSION, Owner, Protection};
use rustix::{
    net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags},
    process::{PidfdFlags, pidfd_open},
};

pub(crate) use self::report::info_lines;
use self::watcher::Watcher;
use crate::{
    capacity::Ticket,
    net::{Socket, Transport},
    shared::Shared,
    tenants::{Attached, Card, OPERATOR, Tenant},
};

/// `ATTACH`. On success the socket has been answered and taken over, and the connection must end
/// without touching it again.
pub(crate) fn grant(
    shared: &Shared,
    tenant: &Arc<Tenant>,
    card: &Card,
    socket: &socket2::Socket,
    args: Args<'_>,
) -> Result<(), Error> {
    let protection = check(tenant, card, args)?;
    let failed = |error: io::Error| Error::new(format!("ERR cannot attach: {error}"));
    let (store, pid) = (tenant.store(), peer::process(socket));
    let losses = store.losses();
    if store.is_corrupt() {
        store.call_journal(hither_store::Call::Changed);
        return Err(hither_store::Error::Corrupt.into());
    }
    let (Some(file), Some(lifeline)) = (store.file(), &shared.lifeline) else {
        return Err(forbidden(tenant));
    };
    let (socket, tickets) = (
        socket.try_clone().map_err(failed)?,
        tickets(shared, tenant)?,
    );
    // Without a pidfd, as for a client in another namespace, the socket's closing still tells.
    let pidfd = pid.and_then(|pid| pidfd_open(pid, PidfdFlags::empty()).ok());
    let pid = pid.map_or(0, |pid| pid.as_raw_nonzero().get());
    let user = card.details.lock().user.clone();
    let client = Attached {
        pid,
        protection,
        user,
        task: None,
    };
    let place = tenant.attach(client, &store)?;
    store.limit_clients(0);
    send_files(&socket, place.owner, [file, lifeline.as_fd()]).map_err(failed)?;
    shared.executor.spawn(tenant.share.clone(), |task| {
        place.set_task(&task);
        let socket = Socket::new(socket, task.clone());
        Watcher {
            socket,
            pidfd,
            task,
            store: store.clone(),
            losses,
            relief: None,
            place,
            pid,
            _tickets: tickets,
        }
        .run()
    });
    Ok(())
}

fn check(tenant: &Tenant, card: &Card, args: Args<'_>) -> Result<Protection, Error> {
    if card.ends.transport != Transport::Unix {
        return Err(Error::new(
            "ERR ATTACH works only on the server's Unix socket",
        ));
    }
    if !tenant.quotas().attach {
        return Err(forbidden(tenant));
    }
    if parse_integer(args.at(1)) != Some(LAYOUT_VERSION.into()) {
        let after = format!(
            " of the memory layout, and this server version {LAYOUT_VERSION}; use the client library of its release"
        );
        return Err(Error::quoting(
            "ERR the client has version ",
            args.at(1),
            &after,
        ));
    }
    let named =
        |protection: &Protection| protection.name().as_bytes() == Keyword::new(args.at(2)).name();
    [Protection::Key, Protection::Hidden]
        .into_iter()
        .find(named)
        .ok_or_else(Error::syntax)
}

fn forbidden(tenant: &Tenant) -> Error {
    let name = &tenant.name;
    Error::new(format!(
        "NOPERM tenant '{name}' may not attach; the operator allows it with TENANT SET {name} ATTACH yes"
    ))
}

/// One for the socket and one for the pidfd.
fn tickets(shared: &Shared, tenant: &Tenant) -> Result<[Ticket; 2], Error> {
    let claim = || {
        shared
            .capacity
            .claim(tenant.name == OPERATOR)
            .map_err(Error::new)
    };
    Ok([claim()?, claim()?])
}

fn send_files(
    socket: &socket2::Socket,
    owner: Owner,
    files: [BorrowedFd<'_>; 2],
) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&files));
    let reply = format!(":{}\r\n", owner.0);
    rustix::net::sendmsg(
        socket,
        &[IoSlice::new(reply.as_bytes())],
        &mut control,
        SendFlags::NOSIGNAL,
    )?;
    Ok(())
}
