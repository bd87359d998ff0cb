//! Calls that follow one another without leaving the sandbox.

use std::time::Duration;

use hither_resp::{OwnedArgs, Writer};

use super::harness::{Guest, run};
use crate::{Budget, Failure};

/// Makes a call with each list of inputs, as few entries as the clock allows, and stops at a failure.
/// Returns the replies, the failure, and how many calls were reached through a sequel.
fn call_each(guest: &mut Guest, calls: &[&[&str]]) -> (String, Option<Failure>, usize) {
    let calls: Vec<OwnedArgs> = calls.iter().map(|it| it.iter().collect()).collect();
    let (mut instance, mut reply) = (guest.instance().unwrap(), Writer::default());
    let (mut rest, mut sequels, mut failure) = (calls.iter(), 0, None);
    while let Some(first) = rest.next().filter(|_| failure.is_none()) {
        let mut call = guest.describe(first, &mut reply);
        let mut left = rest.clone();
        let before = left.len();
        let budget = &mut Budget::new(Duration::from_millis(200));
        failure = run(instance.call_on(
            &mut call,
            Some(&mut |call| left.next().map(|it| call.inputs = it.args()).is_some()),
            budget,
        ))
        .0
        .err();
        sequels += before - left.len();
        rest = left;
    }
    let text = String::from_utf8(reply.to_vec()).unwrap();
    (text.replace("\r\n", " "), failure, sequels)
}

#[test]
fn each_call_gets_its_own_inputs_and_reply() {
    let mut guest = Guest::new(
        "(call $reply_array (i32.const 2))
         (call $reply_integer (i64.extend_i32_u (i32.add (i32.mul (local.get 0) (i32.const 10)) (local.get 1))))
         (call $reply_handle (i32.const 0) (i32.const 0) (i32.const 9))",
    );
    let calls = [&["a"][..], &["b", "x", "y"], &["c", "z"]].repeat(300);
    let (replies, failure, sequels) = call_each(&mut guest, &calls);
    assert_eq!(replies, "*2 :10 $1 a *2 :12 $1 b *2 :11 $1 c ".repeat(300));
    assert_eq!(failure, None);
    assert!(sequels > 0);
}

#[test]
fn a_call_that_fails_in_any_way_is_the_last() {
    for (misdeed, cause) in [
        ("(unreachable)", "trapped"),
        ("(loop (br 0))", "CPU time limit"),
        ("(call $fail (i32.const 0) (i32.const 1))", "ERR a"),
        ("(return)", "without a reply"),
        (
            "(call $reply_array (i32.const 2))",
            "before its reply was complete",
        ),
    ] {
        let body =
            format!("(if (local.get 1) (then {misdeed})) (call $reply_integer (i64.const 7))");
        let mut calls = [&["key"][..]].repeat(50);
        calls[40] = &["key", "misbehave"];
        let (replies, failure, sequels) = call_each(&mut Guest::new(&body), &calls);
        assert!(replies.starts_with(&":7 ".repeat(40)), "{replies}");
        assert!(
            replies.matches(":7").count() <= 41 && sequels <= 40,
            "{replies}"
        );
        let failure = failure.unwrap().to_string();
        assert!(failure.contains(cause), "{failure}");
    }
}

#[test]
fn a_handle_does_not_outlive_its_call() {
    let mut guest = Guest::new(
        "(if (local.get 1)
           (then (call $reply_handle (i32.const 2) (i32.const 0) (i32.const 9)))
           (else (drop (call $get (i32.const 0) (i32.const 1))) (drop (call $get (i32.const 0) (i32.const 1)))
                 (call $reply_null)))",
    );
    guest.map.set(b"a", b"secret", None);
    let mut calls = [&["key"][..]].repeat(50);
    calls.push(&["key", "reuse"]);
    let failure = call_each(&mut guest, &calls).1.unwrap().to_string();
    assert!(failure.contains("does not hold"), "{failure}");
}
