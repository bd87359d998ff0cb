//! Cases for collections that random sequences seldom or never reach.

use super::{
    generator::seeded,
    pair::{PROTOCOLS, Servers},
    wire::{Request, words},
};

#[test]
fn scores_have_the_same_digits() {
    let servers = Servers::start();
    let (mut pair, mut rng) = (servers.connect(PROTOCOLS[0]), seeded(60));
    let mut scores: Vec<String> = (-324..=309).map(|power| format!("1e{power}")).collect();
    scores.extend(
        (-1074..1024)
            .map(|power| format!("{:e}", 2f64.powi(power / 2) * 2f64.powi(power - power / 2))),
    );
    for _ in 0..10_000 {
        scores.push(format!("{:e}", f64::from_bits(rng.u64(..))));
        scores.push(format!(
            "{}e{}",
            rng.i64(..) >> rng.u32(..64),
            rng.i32(-25..25)
        ));
    }
    let requests = scores
        .iter()
        .flat_map(|score| [format!("ZADD z {score} m"), "ZSCORE z m".to_owned()]);
    pair.pipeline(&requests.map(|line| words(&line)).collect::<Vec<_>>());
}

#[test]
fn a_request_with_several_faults_reports_the_same_one() {
    let servers = Servers::start();
    for protocol in PROTOCOLS {
        servers.connect(protocol).script(
            "FLUSHALL; SET s x; ZADD z 1 a 2 b; RPUSH l a b; SADD t a b; HSET h a 1 b x i inf
             ZADD z NX XX 1 a; ZADD z GT LT 1 a; ZADD z NX 1; ZADD z INCR 1 a 2 b; ZADD z NX XX; ZADD s x a
             ZADD z 5 c x d; ZCARD z; ZADD z INCR inf i; ZADD z INCR -inf i; ZINCRBY z NX a; ZADD no XX INCR 1 a
             ZPOPMIN z 1 2; ZPOPMIN s 0; LPOP l 1 2; RPOP l 1 2; LPOP no 0; LPOP s 0; SPOP t 1 2; SPOP no; SPOP s
             SRANDMEMBER t x 2; SRANDMEMBER no -9223372036854775807; HRANDFIELD h x x; HRANDFIELD h 1 WITHSCORES
             HRANDFIELD no -4611686018427387904 WITHVALUES; ZRANK z a WITHSCORE x; ZREVRANK z a WITHSCORE x
             LINDEX no x; LINDEX s x; LSET no x a; LSET l x a; LINSERT no x a b; LMOVE no s LEFT LEFT
             LMOVE l s LEFT LEFT; LLEN l; LMPOP 1 l LEFT COUNT 1 COUNT 1; LMPOP 1 l LEFT COUNT 0 x; LMPOP 1 l LEFT COUNT
             SINTER no s; SMOVE no s a; SMOVE t s q; SMOVE t t a; ZUNION 1 s x; ZUNION 2 z t WEIGHTS x
             HINCRBY s a x; HINCRBYFLOAT s a inf; HINCRBYFLOAT h i 1; HSET s a 1 b; HMSET h a 1 b
             HSCAN no 0 x; HSCAN s x; HSCAN h 5 COUNT 1; SORT h; SORT s x; SORT l LIMIT x; SORT_RO l STORE d
             ZRANGEBYLEX z - + LIMIT -1 1; ZRANGEBYSCORE z 0 9 LIMIT -1 1
             OBJECT ENCODING no; OBJECT NOSUCH; MEMORY USAGE no; MEMORY USAGE s SAMPLES -1; MEMORY USAGE s x",
        );
    }
}

#[test]
fn sort_follows_its_patterns() {
    let servers = Servers::start();
    servers.connect(PROTOCOLS[1]).script(
        r#"RPUSH l 3 1 2 4 1; MSET w1 pear w2 apple w3 ""; HSET h1 f 9; HSET h2 f 8; SET h3 7; SET w1-> arrow
           SORT l BY w* ALPHA; SORT l BY w* ALPHA DESC; SORT l BY w*; SORT l BY h*->f GET # GET h*->f GET h*
           SORT l BY nothing; SORT l BY nothing DESC LIMIT 1 2; SORT l BY nothing BY h*->f; SORT l BY #
           SORT l GET w*-> GET w* STORE l; LRANGE l 0 -1; SORT no STORE l; EXISTS l"#,
    );
}

#[test]
fn large_values_keep_their_bytes_wherever_they_go() {
    let servers = Servers::start();
    let (mut pair, mut rng) = (servers.connect(PROTOCOLS[1]), seeded(61));
    let start: String = (0..300_000).map(|_| rng.alphanumeric()).collect();
    let script = "RPUSH l $b $a $b small; HSET h f $a g $b; LPOS l $a; LPOS l $c; LINSERT l AFTER $a $c; SORT l ALPHA
        SORT l ALPHA DESC STORE sorted; LMOVE l l LEFT RIGHT; LMOVE l other LEFT LEFT; COPY l copy; LREM l 0 $b
        LSET l 0 $a; RENAME h moved; HSTRLEN moved f; HSET moved f short; HGETALL moved; DEL l
        LRANGE copy 0 -1; LRANGE sorted 0 -1; LPOP other 2; SET s $c; SORT copy BY nothing GET s* GET #";
    let requests = script
        .split([';', '\n'])
        .map(|line| words(&line.replace('$', &start)));
    pair.pipeline(&requests.collect::<Vec<Request>>());
}
