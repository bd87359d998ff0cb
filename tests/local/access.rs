//! Who may attach, and what they get.

use std::{fs, io::Write, os::unix::fs::FileExt};

use hither_store::LAYOUT_VERSION;

use super::{
    fixtures::*,
    wire::{Grant, Wire},
};

#[test]
fn the_operator_of_a_server_without_a_password_attaches_without_a_login() {
    let site = Site::without_tenants(Launch::hither(BINARY));
    let store = hither_local::attach(site.socket()).unwrap();
    store.put("key", "value").unwrap();
    assert_eq!(text(&mut site.server.client(), "GET key"), "value");
}

#[test]
fn a_password_is_needed_where_there_is_one() {
    let site = Site::new();
    assert_has(failure(hither_local::attach(site.socket())), "NOAUTH");
    let wrong = site.options(SHOP).login(SHOP, "guess");
    assert_has(failure(wrong.attach()), "WRONGPASS");
    let operator = site.options(SHOP).login("default", Server::PASSWORD);
    assert!(!format!("{operator:?}").contains(Server::PASSWORD));
    operator.attach().unwrap();
}

#[test]
fn a_missing_server_is_named() {
    let directory = tempfile::tempdir().unwrap();
    let socket = directory.path().join("nothing");
    let error = hither_local::attach(&socket).unwrap_err();
    assert!(matches!(error, Error::Unreachable { .. }));
    assert_has(error.to_string(), socket.to_str().unwrap());
}

#[test]
fn a_tenant_attaches_only_once_the_operator_allows_it() {
    let site = Site::new();
    let mut remote = tenant(&site.server, "bank", "");
    remote.set("key", "kept").unwrap();
    assert_eq!(info(&mut remote, "attach_allowed"), 0);
    let refusal = failure(site.options("bank").attach());
    assert_has(refusal, "TENANT SET bank ATTACH yes");
    assert_starts(refused(&mut remote, "TENANT SET bank ATTACH yes"), "NOPERM");

    site.manage("TENANT SET bank ATTACH yes");
    assert_eq!(info(&mut remote, "attach_allowed"), 1);
    assert_eq!(read(&site.options("bank").attach().unwrap(), "key"), "kept");
}

#[test]
fn only_full_logins_attach() {
    let site = Site::new();
    for role in ["full", "read-only", "call-only"] {
        site.manage(&format!(
            "TENANT LOGIN-SET shop {role} ROLE {role} PASSWORD {SECRET}"
        ));
    }
    site.options("shop/full").attach().unwrap();
    for user in ["shop/read-only", "shop/call-only"] {
        assert_has(failure(site.options(user).attach()), "NOPERM");
    }
}

#[test]
fn attach_is_refused_over_tcp() {
    let attach = format!("ATTACH {LAYOUT_VERSION} hidden");
    assert_has(refused(&mut Site::new().remote(), &attach), "Unix socket");
}

#[test]
fn a_refusal_names_its_cause_and_brings_no_file() {
    let site = Site::new();
    let mut wire = Wire::log_in(&site, SHOP);
    let mut refusal = |line: &str| {
        let (reply, files) = wire.call(line);
        assert!(files.is_empty());
        reply
    };
    let mismatch = refusal("ATTACH 200 hidden");
    assert_has(&mismatch, "200");
    assert_has(&mismatch, &format!("server version {LAYOUT_VERSION}"));
    let unknown = refusal(&format!("ATTACH {LAYOUT_VERSION} armour"));
    assert_eq!(unknown, "-ERR syntax error");
    assert_eq!(refusal("MULTI"), "+OK");
    let queued = refusal(&format!("ATTACH {LAYOUT_VERSION} hidden"));
    assert_has(queued, "not allowed inside a transaction");
}

#[test]
fn a_client_receives_its_own_tenants_memory_and_nothing_else() {
    let site = Site::with("MEMORY 4mb");
    let mut bank = tenant(&site.server, "bank", "ATTACH yes MEMORY 4mb");
    bank.set("key", "the bank's").unwrap();
    site.server.client().set("key", "the operator's").unwrap();
    site.remote().set("key", "the shop's").unwrap();

    let grant = Grant::new(&site, SHOP);
    let mut bytes = vec![0; grant.arena.metadata().unwrap().len() as usize];
    grant.arena.read_exact_at(&mut bytes, 0).unwrap();
    let holds = |text: &str| bytes.windows(text.len()).any(|it| it == text.as_bytes());
    assert!(holds("the shop's"));
    for secret in ["the bank's", "the operator's", SECRET, Server::PASSWORD] {
        assert!(!holds(secret), "{secret}");
    }
    assert_eq!(info(&mut bank, "attached_clients"), 0);
}

#[test]
fn a_client_can_neither_resize_its_arena_nor_write_the_lifeline() {
    let site = Site::with("MEMORY 4mb");
    let grant = Grant::new(&site, SHOP);
    let length = grant.arena.metadata().unwrap().len();
    assert!(length <= 6 * MIB as u64);
    for length in [0, 2 * length] {
        grant.arena.set_len(length).unwrap_err();
    }
    grant.lifeline.write_all_at(&[0xff; 4], 0).unwrap_err();
    grant.lifeline.set_len(0).unwrap_err();
    site.attach().put("key", "value").unwrap();
}

#[test]
fn nonsense_on_an_attached_socket_harms_nobody() {
    let site = Site::new();
    site.remote().set("key", "kept").unwrap();
    let mut grant = Grant::new(&site, SHOP);
    let mut random = fastrand::Rng::with_seed(1);
    let nonsense = Vec::from_iter((0..4001).map(|_| random.u8(..4)));
    grant.wire.0.write_all(&nonsense).unwrap();
    drop(grant);
    site.await_clients(0);
    assert_eq!(read(&site.attach(), "key"), "kept");
}

#[test]
fn attachments_are_bounded_by_the_tenants_connections() {
    let site = Site::with("CONNECTIONS 5");
    let mut stores = Vec::new();
    // A connection that has just ended may count for a moment longer.
    eventually("five attach", || {
        stores.extend(site.options(SHOP).attach());
        stores.len() == 5
    });
    assert_has(
        failure(site.options(SHOP).attach()),
        "max number of clients",
    );
    stores.pop();
    eventually("a place is free", || site.options(SHOP).attach().is_ok());
}

#[test]
fn nothing_is_kept_in_dev_shm() {
    let site = Site::new();
    let mut process = site.process();
    process.order("create key 1000000");
    for pid in [site.server.pid(), process.pid()] {
        let maps = fs::read_to_string(format!("/proc/{pid}/maps")).unwrap();
        assert_has(&maps, "/memfd:hither");
        assert!(!maps.contains("/dev/shm"));
        let files = fs::read_dir(format!("/proc/{pid}/fd")).unwrap();
        let mut paths = files.filter_map(|file| fs::read_link(file.ok()?.path()).ok());
        assert!(!paths.any(|path| path.starts_with("/dev/shm")));
    }
}
