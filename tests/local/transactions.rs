//! Several keys as one.

use std::{
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind},
};

use hither_local::Result;

use super::{fixtures::*, wire::audit};

#[test]
fn a_transaction_sees_its_own_writes_and_nobody_else_does() {
    let site = Site::new();
    let (store, mut remote) = (site.attach(), site.remote());
    store.put("old", "1").unwrap();
    let result: Result<_> = store.transaction(|transaction| {
        transaction.put("small", "2")?;
        transaction.put("large", pattern(MIB))?;
        assert!(transaction.delete("old")?);
        assert_eq!(transaction.get("old")?, None);
        assert!(transaction.get("large")? == Some(pattern(MIB)));
        assert_eq!(number(&mut remote, "EXISTS small large"), 0);
        assert_eq!(read(&store, "old"), "1");
        transaction.command(["INCR", "small"])
    });
    assert_eq!(result.unwrap(), Value::Integer(3));
    assert_eq!(number(&mut remote, "EXISTS small large"), 2);
    assert_eq!(remote.get("old").unwrap(), None);
}

#[test]
fn a_conflict_runs_it_again() {
    let site = Site::new();
    let (store, mut remote, mut seen) = (site.attach(), site.remote(), Vec::new());
    let result: Result<_> = store.transaction(|transaction| {
        let value = transaction.get("source")?;
        seen.push(value.clone());
        if seen.len() < 3 {
            run(&mut remote, "INCR source");
        }
        transaction.put(format!("copy:{}", seen.len()), value.unwrap_or_default())
    });
    result.unwrap();
    assert_eq!(seen, [None, Some(b"1".to_vec()), Some(b"2".to_vec())]);
    assert_eq!(flattened(&run(&mut remote, "KEYS copy:*")), "[copy:3]");
}

#[test]
fn an_error_or_a_panic_leaves_no_writes_and_holds_nothing() {
    let site = Site::new();
    let store = site.attach();
    let refused: anyhow::Result<()> = store.transaction(|transaction| {
        transaction.put("key", pattern(MIB))?;
        anyhow::bail!("changed my mind")
    });
    assert_eq!(refused.unwrap_err().to_string(), "changed my mind");
    let panicked = catch_unwind(AssertUnwindSafe(|| {
        store.transaction(|transaction| -> Result<()> {
            transaction.put("key", pattern(MIB))?;
            panic!("on purpose")
        })
    }));
    assert!(panicked.is_err());

    assert_eq!(number(&mut site.remote(), "INCR key"), 1);
    let line = site.line_about(std::process::id()).unwrap();
    assert_has(
        line,
        "pins=0,pinned_bytes=0,commits_held_back=0,holds_lock=0",
    );
    store.put("other", "works").unwrap();
    assert_eq!(read(&store, "key"), "1");
    audit(&site);
}

#[test]
fn a_failed_command_takes_back_only_its_own_writes() {
    let site = Site::new();
    let store = site.attach();
    let result: Result<_> = store.transaction(|transaction| {
        transaction.put("key", "text")?;
        Ok(failure(transaction.command(["INCR", "key"])))
    });
    assert_has(result.unwrap(), "not an integer");
    assert_eq!(read(&store, "key"), "text");
}

#[test]
fn a_transaction_follows_its_tenant_to_a_new_arena() {
    let site = Site::new();
    let (store, mut attempts) = (site.attach(), 0);
    let result: Result<_> = store.transaction(|transaction| {
        attempts += 1;
        transaction.command(["INCR", "count"])?;
        if attempts == 1 {
            site.manage("TENANT SET shop MEMORY 128mb");
        }
        Ok(())
    });
    result.unwrap();
    assert_eq!(attempts, 2);
    assert_eq!(text(&mut site.remote(), "GET count"), "1");
}

#[test]
fn a_remote_watch_sees_an_absent_key_come_and_go() {
    let site = Site::new();
    let (store, mut remote) = (site.attach(), site.remote());
    let mut survives = |watched: usize, written: Range<usize>| {
        remote
            .command(("WATCH", Vec::from_iter(0..watched)))
            .unwrap();
        for key in written.map(|number| number.to_string()) {
            store.put(&key, "brief").unwrap();
            store.delete(&key).unwrap();
        }
        run(&mut remote, "MULTI");
        run(&mut remote, "EXEC") != Value::Null
    };
    assert!(!survives(1, 0..1));
    assert!(survives(3, 3..5000));
    // So many do not all get a place of their own in the arena.
    assert!(
        (0..5000)
            .step_by(500)
            .all(|key| !survives(5000, key..key + 1))
    );
    assert!(survives(3, 3..5000));
}

/// A writer tells only the watchers that it finds, and the one with the lock may have looked already.
#[test]
fn a_remote_watch_on_an_absent_key_waits_for_the_commit_in_progress() {
    let site = Site::new();
    let (mut writer, mut watcher) = (site.process(), raw_login(&site.server, SHOP));
    writer.order("put present value");
    writer.order("lock");
    assert_eq!(watcher.call(&["WATCH", "present"]), ok());
    watcher.send(&["WATCH", "absent"]);
    std::thread::sleep(std::time::Duration::from_millis(100));
    crate::functions::fixtures::assert_unanswered(&watcher);
    writer.kill();
    assert_eq!(watcher.receive(), ok());
    assert_eq!(watcher.call(&["MULTI"]), ok());
    assert_eq!(watcher.call(&["EXEC"]), Value::Array(Vec::new()));
}
