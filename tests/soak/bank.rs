//! One tenant with two closed economies, which every kind of client works on at once.

use std::{
    sync::atomic::{AtomicU64, Ordering::SeqCst},
    thread,
};

use hither_client::Placement;

use super::{functions::revised, stage::*};
use crate::{
    consistency::{
        cast::{Actor, Caller},
        economy as payments,
    },
    local::{economy as writes, wire},
    placement::fixtures::placed,
};

pub fn open(site: &Site) {
    let options = format!("ATTACH yes MEMORY 256mb {PATIENT}");
    let mut client = tenant(&site.server, SHOP, &options);
    client.function_load(hither_libraries::BANK).unwrap();
    payments::open(site);
    writes::open_accounts(&site.attach());
}

fn pay_and_audit(role: &Role<'_>, mut actor: Actor) -> Legacy {
    while role.goes_on() {
        payments::pay(&mut actor).unwrap();
        if fastrand::u8(..4) == 0 {
            assert_eq!(payments::audit(&mut actor).unwrap(), payments::TOTAL);
        }
    }
    Box::new(|site| {
        let mut caller = Actor::Caller(Caller::Remote(site.remote()));
        assert_eq!(payments::audit(&mut caller).unwrap(), payments::TOTAL);
    })
}

pub fn call(role: &Role<'_>, placement: Placement) -> Legacy {
    let client = placed(role.site().server.options(), placement);
    let mut actor = Actor::Caller(Caller::Remote(client.clone()));
    // The run must not end before it has shown something about calls that are handed back.
    if placement == Placement::Client {
        eventually("a call finishes on the client", || {
            payments::pay(&mut actor).unwrap();
            client.placement_counts().on_client > 0
        });
    }
    pay_and_audit(role, actor)
}

pub fn call_attached(role: &Role<'_>) -> Legacy {
    pay_and_audit(role, Actor::Caller(Caller::Attached(role.site().attach())))
}

pub fn watch(role: &Role<'_>) -> Legacy {
    pay_and_audit(role, Actor::Plain(role.site().remote()))
}

pub fn transact_attached(role: &Role<'_>) -> Legacy {
    pay_and_audit(role, Actor::Attached(role.site().attach()))
}

pub fn redeploy(role: &Role<'_>) -> Legacy {
    let mut client = role.site().remote();
    while role.goes_on() {
        let library = revised(hither_libraries::BANK);
        client.function_replace(library).unwrap();
        rest(2000);
    }
    save(&mut client);
    let libraries = run(&mut client, "FUNCTION LIST WITHCODE");
    Box::new(move |site| assert!(run(&mut site.remote(), "FUNCTION LIST WITHCODE") == libraries))
}

fn start_writer(site: &Site) -> Process {
    let mut writer = site.process();
    writer.order(&format!("churn {}", fastrand::u64(..)));
    writer
}

/// Starts one attached process after another, and kills each in the middle of its writes.
pub fn kill_writers(role: &Role<'_>) -> Legacy {
    let (store, mut remote) = (role.site().attach(), role.site().remote());
    while role.goes_on() {
        let mut writer = start_writer(role.site());
        writes::check(|words| store.command(words).unwrap());
        rest(20);
        writer.kill();
        writes::check(|words| remote.command(words).unwrap());
        rest(50);
    }
    Box::new(|site| {
        let mut remote = site.remote();
        writes::check(|words| remote.command(words).unwrap());
        assert_eq!(remote.get("ephemeral").unwrap(), None);
        wire::audit(site);
    })
}

/// Kills the server while a process, a function, a counter and a snapshot are all writing.
pub fn crash(plan: &Plan, site: &Site) -> Legacy {
    let (mut writer, acknowledged) = (start_writer(site), AtomicU64::new(0));
    let count_and_pay = || -> hither_client::Result<()> {
        let mut client = site.remote();
        let mut payer = Actor::Caller(Caller::Remote(client.clone()));
        loop {
            let count = client.query(("INCR", "last count"))?;
            if plan.fsync() != "always" {
                client.command(("WAITAOF", 1, 0, 0))?;
            }
            acknowledged.store(count, SeqCst);
            payments::pay(&mut payer)?;
        }
    };
    thread::scope(|scope| {
        let counter = scope.spawn(count_and_pay);
        while acknowledged.load(SeqCst) < 10 && !counter.is_finished() {
            rest(5);
        }
        let snapshot = site.server.client().command(("BGSAVE", "SCHEDULE"));
        rest(100);
        // It would otherwise notice the server's death, and end by itself.
        writer.stop();
        kill_server(site);
        writer.kill();
        snapshot.unwrap();
        let error = counter.join().unwrap().unwrap_err();
        assert_eq!(error.code(), None, "{error}");
    });
    let least = acknowledged.into_inner();
    assert!(least >= 10, "the counter ended before the server did");
    Box::new(move |site| {
        let count: u64 = site.remote().query(("GET", "last count")).unwrap();
        assert!((least..=least + 1).contains(&count), "{count} of {least}");
    })
}
