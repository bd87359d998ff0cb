//! Handles that a child of `fork` inherits.

use super::{fixtures::*, wire::audit};

#[test]
fn a_child_attaches_by_itself() {
    let site = Site::new();
    let mut process = site.process();
    process.order("put key parent");
    assert_eq!(process.ask("fork"), "child");
    assert_eq!(process.ask("get key"), "parent");
    process.order("ephemeral own value");
    process.order("put key child");
    let child = process.ask("pid").parse().unwrap();
    assert_has(site.line_about(child).unwrap(), "pins=1,");
    assert_has(site.line_about(process.pid()).unwrap(), "pins=0,");

    assert_eq!(process.ask("exit"), "parent");
    site.await_clients(1);
    assert_eq!(process.ask("get key"), "child");
    assert_eq!(process.ask("get own"), "nothing");
    audit(&site);
}

#[test]
fn a_child_reads_inherited_views_and_drops_them_without_harm() {
    let site = Site::new();
    let (store, mut process) = (site.attach(), site.process());
    store.put("lasting", "before").unwrap();
    process.order("view lasting");
    process.order("ephemeral ephemeral held");
    process.order("create buffer 3");
    assert_eq!(process.ask("fork"), "child");
    process.order("put lasting after");
    assert_eq!(process.ask("look lasting"), "before");
    assert_eq!(process.ask("look ephemeral"), "held");
    assert_has(process.ask("seal buffer"), "not to a child of fork");
    process.order("drop-all");
    assert_eq!(process.ask("exit"), "parent");

    site.await_clients(2);
    assert_has(site.line_about(process.pid()).unwrap(), "pins=3,");
    for _ in 0..1000 {
        store.put("lasting", "reused").unwrap();
    }
    assert_eq!(process.ask("look lasting"), "before");
    assert_eq!(read(&store, "ephemeral"), "held");
    process.order("seal buffer");
    assert_eq!(read(&store, "buffer"), "xxx");
    audit(&site);
}

#[test]
fn a_parents_death_is_noticed_though_its_child_has_the_socket() {
    let site = Site::new();
    let mut process = site.process();
    process.order("ephemeral key held");
    process.order("lock");
    assert_eq!(process.ask("fork"), "child");
    process.kill();
    site.await_clients(0);
    assert_eq!(process.ask("get key"), "nothing");
    process.order("put key orphan");
    assert_eq!(text(&mut site.remote(), "GET key"), "orphan");
}
