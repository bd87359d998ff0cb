//! Attached writers and the quota.

use super::{fixtures::*, wire::audit};

#[test]
fn a_full_store_refuses_writes_until_something_is_deleted() {
    for size in [100, 100_000] {
        let site = Site::with("MEMORY 8mb");
        let (store, value) = (site.attach(), pattern(size));
        let refusal = |key: usize| Some((key, store.put(key.to_string(), &value).err()?));
        let (count, error) = (0..).find_map(refusal).unwrap();
        assert!(matches!(error, Error::OutOfMemory(_)), "{error}");
        assert_has(error.to_string(), "of tenant 'shop', of which values take");
        assert!((4 * MIB..8 * MIB).contains(&(count * size)), "{count}");
        assert!(usage(&mut site.remote(), SHOP, "memory_bytes") <= 8 * MIB);
        assert_eq!(number(&mut site.remote(), "DBSIZE"), count);

        for key in 0..count / 2 {
            assert!(store.delete(key.to_string()).unwrap());
        }
        store.put("again", &value).unwrap();
        audit(&site);
    }
}

#[test]
fn every_way_of_writing_reports_a_value_that_cannot_fit() {
    let site = Site::with("MEMORY 4mb");
    let (store, value) = (site.attach(), vec![0; 5 * MIB]);
    let results = [
        store.put("key", &value),
        store.create("key", value.len()).map(drop),
        store.create("key", usize::MAX).map(drop),
        store.put_ephemeral("key", &value).map(drop),
        store.transaction(|it| it.put("key", &value)),
        store.command(["SETRANGE", "key", "5000000", "x"]).map(drop),
    ];
    for result in results {
        assert!(matches!(result, Err(Error::OutOfMemory(_))), "{result:?}");
    }
    store.put("key", "small").unwrap();
}

#[test]
fn the_error_names_the_process_whose_views_hold_the_space() {
    let site = Site::with("MEMORY 16mb");
    let (store, mut holder) = (site.attach(), site.process());
    store.put("key", pattern(10 * MIB)).unwrap();
    holder.order("view key");
    store.delete("key").unwrap();
    let error = failure(store.put("key", pattern(10 * MIB)));
    assert_has(error, &format!("process {} holds 1 view", holder.pid()));
    holder.order("release key");
    store.put("key", pattern(10 * MIB)).unwrap();
}

#[test]
fn the_error_names_the_process_whose_snapshot_holds_the_space() {
    let site = Site::with("MEMORY 8mb");
    let (store, mut reader) = (site.attach(), site.process());
    store.put("key", "").unwrap();
    reader.order("linger key");
    let error = (0..100).find_map(|_| store.put("key", pattern(MIB)).err());
    let named = format!("process {} has a snapshot", reader.pid());
    assert_has(error.unwrap().to_string(), &named);
    reader.kill();
    site.await_clients(1);
    store.put("key", pattern(MIB)).unwrap();
}

#[test]
fn attached_writers_evict() {
    let site = Site::with("MEMORY 8mb EVICTION allkeys-lru");
    let store = site.attach();
    for (size, count) in [(1000, 20_000), (100_000, 200)] {
        let value = pattern(size);
        for key in 0..count {
            store.put(format!("{size}:{key}"), &value).unwrap();
        }
        assert!(store.contains(format!("{size}:{}", count - 1)).unwrap());
    }
    let mut remote = site.remote();
    assert!(usage(&mut remote, SHOP, "evicted_keys") > 10_000);
    assert!((4 * MIB..=8 * MIB).contains(&site.data_bytes()));
    audit(&site);
}

#[test]
fn the_operators_clients_may_take_more_than_their_first_allowance() {
    let site = Site::without_tenants(Launch::hither(BINARY));
    let store = hither_local::attach(site.socket()).unwrap();
    let buffers = [(); 3].map(|()| store.create("key", 300 * MIB).unwrap());
    let mut remote = site.server.client();
    eventually("the server counts them", || {
        usage(&mut remote, "default", "memory_bytes") >= buffers.len() * 300 * MIB
    });
}
