//! The requests of a client that is finishing a call.

use hither_commands::Error;
use hither_resp::{Args, Writer};
use hither_store::Mode;

use crate::{
    connection::{attempts::mode, member::Member},
    functions::Verdict,
    placement::{commit::Commit, shipment},
};

impl Member {
    /// `PLACEMENT FETCH`.
    pub async fn placed_fetch(&mut self, args: Args<'_>, out: &mut Writer) -> Result<(), Error> {
        self.count_request(true);
        let mut attempts = self.attempts(out);
        loop {
            self.transaction.begin(Mode::ReadOnly).await;
            let result = shipment::fetch(&mut self.transaction, args, out).await;
            if self.conclude(result, &mut attempts, out).await? {
                return Ok(());
            }
        }
    }

    /// `PLACEMENT COMMIT`.
    pub async fn placed_commit(&mut self, args: Args<'_>, out: &mut Writer) -> Result<(), Error> {
        self.count_request(true);
        let mut commit = Commit::parse(args)?;
        let Some((function, read_only)) = self.caller.find_deployed(commit.function, commit.hash)
        else {
            out.integer(0);
            return Ok(());
        };
        if read_only && commit.has_writes() {
            return Err(hither_calls::data::error(hither_runtime::Failure::ReadOnly));
        }
        let (mut attempts, keyspace) = (self.attempts(out), self.transaction.keyspace());
        let is_current = loop {
            self.transaction.begin(mode(commit.has_writes())).await;
            let result = commit.attempt(&mut self.transaction).await;
            self.transaction.select(keyspace);
            let is_current = matches!(result, Ok(true));
            if self.conclude(result.map(drop), &mut attempts, out).await? {
                break is_current;
            }
        };
        let verdict = match (is_current, commit.has_failed) {
            (false, _) => Verdict::Stale,
            (true, false) => Verdict::Committed,
            (true, true) => Verdict::Failed,
        };
        self.caller.count_commit(function, verdict, commit.sample());
        out.integer(is_current.into());
        Ok(())
    }
}
