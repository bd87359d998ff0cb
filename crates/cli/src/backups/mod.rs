//! `hither backup`, `hither restore` and `hither check`.

pub mod backup;
pub mod check;
mod remote;
pub mod restore;

use std::{
    fs,
    path::Path,
    sync::{Arc, atomic::Ordering::Relaxed, mpsc},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use hither_journal::{Directory, LocalFile, Saved};
use indicatif::ProgressBar;

/// Reads a backup, or a server's directory.
fn open(path: &Path) -> Result<Saved> {
    let shown = path.display().to_string();
    if !path.is_dir() {
        let file = fs::File::open(path).with_context(|| format!("cannot open {shown}"))?;
        return Ok(Saved::in_backup(Arc::new(LocalFile(file)), shown)?);
    }
    let saved = Saved::in_directory(&Directory::inspect(path)?)?;
    ensure!(
        saved.files().next().is_some(),
        "{shown} has no log or snapshot of Hither's"
    );
    Ok(saved)
}

/// Moves `bar` on by what `work` reads of `saved`.
fn watching<T>(saved: &Saved, bar: &ProgressBar, work: impl FnOnce() -> T) -> T {
    const PERIOD: Duration = Duration::from_millis(100);
    let (working, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(PERIOD) == Err(mpsc::RecvTimeoutError::Timeout) {
                bar.set_position(saved.progress_bytes.load(Relaxed));
            }
        });
        let _working = working;
        work()
    })
}
