//! The newest log, which any thread may add whole frames to while another syncs it.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use hither_limits::KIB;
use parking_lot::{Mutex, MutexGuard};

use super::{Index, file_name, unfinished_name};
use crate::{
    Disk, Error, File,
    format::{FileKind, Flags, Frame, HEADER_BYTES, Header, stamp_frames},
};

/// A sync that need not also note a longer file takes about half the time. Large writes gain less from
/// that than writing zeros first costs them.
const SMALL_WRITE_BYTES: usize = 32 * KIB;
const MOST_ZEROS_BYTES: u64 = 256 * KIB as u64;

/// How the log failed.
#[derive(Debug)]
pub(crate) enum LogError {
    /// Nothing is lost, and the same may be tried again.
    Passing(Error),
    /// The kernel may have dropped what it could not write, and would call a second sync a success.
    Lasting(Error),
}

impl From<LogError> for Error {
    fn from((LogError::Passing(error) | LogError::Lasting(error)): LogError) -> Self {
        error
    }
}

struct Segment {
    file: Arc<dyn File>,
    path: String,
    header: Header,
    /// Where the frames end, and how far they are known to be on disk.
    end: u64,
    synced: u64,
    /// Where the last of the tenants' frames ends, and how far some frame says that all was synced.
    filled: u64,
    attested: u64,
    /// Where the zeros after the frames end, if there are any.
    zeroed: u64,
    /// Whether a failed write may have left bytes after the end.
    is_ragged: bool,
    broken: Option<String>,
}

pub(crate) struct Log {
    disk: Arc<dyn Disk>,
    segment: Mutex<Segment>,
    /// Of two syncs at once, the kernel tells only one of a failure.
    syncing: Mutex<()>,
    /// The bytes of all logs since the newest snapshot.
    pub bytes: AtomicU64,
    pub syncs: AtomicU64,
    /// Whether nearly every write is synced at once.
    is_eager: bool,
}

impl Segment {
    fn new(file: Arc<dyn File>, path: String, header: Header, end: u64) -> Self {
        Self {
            file,
            path,
            header,
            end,
            synced: end,
            filled: end,
            attested: HEADER_BYTES as u64,
            zeroed: 0,
            is_ragged: false,
            broken: None,
        }
    }

    fn create(disk: &dyn Disk, number: u64, previous_bytes: u64) -> Result<Self, LogError> {
        let [name, unfinished] =
            [file_name, unfinished_name].map(|name| name(FileKind::Log, number));
        let (path, header) = (
            disk.path(&name),
            Header::new(FileKind::Log, number, previous_bytes),
        );
        let written = disk.create(&unfinished).and_then(|file| {
            file.write_at(0, &header.encode())?;
            file.sync().map(|()| file)
        });
        let file = written.map_err(|cause| LogError::Passing(Error::io("create", &path)(cause)))?;
        // Once the name may exist, the log before it must not grow.
        (disk.rename(&unfinished, &name).and_then(|()| disk.sync()))
            .map_err(|cause| LogError::Lasting(Error::io("create", &path)(cause)))?;
        Ok(Self::new(file, path, header, HEADER_BYTES as u64))
    }

    fn check(&self) -> Result<(), LogError> {
        let broken = self.broken.clone();
        broken.map_or(Ok(()), |it| Err(LogError::Lasting(Error::Stalled(it))))
    }

    fn break_down(&mut self, error: Error) -> LogError {
        self.broken.get_or_insert_with(|| error.to_string());
        LogError::Lasting(error)
    }

    /// If that fails the next frames only take longer.
    fn write_zeros(&mut self) {
        let zeros = vec![0; (self.end / 4).min(MOST_ZEROS_BYTES) as usize];
        if zeros.len() >= SMALL_WRITE_BYTES {
            let _ = self.file.write_at(self.end, &zeros);
            self.zeroed = self.end + zeros.len() as u64;
        }
    }

    fn write(&mut self, frames: &mut [u8]) -> Result<(), LogError> {
        stamp_frames(frames, self.header.salt, self.end, self.synced);
        if let Err(cause) = self.file.write_at(self.end, frames) {
            self.is_ragged = true;
            return Err(LogError::Passing(Error::io("write", &self.path)(cause)));
        }
        (self.end, self.attested) = (self.end + frames.len() as u64, self.synced);
        Ok(())
    }
}

impl Log {
    /// Goes on after the last whole frame that `index` found, or starts the first log.
    pub fn resume(disk: Arc<dyn Disk>, index: &Index, is_eager: bool) -> Result<Self, Error> {
        let segment = match index.volumes.last() {
            None => Segment::create(&*disk, 1, 0)?,
            Some(volume) => {
                // What was replayed may have been only in the kernel's cache, names and all.
                let file = &volume.file;
                (file.truncate(index.end).and_then(|()| file.sync()))
                    .and_then(|()| disk.sync())
                    .map_err(Error::io("write", &volume.path))?;
                Segment::new(file.clone(), volume.path.clone(), volume.header, index.end)
            }
        };
        let logs = (index.volumes.iter()).filter(|it| it.header.kind == FileKind::Log);
        let earlier_bytes: u64 = logs.skip(1).map(|it| it.header.previous_bytes).sum();
        Ok(Self {
            disk,
            bytes: AtomicU64::new(earlier_bytes + segment.end),
            segment: Mutex::new(segment),
            syncing: Mutex::new(()),
            syncs: AtomicU64::new(0),
            is_eager,
        })
    }

    /// The number of the newest log, and where its frames end.
    pub fn position(&self) -> (u64, u64) {
        let segment = self.segment.lock();
        (segment.header.number, segment.end)
    }

    /// Writes whole frames, or none of them.
    pub fn append(&self, frames: &mut [u8]) -> Result<(), LogError> {
        let mut segment = self.segment.lock();
        while segment.is_ragged {
            drop(segment);
            self.trim()?;
            segment = self.segment.lock();
        }
        segment.check()?;
        segment.write(frames)?;
        segment.filled = segment.end;
        if self.is_eager && frames.len() <= SMALL_WRITE_BYTES && segment.end >= segment.zeroed {
            segment.write_zeros();
        }
        self.bytes.fetch_add(frames.len() as u64, Relaxed);
        // A thread that streams a large commit must not keep the others out.
        MutexGuard::unlock_fair(segment);
        Ok(())
    }

    /// Removes what a failed write left, for good: mixed with later frames it could look like damage.
    fn trim(&self) -> Result<(), LogError> {
        let _syncing = self.syncing.lock();
        let segment = &mut *self.segment.lock();
        segment.check()?;
        (segment.file.truncate(segment.end))
            .map_err(|cause| LogError::Passing(Error::io("write", &segment.path)(cause)))?;
        self.sync_in_place(segment)?;
        segment.is_ragged = false;
        Ok(())
    }

    fn sync_in_place(&self, segment: &mut Segment) -> Result<(), LogError> {
        self.syncs.fetch_add(1, Relaxed);
        let result = segment
            .file
            .sync()
            .map_err(Error::io("sync", &segment.path));
        result.map_err(|error| segment.break_down(error))?;
        segment.synced = segment.end;
        Ok(())
    }

    /// Puts everything that has been appended on disk.
    pub fn sync(&self) -> Result<(), LogError> {
        let _syncing = self.syncing.lock();
        let segment = self.segment.lock();
        segment.check()?;
        if segment.synced >= segment.filled {
            return Ok(());
        }
        let (file, end) = (segment.file.clone(), segment.end);
        drop(segment);
        self.syncs.fetch_add(1, Relaxed);
        let result = file.sync();
        let segment = &mut *self.segment.lock();
        let result = result.map_err(Error::io("sync", &segment.path));
        result.map_err(|error| segment.break_down(error))?;
        segment.synced = end;
        Ok(())
    }

    /// Notes in the log that its last frames were synced, so that damage to them is not taken for a
    /// torn write. It is only an aid, so a failure is left for the next append to meet.
    pub fn attest(&self) {
        let mut segment = self.segment.lock();
        let is_due = (segment.attested + 1..=segment.synced).contains(&segment.filled);
        if is_due && !segment.is_ragged && segment.broken.is_none() {
            let _ = segment.write(&mut Frame::empty(Flags::NONE));
        }
    }

    /// Gives back the room after the last frame. Whether that lasts makes no difference to a reader.
    pub fn drop_zeros(&self) {
        let segment = &mut *self.segment.lock();
        if std::mem::take(&mut segment.zeroed) > segment.end {
            let _ = segment.file.truncate(segment.end);
        }
    }

    /// Starts the next log. Returns its number, and the bytes of those before it.
    pub fn rotate(&self) -> Result<(u64, u64), LogError> {
        // Appends wait for the second sync, which this one makes short.
        self.sync()?;
        let _syncing = self.syncing.lock();
        let segment = &mut *self.segment.lock();
        segment.check()?;
        self.sync_in_place(segment)?;
        *segment = match Segment::create(&*self.disk, segment.header.number + 1, segment.end) {
            Err(LogError::Lasting(error)) => return Err(segment.break_down(error)),
            created => created?,
        };
        Ok((segment.header.number, self.bytes.load(Relaxed)))
    }
}
