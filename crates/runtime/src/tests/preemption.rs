//! Nothing that a guest does keeps it from yielding, or from being stopped.

use std::{
    pin::pin,
    task::{Context, Waker},
    time::Duration,
};

use hither_resp::{OwnedArgs, Writer};

use super::harness::{Guest, bulk, pattern, run};
use crate::{Budget, Failure};

const FOREVER: &str = "(loop (br 0))";

#[test]
fn an_endless_guest_is_stopped_at_its_time_limit() {
    for body in [
        FOREVER,
        "(loop (drop (call $get (i32.const 0) (i32.const 60000))) (br 0))",
        "(loop (call $release (call $handle (call $command (i32.const 16) (i32.const 1)))) (br 0))",
    ] {
        let mut guest = Guest::new(body);
        guest
            .pool
            .give_back(guest.instance().unwrap(), &guest.runtime);
        guest.limit = Duration::from_millis(20);
        assert_eq!(
            guest.text(),
            "ERR function exceeded its CPU time limit of 20 ms"
        );
    }
}

#[test]
fn start_functions_and_initialisers_are_metered_and_see_no_data() {
    for items in [
        "(func $start BODY) (start $start)",
        r#"(func (export "_initialize") BODY)"#,
    ] {
        let mut guest = Guest::with(&items.replace("BODY", FOREVER), "");
        guest.limit = Duration::from_millis(20);
        assert_eq!(guest.call(&[]), Err(Failure::TimeLimit { limit_ms: 20 }));

        let mut guest = Guest::with(&items.replace("BODY", "(drop (call $now))"), "");
        assert_eq!(
            guest.text(),
            "ERR function called the host while it was being initialised"
        );

        let items = items.replace("BODY", "(i32.store8 (i32.const 0) (i32.const 0x7a))");
        assert_eq!(
            Guest::with(&items, "(call $reply_bytes (i32.const 0) (i32.const 2))").text(),
            "$2 zb"
        );
    }
}

#[test]
fn the_budget_spans_attempts() {
    let mut guest = Guest::new(FOREVER);
    let (inputs, mut reply) = (OwnedArgs::default(), Writer::default());
    let mut budget = Budget::new(Duration::from_millis(20));
    loop {
        guest.map.checks_left = Some(10);
        let mut instance = guest.instance().unwrap();
        match run(instance.call(&mut guest.describe(&inputs, &mut reply), &mut budget)).0 {
            Err(Failure::Conflict) => assert!(!instance.is_sound()),
            other => break assert_eq!(other, Err(Failure::TimeLimit { limit_ms: 20 })),
        }
    }
    assert!(budget.spent_ns() > 20_000_000);
}

/// Each of these is milliseconds of work in a few instructions, or with no loop in it.
#[test]
fn long_work_yields_many_times() {
    let straight =
        "(i32.store (i32.const 16) (i32.div_u (i32.load (i32.const 16)) (i32.load (i32.const 0))))"
            .repeat(100);
    let items = format!(
        "(func $unwind (param i32)
           (if (local.get 0) (then (call $unwind (i32.sub (local.get 0) (i32.const 1)))))
           {straight})"
    );
    for body in [
        "(memory.fill (i32.const 0) (i32.const 1) (i32.const 60000000))",
        "(memory.copy (i32.const 0) (i32.const 30000000) (i32.const 30000000))",
        "(memory.copy (i32.const 30000000) (i32.const 0) (i32.const 30000000))",
        "(drop (call $get_into (i32.const 0) (i32.const 1) (i32.const 0) (i32.const 0) (i32.const 60000000)))",
        "(call $unwind (i32.const 3000))",
    ] {
        let grow = "(if (i32.eq (memory.size) (i32.const 16)) (then (drop (memory.grow (i32.const 1000))) (return_call $reply_null)))";
        let mut guest = Guest::with(&items, &format!("{grow} {body} (call $reply_null)"));
        guest.map.set(b"a", &vec![1; 30_000_000], None);
        for step in ["growing", body] {
            assert_eq!(guest.text(), "_");
            assert!(guest.yields >= 10, "{} yields in {step}", guest.yields);
        }
    }
}

#[test]
fn a_fill_or_a_copy_in_pieces_gives_the_same_bytes() {
    const LENGTH: usize = 200_000;
    let run = |instruction: &str, operands: [usize; 3]| {
        let [first, second, third] =
            operands.map(|it| format!("(i32.add (local.get $i) (i32.const {it}))"));
        let mut guest = Guest::new(&format!(
            "(drop (call $read (i32.const 0) (i32.const 0) (i32.const 0) (i32.const {LENGTH})))
             (memory.{instruction} {first} {second} {third})
             (call $reply_bytes (i32.const 0) (i32.const {LENGTH}))"
        ));
        guest.call(&[&pattern(LENGTH)])
    };
    for length in [
        0, 3, 4, 7, 8, 13, 16, 25, 32, 33, 16_384, 16_385, 32_768, 150_001,
    ] {
        for (destination, source) in [(3, 10), (10, 3), (40_000, 0), (0, 40_000)] {
            let mut expected = pattern(LENGTH);
            expected.copy_within(source..source + length, destination);
            assert!(run("copy", [destination, source, length]) == Ok(bulk(&expected)));
        }
        let mut expected = pattern(LENGTH);
        expected[5..5 + length].fill(9);
        assert!(run("fill", [5, 9, length]) == Ok(bulk(&expected)));
    }
    let most = u32::MAX as usize;
    for operands in [
        [most - 99, 0, 20_000],
        [0, most - 99, 20_000],
        [most - 3, 0, 20],
        [0, most - 3, 20],
        [(1 << 20) - 5, 0, 6],
        [1, 0, most],
        [1_040_000, 0, 20_000],
    ] {
        assert!(
            matches!(run("copy", operands), Err(Failure::Trap(_))),
            "{operands:?}"
        );
    }
    assert!(matches!(run("fill", [1, 0, most]), Err(Failure::Trap(_))));
}

#[test]
fn a_call_can_be_dropped_midway_or_move_between_threads() {
    for body in [
        FOREVER,
        "(loop (drop (call $command (i32.const 16) (i32.const 1))) (br 0))",
    ] {
        let mut guest = Guest::new(body);
        let mut instance = guest.instance().unwrap();
        let (inputs, mut reply) = (OwnedArgs::default(), Writer::default());
        let mut budget = Budget::new(Duration::MAX);
        {
            let mut description = guest.describe(&inputs, &mut reply);
            let mut call = pin!(instance.call(&mut description, &mut budget));
            for _ in 0..3 {
                let poll = || {
                    assert!(
                        call.as_mut()
                            .poll(&mut Context::from_waker(Waker::noop()))
                            .is_pending()
                    )
                };
                std::thread::scope(|scope| drop(scope.spawn(poll)));
            }
        }
        guest.pool.give_back(instance, &guest.runtime);
        assert_eq!(
            (guest.runtime.instances(), guest.account.used_bytes()),
            (0, 0)
        );
    }
}
