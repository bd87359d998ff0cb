//! The connections that sleep in `WAITKEY`, by the class of their key.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;

use crate::executor::Signal;

/// A class, and a connection's id.
type Name = (u32, u64);

#[derive(Default)]
pub(crate) struct Waiters(Mutex<BTreeMap<Name, Arc<Signal<()>>>>);

/// One connection's place among the waiters, until it is woken or this is dropped.
pub(crate) struct Waiting<'a> {
    waiters: &'a Waiters,
    name: Name,
    pub woken: Arc<Signal<()>>,
}

impl Waiters {
    pub fn join(&self, class: u32, connection_id: u64) -> Waiting<'_> {
        let (name, woken) = ((class, connection_id), Arc::new(Signal::default()));
        self.0.lock().insert(name, woken.clone());
        Waiting {
            waiters: self,
            name,
            woken,
        }
    }

    pub fn len(&self) -> usize {
        self.0.lock().len()
    }

    pub fn wake(&self, classes: u32) {
        for class in (0..u32::BITS)
            .map(|bit| 1 << bit)
            .filter(|class| classes & class != 0)
        {
            let due: Vec<_> = self
                .0
                .lock()
                .extract_if((class, 0)..=(class, u64::MAX), |_, _| true)
                .collect();
            due.into_iter().for_each(|(_, woken)| woken.send(()));
        }
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.waiters.0.lock().remove(&self.name);
    }
}
