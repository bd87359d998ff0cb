//! Functions on collections.

use hither::{Encode, Key, Reply, Response, Rest, Result, db};

/// Runs commands, each of which is its number of words and then those. Returns all their replies, or
/// fails after the last if `fails` is set.
#[hither::function]
fn script(fails: bool, words: Rest<Vec<u8>>) -> Result<Vec<Response>> {
    let (mut words, mut replies) = (words.0.as_slice(), Vec::new());
    while let Some((count, rest)) = words.split_first() {
        let command;
        (command, words) = rest.split_at(str::from_utf8(count)?.parse()?);
        let command: Vec<_> = command.iter().map(|word| word as &dyn Encode).collect();
        let reply = db::command(&command);
        replies.push(reply.unwrap_or_else(|error| Response::Error(error.message().to_owned())));
    }
    if fails {
        Err("UNDONE as asked".into())
    } else {
        Ok(replies)
    }
}

/// The `Debug` text of each expression.
macro_rules! shown {
    ($($result:expr,)*) => { vec![$(format!("{:?}", $result?)),*] };
}

#[hither::function]
fn helpers(hash: Key, list: Key, set: Key, sorted: Key) -> Result<impl Reply> {
    Ok(vec![
        shown![
            db::hset(&hash, "a", 1),
            db::hset(&hash, "a", 2),
            db::hincrby(&hash, "b", -5),
            db::hget::<i64>(&hash, "a"),
            db::hget::<i64>(&hash, "z"),
            db::hgetall::<String, i64>(&hash),
            db::hdel(&hash, "a"),
            db::hexists(&hash, "a"),
            db::hlen(&hash),
        ],
        shown![
            db::rpush(&list, 2),
            db::rpush(&list, 3),
            db::lpush(&list, 1),
            db::rpush(&list, 4),
            db::ltrim(&list, 0, -2),
            db::lrange::<u8>(&list, 0, -1),
            db::lindex::<u8>(&list, -2),
            db::lpop::<u8>(&list),
            db::rpop::<u8>(&list),
            db::llen(&list),
        ],
        shown![
            db::sadd(&set, 1),
            db::sadd(&set, 2),
            db::srem(&set, 1),
            db::sismember(&set, 2),
            db::smembers::<u8>(&set),
            db::scard(&set),
        ],
        shown![
            db::zadd(&sorted, 1.5, 1),
            db::zadd(&sorted, f64::INFINITY, 3),
            db::zincrby(&sorted, 2.0, 2),
            db::zscore(&sorted, 1),
            db::zrank(&sorted, 3),
            db::zrange::<u8>(&sorted, 0, 1),
            db::zrevrange::<u8>(&sorted, 0, 0),
            db::zrangebyscore::<u8>(&sorted, 1.5..2.0, None),
            db::zrevrangebyscore::<u8>(&sorted, ..=2.0, Some(1)),
            db::zpopmin::<u8>(&sorted),
            db::zpopmax::<u8>(&sorted),
            db::zcard(&sorted),
            db::zrem(&sorted, 1),
            db::zremrangebyscore(&sorted, ..),
            db::zpopmin::<u8>(&sorted),
        ],
    ])
}
