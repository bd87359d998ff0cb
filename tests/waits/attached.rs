//! Messages and blocking pops to and from attached clients.

use super::fixtures::*;

fn local(store: &Store, line: &str) -> String {
    flattened(&store.command(words(line)).unwrap())
}

#[test]
fn an_attached_client_publishes_through_the_server() {
    let site = Site::new();
    let (store, mut listener) = (
        site.attach(),
        subscribed(raw_login(&site.server, SHOP), "SUBSCRIBE news"),
    );
    assert_eq!(local(&store, "PUBLISH news alone"), "Integer(1)");
    assert_eq!(number(&mut site.remote(), "CLIENT KILL TYPE normal"), 1);
    let failed = store.transaction(|it| {
        it.command(["PUBLISH", "news", "failed"])
            .and(it.command(["nosuch"]))
    });
    assert_has(failure(failed), "unknown command");
    let mut attempts = 0;
    let reply = store.transaction(|transaction| {
        transaction.get("key")?;
        transaction.put("key", "own")?;
        attempts += 1;
        if attempts == 1 {
            site.remote().set("key", "conflicting").unwrap();
        }
        transaction.command(["PUBLISH", "news", &format!("attempt{attempts}")])
    });
    assert_eq!(flattened(&reply.unwrap()), "QUEUED");
    assert_eq!(
        [next(&mut listener), next(&mut listener)],
        ["[message news alone]", "[message news attempt2]"]
    );
    assert_silent(&mut listener);
}
