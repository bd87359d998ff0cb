//! `SAVE` and its kin, `SHUTDOWN`, and what `INFO` says of the disk.

use std::{sync::Arc, time::Duration};

use hither_commands::{Error, Keyword};
use hither_journal::{Journal, Unsaved};
use hither_resp::{Args, parse_integer};
use hither_store::Clock;
use rustix::process::{Signal, getpid, kill_process};

use super::{Admin, info::Fields};
use crate::{
    executor::{Background, within},
    tenants::Role,
};

/// The reply when the disk has failed a write that is already in memory.
pub(crate) fn unsaved(cause: Unsaved) -> Error {
    Error::new(format!("MISCONF the change may or may not last: {cause}"))
}

impl Admin<'_> {
    fn journal(&self) -> Result<&Arc<Journal>, Error> {
        let refusal = "ERR this server keeps its data in memory only; start it with --dir, or use hither backup";
        self.shared
            .tenants
            .journal
            .get()
            .ok_or_else(|| Error::new(refusal))
    }

    pub(super) async fn save(&mut self) -> Result<(), Error> {
        (self.journal()?.snapshot().await).map_err(|cause| Error::new(format!("ERR {cause}")))?;
        self.out.ok();
        Ok(())
    }

    pub(super) fn background_save(&mut self, args: Args<'_>) -> Result<(), Error> {
        let schedules = match args.get(1) {
            Some(word) if args.len() > 2 || !word.eq_ignore_ascii_case(b"schedule") => {
                return Err(Error::syntax());
            }
            word => word.is_some(),
        };
        if !schedules && self.journal()?.status().is_snapshotting {
            return Err(Error::new("ERR Background save already in progress"));
        }
        self.out.simple(match self.journal()?.request_snapshot() {
            true => "Background saving started",
            false => "Background saving scheduled",
        });
        Ok(())
    }

    /// A snapshot is what shortens the log.
    pub(super) fn rewrite_log(&mut self) -> Result<(), Error> {
        self.out.simple(match self.journal()?.request_snapshot() {
            true => "Background append only file rewriting started",
            false => "Background append only file rewriting scheduled",
        });
        Ok(())
    }

    pub(super) fn last_save_seconds(&self) -> u64 {
        let started =
            || (Clock::System.now_ms() - self.shared.executor.uptime().as_millis() as u64) / 1000;
        self.journal()
            .map_or_else(|_| started(), |it| it.status().snapshot_seconds)
    }

    pub(super) async fn wait_for_disk(&mut self, args: Args<'_>) -> Result<(), Error> {
        let number = |index, most, refusal: &'static str| {
            let number = parse_integer(args.at(index)).filter(|it| (0..=most).contains(it));
            number.ok_or_else(|| Error::new(refusal))
        };
        let local = number(
            1,
            1,
            "ERR value is out of range, value must between 0 and 1",
        )?;
        let replicas = number(2, i64::MAX, "ERR value is out of range, must be positive")?;
        let timeout_ms = number(3, 1 << 40, "ERR timeout is not an integer or out of range")?;
        if replicas > 0 {
            return Err(Error::new("ERR this server has no replicas to wait for"));
        }
        let Some(ledger) = self.tenant.ledger() else {
            let refusal =
                "ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.";
            return match local {
                0 => self.reply_synced(false),
                _ => Err(Error::new(refusal)),
            };
        };
        // A rebuild since the last wait may have lost this connection's writes. It is told once.
        let losses = std::mem::replace(self.waited_losses, self.tenant.store().losses());
        let version = self.transaction.seen_version();
        if local == 1 {
            let limit = Duration::from_millis(if timeout_ms == 0 {
                1 << 40
            } else {
                timeout_ms as u64
            });
            (within(limit, ledger.sync(version, losses))
                .await
                .transpose())
            .map_err(unsaved)?;
        }
        self.reply_synced(ledger.is_synced(version) && self.tenant.store().losses() == losses)
    }

    fn reply_synced(&mut self, is_synced: bool) -> Result<(), Error> {
        self.out.array(2);
        self.out.integer(is_synced.into());
        self.out.integer(0);
        Ok(())
    }

    /// It has no reply unless it fails: the connection closes with the process.
    pub(super) async fn shutdown(&mut self, args: Args<'_>) -> Result<(), Error> {
        let (mut saves, mut skips, mut is_forced) = (false, false, false);
        for word in args.skip(1).iter().take(8) {
            match Keyword::new(word).name() {
                b"save" if !skips => saves = true,
                b"nosave" if !saves => skips = true,
                b"force" => is_forced = true,
                b"now" => {}
                b"abort" if args.len() == 2 => {
                    return Err(Error::new("ERR No shutdown in progress."));
                }
                _ => return Err(Error::syntax()),
            }
        }
        if let Err(cause) = self.prepare_shutdown(saves).await
            && !is_forced
        {
            return Err(Error::new(format!(
                "ERR Errors trying to SHUTDOWN: {cause}. SHUTDOWN FORCE stops anyway"
            )));
        }
        // That is the one way in which the server stops.
        kill_process(getpid(), Signal::TERM).map_err(|error| Error::new(format!("ERR {error}")))?;
        std::future::pending().await
    }

    async fn prepare_shutdown(&self, saves: bool) -> Result<(), String> {
        let Some(journal) = self.shared.tenants.journal.get().cloned() else {
            return if saves {
                Err("there is no --dir to save in".to_owned())
            } else {
                Ok(())
            };
        };
        if saves {
            journal.snapshot().await.map_err(|cause| cause.0)?;
        }
        let thread = Background::start("flush").map_err(|error| error.to_string())?;
        thread
            .run(move || journal.flush())
            .await
            .map_err(|error| error.to_string())
    }
}

pub(super) fn info(admin: &Admin<'_>, fields: &mut Fields) {
    let journal = admin.shared.tenants.journal.get();
    let status = journal.map(|it| it.status()).unwrap_or_default();
    let verdict = |failure: &Option<String>| if failure.is_some() { "err" } else { "ok" };
    fields.add(&[
        ("loading", &0),
        ("async_loading", &0),
        ("rdb_bgsave_in_progress", &u8::from(status.is_snapshotting)),
        ("rdb_last_save_time", &admin.last_save_seconds()),
        ("rdb_last_bgsave_status", &verdict(&status.snapshot_failure)),
        ("rdb_saves", &status.snapshots),
        ("aof_enabled", &u8::from(journal.is_some())),
        ("aof_rewrite_in_progress", &u8::from(status.is_snapshotting)),
        ("aof_rewrite_scheduled", &0),
        (
            "aof_last_bgrewrite_status",
            &verdict(&status.snapshot_failure),
        ),
        ("aof_last_write_status", &verdict(&status.fault)),
        (
            "libraries_loading",
            &u8::from(admin.tenant.libraries.is_restoring()),
        ),
    ]);
    // The sizes are those of all tenants together, and the messages name the server's files.
    if journal.is_some() && admin.role == Role::Operator {
        fields.add(&[
            (
                "aof_current_size",
                &(status.snapshot_bytes + status.log_bytes),
            ),
            ("aof_base_size", &status.snapshot_bytes),
            ("aof_fsyncs", &status.syncs),
            ("aof_delayed_writers", &status.delays),
            ("aof_last_write_error", &status.fault.unwrap_or_default()),
            (
                "rdb_last_bgsave_error",
                &status.snapshot_failure.unwrap_or_default(),
            ),
        ]);
    }
}
