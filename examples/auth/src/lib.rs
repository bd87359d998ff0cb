//! Passwords that are checked with bcrypt, next to their hashes. `docs/auth.md` describes the
//! functions, and what a client learns when a call is handed back to it.
//!
//! No function returns a hash, changes an account without its password, or writes a key outside
//! `auth:`. So a `call-only` login can be trusted with all of them.

mod hash;

use hither::{Decode, Inputs, Key, Parameter, Result, db};

use hash::{COSTS, Hash, Password};

const ACCOUNT_PREFIX: &str = "auth:";
/// The key of the cost for new hashes. Callers cannot choose it, and it is no account's key.
const COST_KEY: &str = "auth-cost";
const DEFAULT_COST: u32 = 10;

/// Creates an account and returns 1, or returns 0 if it exists.
#[hither::function]
fn auth_register(Account(account): Account, password: Password) -> Result<i64> {
    password.check_is_new()?;
    if db::get(&account).is_some() {
        return Ok(0);
    }
    set_password(&account, &password).map(|()| 1)
}

/// Returns 1 if the account exists and this is its password, and otherwise 0.
#[hither::function(read_only)]
fn auth_verify(Account(account): Account, password: Password) -> Result<i64> {
    Ok(verify(&account, &password)?.into())
}

/// Replaces the password and returns 1, or returns 0 if the old one is wrong.
#[hither::function]
fn auth_change(Account(account): Account, old: Password, new: Password) -> Result<i64> {
    new.check_is_new()?;
    if !verify(&account, &old)? {
        return Ok(0);
    }
    set_password(&account, &new).map(|()| 1)
}

/// Deletes the account and returns 1, or returns 0 if the password is wrong.
#[hither::function]
fn auth_remove(Account(account): Account, password: Password) -> Result<i64> {
    Ok((verify(&account, &password)? && db::delete(&account)).into())
}

/// The key of an account.
struct Account(Key);

impl Parameter for Account {
    const IS_KEY: bool = true;

    fn take(inputs: &mut Inputs) -> Result<Self> {
        match Key::take(inputs)? {
            key if key.starts_with(ACCOUNT_PREFIX.as_bytes()) => Ok(Self(key)),
            _ => Err(format!("an account's key must start with `{ACCOUNT_PREFIX}`").into()),
        }
    }
}

fn verify(account: &Key, password: &Password) -> Result<bool> {
    match db::get_as::<Hash>(account)? {
        Some(hash) => Ok(hash.matches(password)),
        None => {
            // The same work, so that the time does not tell which accounts exist.
            std::hint::black_box(Hash::of(password, cost()?, [0; 16]));
            Ok(false)
        }
    }
}

fn set_password(account: &Key, password: &Password) -> Result<()> {
    // A salt must be unique, which the host's randomness gives. It need not be secret.
    let salt = u128::from(db::random()) << 64 | u128::from(db::random());
    let hash = Hash::of(password, cost()?, salt.to_le_bytes());
    // An account that was given a lifetime keeps it.
    let deadline_ms = db::get(account).and_then(|old| old.deadline_ms());
    db::put_until(account, hash.to_string(), deadline_ms);
    Ok(())
}

fn cost() -> Result<u32> {
    match db::get_as::<Vec<u8>>(COST_KEY)?.map(|text| u32::decode(&text)) {
        None => Ok(DEFAULT_COST),
        Some(Ok(cost)) if COSTS.contains(&cost) => Ok(cost),
        Some(_) => Err(format!("the key `{COST_KEY}` must hold a number from 4 to 31").into()),
    }
}
