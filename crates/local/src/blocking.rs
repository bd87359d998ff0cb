//! The blocking pops. They sleep on the arena's futex, so a write from any process wakes them.

use std::time::Instant;

use hither_commands::{DataCommand, Wait};
use hither_resp::{OwnedArgs, Value};

use crate::{
    Result, Store,
    lane::Lane,
    store::{LONGEST_SLEEP, READ, TIMED_WRITE},
    transaction::execute,
};

impl Store {
    /// Runs `command` until it has something to return, or returns nil at its timeout.
    pub(crate) fn pop(
        &self,
        command: DataCommand,
        words: &OwnedArgs,
        wait: Wait<'_>,
    ) -> Result<Value> {
        let deadline = wait
            .timeout
            .and_then(|timeout| Instant::now().checked_add(timeout));
        let mut reply = self
            .0
            .run(TIMED_WRITE, |lane| execute(lane, command, words))?;
        while reply == Value::Null {
            let left = deadline.map_or(LONGEST_SLEEP, |it| {
                it.saturating_duration_since(Instant::now())
            });
            let (attachment, armed) = self.0.run(READ, |Lane { attachment, .. }| {
                let classes = wait.keys.iter().map(|key| attachment.store.class_of(key));
                Ok((
                    attachment.clone(),
                    attachment
                        .store
                        .arm(classes.fold(0, |all, class| all | class)),
                ))
            })?;
            reply = self.0.run(TIMED_WRITE, |lane| {
                // A key that has come as another type ends no wait.
                let is_ready = |key| {
                    lane.transaction
                        .get(key)
                        .is_some_and(|it| it.kind() == wait.kind)
                };
                match wait.keys.iter().any(is_ready) {
                    true => execute(lane, command, words),
                    false => Ok(Value::Null),
                }
            })?;
            if reply != Value::Null || left.is_zero() {
                break;
            }
            crate::waiting::wait(|| {
                if let Some(_open) = attachment.store.open() {
                    attachment.store.sleep(armed, left.min(LONGEST_SLEEP));
                }
            });
        }
        Ok(reply)
    }
}
