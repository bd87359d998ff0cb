//! `PUBSUB`. It shows only the caller's own tenant's channels.

use hither_commands::{Budget, Error, Glob};
use hither_limits::waits::CHANNEL_BYTES;
use hither_resp::Args;

use super::Admin;
use crate::channels::Family;

impl Admin<'_> {
    pub(super) async fn pubsub_channels(
        &mut self,
        family: Family,
        args: Args<'_>,
    ) -> Result<(), Error> {
        if args.len() > 3 {
            return Err(super::misused(args, "PUBSUB"));
        }
        let (array, mut budget) = (self.out.defer_array(), Budget::new(self.out));
        let (mut count, mut next) = (0, self.tenant.channels.name_after(family, None));
        while let Some(name) = next {
            if Glob::new(args.get(2).unwrap_or(b"*"))
                .matches(self.transaction, &name)
                .await
            {
                budget.bulk(self.transaction, &name, self.out).await?;
                count += 1;
            }
            self.transaction.pace(300 + name.len()).await;
            next = self.tenant.channels.name_after(family, Some(&name));
        }
        self.out.finish_array(array, count);
        Ok(())
    }

    pub(super) async fn pubsub_numsub(
        &mut self,
        family: Family,
        args: Args<'_>,
    ) -> Result<(), Error> {
        let (names, mut budget) = (args.skip(2), Budget::new(self.out));
        self.out.array(2 * names.len());
        for name in names {
            budget.bulk(self.transaction, name, self.out).await?;
            self.out
                .integer(self.tenant.channels.subscribers_of(family, name) as i64);
            self.transaction
                .pace(300 + name.len().min(CHANNEL_BYTES))
                .await;
        }
        Ok(())
    }
}
