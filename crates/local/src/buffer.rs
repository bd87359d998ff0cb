//! A value that is built in place.

use std::{
    fmt,
    ops::{Deref, DerefMut},
    sync::Arc,
    time::Duration,
};

use hither_store::{Canvas, KEY_BYTES, Pin};

use crate::{
    Error, Result, Store, View, attachment::Attachment, store::TIMED_WRITE,
    transaction::deadline_ms,
};

const INHERITED: &str = "a buffer belongs to the process that created it, not to a child of fork";

/// Writable memory in the store, aligned to a page, that nobody sees until it is sealed. It starts
/// with whatever the tenant last kept there. If it is dropped unsealed, or its process dies, it is freed.
///
/// # Panics
/// On access from a child of `fork`, which does not inherit the memory.
pub struct Buffer {
    // The mapping goes before the pin that keeps its pages from others.
    canvas: Canvas,
    pin: Pin,
    key: Vec<u8>,
    store: Store,
}

impl Buffer {
    pub(crate) fn new(store: Store, key: &[u8], size: usize) -> Result<Self> {
        if key.len() > KEY_BYTES {
            return Err(Error::from_store(hither_store::Error::KeyTooLong));
        }
        let pin = store.0.run(TIMED_WRITE, |lane| {
            Ok(lane.attachment.drive(lane.transaction.reserve(size))??)
        })?;
        Ok(Self {
            canvas: pin.canvas()?,
            pin,
            key: key.to_vec(),
            store,
        })
    }

    /// Makes it the value of its key, read-only from now on, and returns a view of it.
    pub fn seal(self) -> Result<View> {
        self.publish(None, false).map(|(pin, _)| View::lasting(pin))
    }

    /// The same, for a key that expires after `ttl`.
    pub fn seal_expiring(self, ttl: Duration) -> Result<View> {
        self.publish(Some(ttl), false)
            .map(|(pin, _)| View::lasting(pin))
    }

    /// The same, for a key that goes when the last view of this value is dropped or its process dies.
    pub fn seal_ephemeral(self) -> Result<View> {
        self.publish(None, true)
            .map(|(pin, attachment)| View::ephemeral(pin, attachment))
    }

    fn publish(self, ttl: Option<Duration>, ephemeral: bool) -> Result<(Pin, Arc<Attachment>)> {
        let Self {
            canvas,
            mut pin,
            key,
            store,
        } = self;
        canvas
            .bytes()
            .ok_or_else(|| Error::Invalid(INHERITED.to_owned()))?;
        drop(canvas);
        let attachment = store.0.run(TIMED_WRITE, |lane| {
            // The tenant may have moved to another arena since the buffer was made.
            if !Arc::ptr_eq(pin.store(), &lane.attachment.store) {
                let moved = lane
                    .attachment
                    .drive(lane.transaction.reserve(pin.as_ref().len()))??;
                let mut canvas = moved.canvas().map_err(Error::from)?;
                canvas
                    .bytes_mut()
                    .into_iter()
                    .for_each(|bytes| bytes.copy_from_slice(pin.as_ref()));
                pin = moved;
            }
            let deadline_ms = deadline_ms(lane, ttl);
            lane.transaction
                .put_reserved(&key, &pin, deadline_ms, ephemeral)?;
            Ok(lane.attachment.clone())
        })?;
        Ok((pin, attachment))
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.canvas.bytes().expect(INHERITED)
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        self.canvas.bytes_mut().expect(INHERITED)
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Buffer({} bytes)", self.pin.as_ref().len())
    }
}
