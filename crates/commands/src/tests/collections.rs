//! Commands on large collections yield, stay within the quota, and fail without a trace.

use hither_limits::{KEY_BYTES, KIB, MIB};
use hither_resp::Value;

use super::{Session, words};
use crate::{Wait, lookup};

fn numbers(count: usize, pattern: &str) -> String {
    (0..count)
        .map(|number| pattern.replace('#', &number.to_string()))
        .collect()
}

fn fill(session: &mut Session, count: usize) {
    let (singles, pairs) = (numbers(count, " #"), numbers(count, " # #"));
    for line in [
        format!("SADD s{singles}"),
        format!("RPUSH l{singles}"),
        format!("HSET h{pairs}"),
        format!("ZADD z{pairs}"),
    ] {
        session.execute(&line).unwrap();
        assert!(session.yields >= 3, "{line:.10} did not yield");
    }
}

#[test]
fn long_commands_yield() {
    let mut session = Session::new(512 * MIB);
    fill(&mut session, 50_000);
    let (many, huge) = (numbers(50_000, " #"), "x".repeat(32 * MIB));
    session.run(&format!("RPUSH huge {huge} {huge}")).unwrap();
    let short = "HGETALL h; HKEYS h; HRANDFIELD h 40000; HRANDFIELD h -40000; HSCAN h 0 COUNT 1000000 MATCH none; \
        SMEMBERS s; SINTER s s; SINTERCARD 2 s s; SDIFF s s; SUNION s s; SUNIONSTORE d s; SPOP d 30000; SPOP d 30000; \
        ZRANGE z 0 -1; ZUNION 2 z s; ZINTER 2 z s; ZDIFFSTORE d 1 z; ZRANGESTORE d z 0 -1; ZPOPMIN d 40000; \
        LRANGE l 0 -1; LPOS l none; LINSERT l BEFORE none x; LREM l 0 none; SORT l LIMIT 0 1; SORT huge ALPHA; \
        SORT s BY w* GET # STORE d; LMPOP 1 d LEFT COUNT 40000";
    let long = [
        format!("HMGET h{many}"),
        format!("SUNION{many}"),
        format!("BLPOP{many}"),
        format!("LPOS huge {huge} RANK 2"),
        format!("ZADD z{} 1 a", " CH".repeat(500_000)),
        format!("ZINTER 50000{many} WEIGHTS{many}"),
        format!("SORT absent{}", " GET #".repeat(500_000)),
        format!("COMMAND GETKEYS SORT l{}", " ALPHA".repeat(500_000)),
        format!("SREM s{many}"),
    ];
    for line in short.split("; ").chain(long.iter().map(String::as_str)) {
        session.execute(line).unwrap();
        assert!(
            session.yields >= 3,
            "{line:.30} yielded {} times",
            session.yields
        );
    }
}

#[test]
fn work_beyond_the_quota_fails_and_changes_nothing() {
    let mut session = Session::new(64 * MIB);
    fill(&mut session, 100_000);
    session
        .run(&format!("HSET wide f {}", "v".repeat(4 * KIB)))
        .unwrap();
    let (account, used_bytes) = (
        session.transaction.store().account().clone(),
        session.used_bytes(),
    );
    account.set_quota(used_bytes + 512 * KIB, false).unwrap();
    let short = "HGETALL h; SMEMBERS s; LRANGE l 0 -1; ZRANGE z 0 -1; SRANDMEMBER s -1000000; SPOP s 99999; \
        SRANDMEMBER s -9223372036854775807; SUNION s; ZINTER 1 z; SORT l LIMIT 0 1; ZUNIONSTORE l 1 z; \
        ZRANGESTORE s z 0 -1; LPOP l 99999; SSCAN s 0 COUNT 1000000; COPY z h REPLACE";
    let long = [
        format!("HMGET wide{}", " f".repeat(1000)),
        format!("SADD s{}", numbers(100_000, " new#")),
    ];
    for line in short.split("; ").chain(long.iter().map(String::as_str)) {
        let error = session.execute(line).expect_err(line);
        assert!(error.text().starts_with(b"OOM"), "{line:.30}: {error}");
        assert!(session.out.held_bytes() < MIB, "{line:.30}");
        assert!(session.used_bytes() <= used_bytes + 64 * KIB, "{line:.30}");
    }
    // An intersection needs no memory for its members.
    for line in [
        "HLEN h",
        "SCARD s",
        "LLEN l",
        "SINTERCARD 2 s s",
        "ZINTERCARD 2 z s",
    ] {
        assert_eq!(session.run(line), Ok(Value::Integer(100_000)));
    }
}

#[test]
fn a_member_that_is_too_long_cannot_be_written_and_is_never_found() {
    let mut session = Session::new(16 * MIB);
    let longest = "m".repeat(KEY_BYTES);
    for line in [
        "HSET h a 1 $ 1",
        "HSETNX h $ 1",
        "HINCRBY h $ 1",
        "SADD s a $",
        "ZADD z 1 a 2 $",
    ] {
        let error = session
            .run(&line.replace('$', &format!("{longest}m")))
            .unwrap_err();
        assert!(error.to_string().contains("65535 bytes"), "{error}");
    }
    assert_eq!(session.run("DBSIZE"), Ok(Value::Integer(0)));
    session.run(&format!("SADD s {longest}")).unwrap();
    for (line, expected) in [
        ("SISMEMBER s $m", 0),
        ("SREM s $m", 0),
        ("SMOVE s t $m", 0),
        ("SREM s $", 1),
    ] {
        assert_eq!(
            session.run(&line.replace('$', &longest)),
            Ok(Value::Integer(expected))
        );
    }
}

#[test]
fn a_blocking_command_says_what_it_waits_for() {
    for (line, expected) in [
        ("BLPOP a b 0", "List a b None"),
        ("BRPOPLPUSH a b 1.5", "List a Some(1.5s)"),
        ("BLMOVE a b LEFT LEFT 0.0001", "List a Some(1ms)"),
        ("BZMPOP 2 2 a b MIN COUNT 3", "SortedSet a b Some(2s)"),
        ("BZPOPMIN a -1", ""),
        ("BLMPOP 0 3 a LEFT", ""),
        ("LPOP a", ""),
    ] {
        let request = words(line);
        let shown = Wait::of(lookup(request.args()).unwrap(), request.args()).map(|wait| {
            let keys: Vec<_> = wait.keys.iter().map(String::from_utf8_lossy).collect();
            format!("{:?} {} {:?}", wait.kind, keys.join(" "), wait.timeout)
        });
        assert_eq!(shown.unwrap_or_default(), expected);
    }
}
