//! Instances are reused, and code is shared, within bounds.

use std::{sync::Arc, time::Duration};

use super::harness::{Guest, module};
use crate::{Compiler, Runtime};

/// Counts its calls. With a key it fails instead of replying, and with an argument too it traps.
fn counter() -> Vec<u8> {
    module(
        "(global $calls (mut i32) (i32.const 0))",
        "(global.set $calls (i32.add (global.get $calls) (i32.const 1)))
         (if (local.get $arguments) (then (unreachable)))
         (if (local.get $keys) (then (return_call $fail (i32.const 0) (i32.const 1))))
         (call $reply_i32 (global.get $calls))",
    )
}

#[test]
fn globals_survive_an_error_but_not_a_trap() {
    let mut guest = Guest::load(&Runtime::new(Compiler::InProcess).unwrap(), counter());
    assert_eq!(guest.text(), ":1");
    guest.call(&[b"key"]).unwrap_err();
    assert_eq!(guest.text(), ":3");
    guest.call(&[b"key", b"argument"]).unwrap_err();
    assert_eq!(guest.text(), ":1");
}

#[test]
fn identical_modules_share_code_but_not_instances() {
    let runtime = Runtime::new(Compiler::InProcess).unwrap();
    let [mut first, mut second] = [(); 2].map(|()| Guest::load(&runtime, counter()));
    assert!(Arc::ptr_eq(first.pool.code(), second.pool.code()));
    assert_eq!(
        [first.text(), first.text(), second.text()],
        [":1", ":2", ":1"]
    );
    let other = runtime
        .load(module("", ""), &mut Duration::default())
        .unwrap();
    assert_ne!(other.hash(), first.pool.code().hash());
}

#[test]
fn the_instances_in_use_outlast_the_others() {
    let runtime = Runtime::with_room(Compiler::InProcess, 4).unwrap();
    let mut guests: Vec<_> = (0..20).map(|_| Guest::load(&runtime, counter())).collect();
    let mut busy = Guest::load(&runtime, counter());
    for (round, guest) in guests.iter_mut().enumerate() {
        assert_eq!(guest.text(), ":1");
        assert_eq!(busy.text(), format!(":{}", round + 1));
        assert!(runtime.instances() <= 4);
    }
    assert_eq!(guests[0].account.used_bytes(), 0);
    assert_eq!(guests[0].text(), ":1");
    assert_eq!(guests[19].text(), ":2");
}

#[test]
fn there_is_no_room_while_every_instance_is_busy() {
    let runtime = Runtime::with_room(Compiler::InProcess, 2).unwrap();
    let guest = Guest::load(&runtime, counter());
    let [first, _second] = [(); 2].map(|()| guest.instance().unwrap());
    assert!(!runtime.make_room());
    guest.pool.give_back(first, &runtime);
    assert!(runtime.make_room());
    assert_eq!(runtime.instances(), 1);
}

#[test]
fn code_that_is_no_longer_mapped_is_mapped_again() {
    let mut guest = Guest::load(&Runtime::new(Compiler::InProcess).unwrap(), counter());
    *guest.pool.code().mapped.lock() = None;
    assert_eq!(guest.text(), ":1");
}
