//! For tests: a call after every change to an arena, each a point at which the process could die.

use std::cell::RefCell;

thread_local! {
    static HOOK: RefCell<Option<Box<dyn FnMut()>>> = const { RefCell::new(None) };
}

/// Runs `operation`, and calls `hook` after each change that it makes to any arena on this thread.
pub fn at_every_store<T>(hook: impl FnMut() + 'static, operation: impl FnOnce() -> T) -> T {
    HOOK.set(Some(Box::new(hook)));
    let result = operation();
    HOOK.set(None);
    result
}

/// The hook's own changes do not call it again.
pub(super) fn reach() {
    let _ = HOOK.try_with(|hook| {
        hook.try_borrow_mut()
            .map(|mut hook| hook.as_mut().map(|hook| hook()))
    });
}
