//! Keys that last as long as somebody holds them.

use std::thread;

use super::{fixtures::*, wire::audit};

#[test]
fn the_key_goes_when_its_last_holder_lets_go() {
    let site = Site::new();
    let (store, mut other, mut remote) = (site.attach(), site.process(), site.remote());
    let first = store.put_ephemeral("key", "value").unwrap();
    let second = store.view("key").unwrap();
    other.order("view key");
    drop((first, second));
    assert_eq!(text(&mut remote, "GET key"), "value");
    other.order("release key");
    assert_eq!(remote.get("key").unwrap(), None);
    audit(&site);
}

#[test]
fn the_key_goes_when_its_last_holder_dies() {
    let site = Site::new();
    let (mut creator, mut holder, mut remote) = (site.process(), site.process(), site.remote());
    creator.order("ephemeral key value");
    holder.order("view key");
    creator.kill();
    site.await_clients(1);
    assert_eq!(text(&mut remote, "GET key"), "value");
    holder.kill();
    site.await_clients(0);
    assert_eq!(remote.get("key").unwrap(), None);
    audit(&site);
}

#[test]
fn a_later_value_of_the_key_stays() {
    let site = Site::new();
    let store = site.options(SHOP).keyspace(5).attach().unwrap();
    let first = store.put_ephemeral("key", "first").unwrap();
    let second = store.put_ephemeral("key", "second").unwrap();
    drop(first);
    assert_eq!(read(&store, "key"), "second");
    drop(second);
    assert!(!store.contains("key").unwrap());
    let third = store.put_ephemeral("key", "third").unwrap();
    store.put("key", "lasting").unwrap();
    drop(third);
    assert_eq!(read(&store, "key"), "lasting");
}

#[test]
fn holders_that_come_and_go_together_never_lose_the_key_or_leave_it() {
    let site = Site::new();
    let stores = [site.attach(), site.attach()];
    for _ in 0..200 {
        let first = stores[0].put_ephemeral("key", "value").unwrap();
        thread::scope(|scope| {
            for store in &stores {
                scope.spawn(move || {
                    for _view in (0..20).map_while(|_| store.view("key").unwrap()) {
                        assert!(store.contains("key").unwrap());
                    }
                });
            }
            drop(first);
        });
        assert!(!stores[1].contains("key").unwrap());
    }
    audit(&site);
}
