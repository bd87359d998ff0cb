//! `SLOWLOG`.

use hither_commands::{Budget, Error};
use hither_resp::{Args, parse_integer};

use super::{Admin, misused};
use crate::tenants::Role;

const USUAL_COUNT: usize = 10;

impl Admin<'_> {
    fn most_slow_entries(&self) -> usize {
        self.shared.settings.slowlog_max_len.get() as usize
    }

    pub(super) async fn slow_log_get(&mut self, args: Args<'_>) -> Result<(), Error> {
        let count = match args.get(2).map(parse_integer) {
            _ if args.len() > 3 => return Err(misused(args, "SLOWLOG")),
            None => USUAL_COUNT,
            Some(Some(count @ -1..)) => usize::try_from(count).unwrap_or(usize::MAX),
            Some(_) => {
                return Err(Error::new(
                    "ERR count should be greater than or equal to -1",
                ));
            }
        };
        let entries = {
            let mut log = self.tenant.monitor.slow_log.lock();
            Vec::from_iter(
                log.trimmed(self.most_slow_entries())
                    .iter()
                    .take(count)
                    .cloned(),
            )
        };
        let mut budget = Budget::new(self.out);
        self.out.array(entries.len());
        for entry in entries {
            self.out.array(6);
            for number in [entry.id, entry.time_seconds, entry.duration_us] {
                self.out.integer(number as i64);
            }
            let words = entry.words(self.role == Role::Operator);
            let length = words.len();
            self.out.array(length);
            words.for_each(|word| self.out.bulk(word));
            self.out.bulk(&*entry.address);
            self.out.bulk(&*entry.client_name);
            budget.cover(self.transaction, self.out, 0)?;
            self.transaction.pace(100 * length).await;
        }
        Ok(())
    }

    pub(super) fn slow_log_length(&mut self) {
        let mut log = self.tenant.monitor.slow_log.lock();
        let length = log.trimmed(self.most_slow_entries()).len();
        self.out.integer(length as i64);
    }

    pub(super) fn slow_log_reset(&mut self) {
        self.tenant.monitor.slow_log.lock().trimmed(0);
        self.out.ok();
    }
}
