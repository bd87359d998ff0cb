//! The typed helpers for collections. `conformance/places.rs` runs every command on an attached client.

use super::fixtures::*;

fn bytes(text: &str) -> Vec<u8> {
    text.into()
}

#[test]
fn a_store_has_typed_helpers() -> hither_local::Result<()> {
    let site = Site::new();
    let store = site.attach();
    assert!(store.hset("h", "a", "1")? && !store.hset("h", "a", "2")?);
    assert_eq!(store.hincrby("h", "b", -5)?, -5);
    assert_eq!(
        (store.hget("h", "a")?, store.hget("h", "z")?),
        (Some(bytes("2")), None)
    );
    assert!(store.hdel("h", "a")? && !store.hexists("h", "a")?);
    assert_eq!(
        (store.hgetall("h")?, store.hlen("h")?),
        (vec![(bytes("b"), bytes("-5"))], 1)
    );

    assert_eq!(
        [
            store.rpush("l", "b")?,
            store.rpush("l", "c")?,
            store.lpush("l", "a")?
        ],
        [1, 2, 3]
    );
    store.ltrim("l", 0, -2)?;
    assert_eq!(
        (store.lrange("l", 0, -1)?, store.llen("l")?),
        (vec![bytes("a"), bytes("b")], 2)
    );
    assert_eq!(store.lindex("l", -1)?, Some(bytes("b")));
    assert_eq!(
        [store.rpop("l")?, store.lpop("l")?, store.lpop("l")?],
        [Some(bytes("b")), Some(bytes("a")), None]
    );

    assert!(store.sadd("s", "a")? && store.sadd("s", "b")? && store.srem("s", "a")?);
    assert!(store.sismember("s", "b")?);
    assert_eq!(
        (store.smembers("s")?, store.scard("s")?),
        (vec![bytes("b")], 1)
    );
    assert_has(failure(store.lpush("s", "a")), "WRONGTYPE");
    assert_has(failure(store.get("s")), "WRONGTYPE");
    Ok(())
}

#[test]
fn a_transaction_has_them_too() {
    let site = Site::new();
    let scored = |member, score| (bytes(member), score);
    let (a, b, c) = (
        scored("a", 1.5),
        scored("b", 2.0),
        scored("c", f64::INFINITY),
    );
    let outcome = site.attach().transaction(|it| {
        assert!(it.zadd("z", a.1, "a")? && it.zadd("z", c.1, "c")?);
        assert_eq!(it.zincrby("z", 2.0, "b")?, 2.0);
        assert_eq!(
            (it.zscore("z", "a")?, it.zrank("z", "c")?),
            (Some(1.5), Some(2))
        );
        assert_eq!(it.zrange("z", 0, 1)?, [a.clone(), b.clone()]);
        assert_eq!(it.zrevrange("z", 0, 1)?, [c.clone(), b.clone()]);
        assert_eq!(
            it.zrangebyscore("z", 1.5..c.1, None)?,
            [a.clone(), b.clone()]
        );
        assert_eq!(
            it.zrevrangebyscore("z", .., Some(2))?,
            [c.clone(), b.clone()]
        );
        assert_eq!(it.zpopmin("z")?, Some(a.clone()));
        assert_eq!(
            (it.zremrangebyscore("z", ..=2.0)?, it.zrem("z", "b")?),
            (1, false)
        );
        assert_eq!(it.zpopmax("absent")?, None);
        it.zcard("z")
    });
    assert_eq!(outcome.unwrap(), 1);
    assert_eq!(run(&mut site.remote(), "ZSCORE z c"), Value::Double(c.1));
}
