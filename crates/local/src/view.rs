//! A value where it lies.

use std::{fmt, ops::Deref, sync::Arc};

use hither_store::{Pin, Transaction};

use crate::attachment::Attachment;

/// The bytes of a value in read-only shared memory. They stay as they are after the key is replaced
/// or deleted, the [`Store`](crate::Store) is dropped, or the server stops. A view that a child of
/// `fork` inherits stays so for as long as the parent keeps its own.
pub struct View {
    pin: Pin,
    /// For an ephemeral value, whose key this may be the last to hold.
    attachment: Option<Arc<Attachment>>,
}

impl View {
    #[inline]
    pub(crate) fn lasting(pin: Pin) -> Self {
        Self {
            pin,
            attachment: None,
        }
    }

    pub(crate) fn ephemeral(pin: Pin, attachment: Arc<Attachment>) -> Self {
        Self {
            pin,
            attachment: Some(attachment),
        }
    }

    pub(crate) fn pin(&self) -> &Pin {
        &self.pin
    }

    #[cold]
    fn release(&mut self, attachment: &Attachment) {
        let Some(_open) = attachment
            .store
            .open()
            .filter(|_| attachment.check_server().is_ok())
        else {
            return;
        };
        let mut transaction = Transaction::new(attachment.store.clone());
        let released = attachment.drive(transaction.release_ephemeral(&mut self.pin));
        // With the pin left in place, the server does it when this process detaches.
        if !matches!(released, Ok(Ok(()))) {
            self.pin.leak();
        }
    }
}

impl Deref for View {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.pin.as_ref()
    }
}

impl AsRef<[u8]> for View {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Drop for View {
    #[inline]
    fn drop(&mut self) {
        if let Some(attachment) = self.attachment.take() {
            self.release(&attachment);
        }
    }
}

impl fmt::Debug for View {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "View({} bytes)", self.len())
    }
}
