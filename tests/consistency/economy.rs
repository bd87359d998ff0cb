//! YCSB+T's closed economy: money only moves, so the total never changes. An empty account has no
//! key, so accounts are deleted and made again all the time.

use hither_client::{Convert, Result};

use super::cast::{Actor, Cast, HEAVY_ROUNDS, pause, repeat_until, strip_reads};
use crate::{
    local::fixtures::Site,
    support::{Client, Pipeline},
};

const ACCOUNTS: [&str; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];
pub const TOTAL: u64 = 400;
const STEPS: usize = 50;
const LEAST_ROUNDS: usize = 4;

pub fn open(site: &Site) -> Client {
    let mut client = site.remote();
    client.command(("SET", ACCOUNTS[0], TOTAL)).unwrap();
    client
}

fn total(client: &mut Client) -> u64 {
    let balances: Vec<Option<u64>> = client.query(("MGET", ACCOUNTS)).unwrap();
    balances.into_iter().flatten().sum()
}

/// The two balances after a payment of as much of `amount` as there is.
fn settle([from, to]: [Option<u64>; 2], amount: u64) -> [u64; 2] {
    let (from, to) = (from.unwrap_or(0), to.unwrap_or(0));
    [from - amount.min(from), to + amount.min(from)]
}

pub fn pay(actor: &mut Actor) -> Result<()> {
    let mut accounts = ACCOUNTS;
    fastrand::shuffle(&mut accounts);
    let (pair, amount) = ([accounts[0], accounts[1]], fastrand::u64(1..100));
    match actor {
        Actor::Caller(caller) => {
            let rounds = fastrand::u64(..HEAVY_ROUNDS * 2);
            caller.call("pay", &pair, &[amount, rounds].map(|it| it.to_string()))?;
        }
        Actor::Plain(client) => {
            pause();
            let mut watch = client.watch(pair)?;
            let after = settle(watch.query::<(_, _)>(("MGET", pair))?.into(), amount);
            let mut writes = Pipeline::new();
            for (account, balance) in pair.into_iter().zip(after) {
                match balance {
                    0 => writes.add(("DEL", account)),
                    _ => writes.add(("SET", account, balance)),
                };
            }
            watch.commit(&writes)?;
        }
        Actor::Attached(store) => {
            pause();
            let number = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap().parse().unwrap();
            let paid: hither_local::Result<()> = store.transaction(|transaction| {
                let before = [transaction.get(pair[0])?, transaction.get(pair[1])?];
                let after = settle(before.map(|it| it.map(number)), amount);
                for (account, balance) in pair.into_iter().zip(after) {
                    match balance {
                        0 => _ = transaction.delete(account)?,
                        _ => transaction.put(account, balance.to_string())?,
                    }
                }
                Ok(())
            });
            paid.unwrap();
        }
    }
    Ok(())
}

/// `audit` traps on a wrong total, as it often does on a client, whose reads come from different
/// moments. No caller may ever hear of such a trap.
pub fn audit(actor: &mut Actor) -> Result<u64> {
    match actor {
        Actor::Caller(caller) => {
            let args = [TOTAL, HEAVY_ROUNDS / 4].map(|it| it.to_string());
            caller.call("audit", &ACCOUNTS, &args)?.convert()
        }
        Actor::Plain(client) => Ok(total(client)),
        Actor::Attached(store) => {
            let balances = store.command([&["MGET"][..], &ACCOUNTS].concat()).unwrap();
            Ok(balances
                .convert::<Vec<Option<u64>>>()?
                .into_iter()
                .flatten()
                .sum())
        }
    }
}

#[test]
fn the_total_holds_with_every_placement_plain_commands_and_attached_writers() {
    let cast = Cast::new(|_| {});
    let mut auditor = open(&cast.site);
    repeat_until("calls ran everywhere", |round| {
        let cuts = round % 2 == 1;
        cast.play(|number, actor| {
            for step in 0..STEPS {
                if cuts && number == 0 && step % 10 == 5 {
                    cast.proxy.cut();
                }
                let outcome = match fastrand::u8(..5) {
                    0 => audit(actor).map(|total| assert_eq!(total, TOTAL)),
                    _ => pay(actor),
                };
                if let Err(error) = outcome {
                    assert!(cuts && error.outcome_is_unknown(), "{error}");
                }
            }
        });
        assert_eq!(total(&mut auditor), TOTAL);
        round >= LEAST_ROUNDS && cast.has_travelled()
    });
}

#[test]
fn the_total_does_not_hold_if_commits_are_not_validated() {
    let cast = Cast::new(strip_reads);
    let mut auditor = open(&cast.site);
    repeat_until("money was made or lost", |_| {
        cast.play(|_, actor| (0..STEPS).for_each(|_| pay(actor).unwrap()));
        total(&mut auditor) != TOTAL
    });
}
