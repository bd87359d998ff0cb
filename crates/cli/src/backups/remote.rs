//! The file that a server keeps for one connection's backup, as if it were here.

use std::{
    io,
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::Result;
use hither_client::{Client, FromValue, ToWords};
use hither_journal::File;
use hither_limits::journal::TRANSFER_PIECE_BYTES;

use crate::target::Target;

/// The operator's connection. The server may take minutes over one command, and forgets a backup
/// with its connection, so this one neither times out nor reconnects.
#[derive(Clone)]
pub struct Operator(Arc<Mutex<Client>>);

impl Operator {
    pub fn connect(target: &Target) -> Result<Self> {
        let client = Target::connect_with(&target.options()?.timeout(None).auto_reconnect(false))?;
        Ok(Self(Arc::new(Mutex::new(client))))
    }

    pub fn query<T: FromValue>(&self, command: impl ToWords) -> hither_client::Result<T> {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .query(command)
    }

    /// Of `size` bytes for reading, or empty for writing from start to end.
    pub fn file(&self, size: u64) -> Arc<dyn File> {
        let operator = self.clone();
        Arc::new(Remote { operator, size })
    }
}

struct Remote {
    operator: Operator,
    size: u64,
}

impl File for Remote {
    fn size(&self) -> io::Result<u64> {
        Ok(self.size)
    }

    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        let offsets = (offset..).step_by(TRANSFER_PIECE_BYTES);
        for (offset, piece) in offsets.zip(bytes.chunks_mut(TRANSFER_PIECE_BYTES)) {
            let command = ("TENANT", "BACKUP-READ", offset, piece.len());
            let read: Vec<u8> = self.operator.query(command).map_err(io::Error::other)?;
            io::Read::read_exact(&mut &read[..], piece)?;
        }
        Ok(())
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let offsets = (offset..).step_by(TRANSFER_PIECE_BYTES);
        offsets
            .zip(bytes.chunks(TRANSFER_PIECE_BYTES))
            .try_for_each(|(offset, piece)| {
                let command = ("TENANT", "RESTORE-WRITE", offset, piece);
                self.operator.query::<()>(command).map_err(io::Error::other)
            })
    }

    fn truncate(&self, _size: u64) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn sync(&self) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
