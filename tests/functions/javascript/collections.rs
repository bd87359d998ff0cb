//! The methods of `db` for collections.

use super::*;

pub fn helpers_give_typed_replies(client: &mut Client) {
    for (calls, expected) in [
        (
            r#""hget" in db, db.hset("h", "a", 1), db.hset("h", { a: 2, c: "x" }), db.hset("h", new Map([[7, 8]])),
               db.hincrby("h", "b", -5), db.hget("h", "a"), db.hget("h", "z"), db.hdel("h", "c", 7),
               db.hgetall("h"), db.hexists("h", "c"), db.hlen("h"), typeof db.nothing, `${db}`"#,
            r#"[true,1,1,1,-5,"2",null,2,{"a":"2","b":"-5"},false,2,"undefined","[object Object]"]"#,
        ),
        (
            r#"db.rpush("l", 2, 3, 4), db.lpush("l", 1), db.ltrim("l", 0, -2), db.lrange("l", 0, -1),
               db.lindex("l", -2), db.lpop("l"), db.rpop("l"), db.llen("l")"#,
            r#"[3,4,null,["1","2","3"],"2","1","3",1]"#,
        ),
        (
            r#"db.sadd("s", 1, 2), db.srem("s", 1), db.sismember("s", 2), db.smembers("s"), db.scard("s")"#,
            r#"[2,1,true,["2"],1]"#,
        ),
        (
            r#"db.zadd("z", 1.5, "a", 3, "c"), db.zincrby("z", 2, "b"), db.zscore("z", "a"), db.zrank("z", "c"),
               db.zrange("z", 0, 1), db.zrevrange("z", 0, 0), db.zrangebyscore("z", 1.5, "(2"),
               db.zrevrangebyscore("z", 2, -Infinity, 1), db.zpopmin("z"), db.zpopmax("z"), db.zcard("z"),
               db.zrem("z", "a"), db.zremrangebyscore("z", 0, Infinity), db.zpopmin("z")"#,
            r#"[2,2,1.5,2,[["a",1.5],["b",2]],[["c",3]],[["a",1.5]],[["b",2]],["a",1.5],["c",3],1,0,1,null]"#,
        ),
    ] {
        let reply = run(client, &format!("return JSON.stringify([{calls}]);"));
        assert_eq!(reply.unwrap(), bulk(expected));
    }
    let error = refusal(run(client, r#"db.lpush("h", 1);"#));
    assert!(
        error.starts_with("WRONGTYPE") && error.contains("(line 3,"),
        "{error}"
    );
}
