use hither_limits::MIB;

use crate::{Account, Charge, OutOfMemory, Pool, Urgency};

#[test]
fn data_leaves_headroom_for_working_memory() {
    let account = Account::standalone(64 * MIB);
    let (mut data, mut buffer) = (Charge::new(account.clone()), Charge::new(account.clone()));
    assert_eq!(
        data.resize_as(60 * MIB + 1, Urgency::Data),
        Err(OutOfMemory)
    );
    assert_eq!(data.resize_as(60 * MIB, Urgency::Data), Ok(()));
    assert_eq!(buffer.resize(4 * MIB + 1), Err(OutOfMemory));
    assert_eq!(buffer.resize(4 * MIB), Ok(()));
    drop(data);
    assert_eq!(account.used_bytes(), 4 * MIB);
}

#[test]
fn the_pool_holds_when_quotas_are_oversubscribed() {
    let pool = Pool::new(10 * MIB);
    let [mut first, mut second] =
        [(); 2].map(|()| Charge::new(Account::new(pool.clone(), 8 * MIB)));
    assert_eq!(first.resize(8 * MIB), Ok(()));
    assert_eq!(second.account().room_bytes(Urgency::Working), 2 * MIB);
    assert_eq!(second.resize(3 * MIB), Err(OutOfMemory));
    assert_eq!(second.resize(usize::MAX), Err(OutOfMemory));
    drop(first);
    assert_eq!(second.resize(3 * MIB), Ok(()));
}

#[test]
fn a_reserved_quota_is_kept_from_others_until_its_account_goes() {
    let pool = Pool::new(10 * MIB);
    let (reserving, other) = (
        Account::new(pool.clone(), 0),
        Account::new(pool.clone(), 10 * MIB),
    );
    assert_eq!(reserving.set_quota(10 * MIB, true), Err(OutOfMemory));
    assert_eq!(reserving.set_quota(6 * MIB, true), Ok(()));
    let mut taken = Charge::new(other);
    assert_eq!(taken.resize(4 * MIB), Ok(()));
    assert_eq!(Charge::new(reserving.clone()).resize(6 * MIB), Ok(()));
    drop(reserving);
    assert_eq!(pool.used_bytes(), 4 * MIB);
}
