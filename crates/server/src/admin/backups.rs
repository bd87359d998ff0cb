//! The commands behind `hither backup` and `hither restore`. Each moves one tenant.

use std::{path::Path, sync::Arc};

use hither_commands::Error;
use hither_journal::{Catalog, Loaded, Room};
use hither_limits::journal::TRANSFER_PIECE_BYTES;
use hither_resp::{Args, parse_integer};
use hither_store::{Mode, Succession, Transaction};

use super::{Admin, persistence::unsaved, tenant_changes::valid_name};
use crate::{
    durability::Transfer,
    tenants::{Login, OPERATOR, Password, Quotas, Role, Tenant},
};

fn count(word: &[u8]) -> Result<u64, Error> {
    (parse_integer(word).and_then(|it| it.try_into().ok()))
        .ok_or_else(|| Error::new("ERR an offset or a length is a whole number from 0"))
}

fn too_long() -> Error {
    Error::new(format!(
        "ERR a piece of a backup has at most {TRANSFER_PIECE_BYTES} bytes"
    ))
}

impl Admin<'_> {
    pub(super) async fn tenant_backup(&mut self, args: Args<'_>) -> Result<(), Error> {
        *self.transfer = None;
        let tenant = self.find_tenant(args.at(2))?;
        let mut transfer = Transfer::begin(self.spool(), false).await?;
        let (store, losses) = (tenant.store(), tenant.store().losses());
        let keys = transfer
            .export(self.shared.tenants.catalog(&tenant), store)
            .await?;
        // Under `always` a backup shows no more than a reply may, unless it is the way off a failed disk.
        let journal = self.shared.tenants.journal.get();
        if let Some(ledger) = tenant
            .ledger()
            .filter(|_| journal.is_some_and(|it| it.is_awaited()))
        {
            let _ = ledger.sync(tenant.store().version(), losses).await;
        }
        self.out.array(2);
        self.out.integer(transfer.size as i64);
        self.out.integer(keys as i64);
        *self.transfer = Some(Box::new(transfer));
        Ok(())
    }

    pub(super) async fn tenant_backup_read(&mut self, args: Args<'_>) -> Result<(), Error> {
        let (offset, length) = (count(args.at(2))?, count(args.at(3))?);
        if length > TRANSFER_PIECE_BYTES as u64 {
            return Err(too_long());
        }
        let transfer = (self.transfer.as_ref().filter(|it| !it.is_inbound)).ok_or_else(|| {
            Error::new("ERR this connection has no backup; TENANT BACKUP makes one")
        })?;
        let length = length.min(transfer.size.saturating_sub(offset));
        self.out.bulk(transfer.read(offset, length as usize).await?);
        Ok(())
    }

    pub(super) async fn tenant_restore_write(&mut self, args: Args<'_>) -> Result<(), Error> {
        let (offset, bytes) = (count(args.at(2))?, args.at(3));
        if bytes.len() > TRANSFER_PIECE_BYTES {
            return Err(too_long());
        }
        if offset == 0 {
            *self.transfer = None;
            let transfer = Transfer::begin(self.spool(), true).await?;
            *self.transfer = Some(Box::new(transfer));
        }
        let transfer = (self
            .transfer
            .as_mut()
            .filter(|it| it.is_inbound && it.size == offset))
        .ok_or_else(|| Error::new("ERR the pieces of a backup come in order, from offset 0"))?;
        transfer.append(bytes.to_vec()).await?;
        self.out.ok();
        Ok(())
    }

    pub(super) async fn tenant_restore(&mut self, args: Args<'_>) -> Result<(), Error> {
        let (name, tenants) = (valid_name(args.at(2))?, &self.shared.tenants);
        let replace = match args.get(3) {
            Some(word) if args.len() > 4 || !word.eq_ignore_ascii_case(b"replace") => {
                return Err(Error::syntax());
            }
            word => word.is_some(),
        };
        let transfer = (self.transfer.take_if(|it| it.is_inbound)).ok_or_else(|| {
            Error::new("ERR this connection has sent no backup; TENANT RESTORE-WRITE does")
        })?;
        let saved = transfer.open().await?;
        let catalog = saved.tenants[0].catalog.clone();
        if name != OPERATOR || catalog.profile.logins.iter().any(|it| !it.name.is_empty()) {
            self.require_password()?;
        }
        if !replace {
            self.refuse_occupied(name).await?;
        }
        let quotas = tenants.saved_quotas(name, &catalog.profile);
        let room = Room {
            pool: tenants.pool.clone(),
            capacity_bytes: tenants.capacity_bytes(name, quotas),
        };
        let loaded = transfer.load(saved, room).await?;
        let tenant = self.fitting_tenant(name, quotas).await?;
        self.install(&tenant, catalog, loaded).await?;
        super::tenant_changes::audit("restored a tenant from a backup", name, None);
        self.out.ok();
        Ok(())
    }

    /// Where a backup passes through, unless that is the disk that it is meant to get away from.
    fn spool(&self) -> Option<&Path> {
        let is_sound = self.shared.tenants.journal.get()?.fault().is_none();
        self.shared.settings.dir.as_deref().filter(|_| is_sound)
    }

    /// The operator's tenant always exists, so it counts as free while it holds nothing.
    async fn refuse_occupied(&self, name: &str) -> Result<(), Error> {
        let Some(tenant) = self.shared.tenants.get(name) else {
            return Ok(());
        };
        let mut transaction = Box::new(Transaction::new(tenant.store()));
        transaction.begin(Mode::ReadOnly).await;
        let has_keys = transaction.recent_counts().iter().any(|it| it.keys > 0);
        match name != OPERATOR || has_keys || !tenant.libraries.sources().is_empty() {
            true => Err(Error::new(format!(
                "BUSYKEY tenant '{name}' is in use, and only REPLACE overwrites it"
            ))),
            false => Ok(()),
        }
    }

    async fn fitting_tenant(&self, name: &str, quotas: Quotas) -> Result<Arc<Tenant>, Error> {
        let (tenants, needs_file) = (&self.shared.tenants, quotas.attach && name != OPERATOR);
        let claim = || self.shared.capacity.claim(false).map_err(Error::new);
        let ticket = needs_file.then(claim).transpose()?;
        let nobody = Login {
            role: Role::Full,
            password: Some(Password::default()),
        };
        let tenant = match tenants.get(name) {
            Some(tenant) => tenants.change(&tenant, &|_| quotas).await.map(|()| tenant),
            None => tenants.create(name, nobody, quotas),
        };
        tenant
            .inspect(|tenant| *tenant.file_ticket.lock() = ticket)
            .map_err(Error::new)
    }

    async fn install(
        &self,
        tenant: &Arc<Tenant>,
        catalog: Catalog,
        loaded: Loaded,
    ) -> Result<(), Error> {
        let (tenants, shareable) = (&self.shared.tenants, tenant.quotas().attach);
        // The logins come first, so that one which is going cannot attach to the new arena.
        tenant.set_saved_logins(&catalog.profile);
        let adopt = move |old: Arc<hither_store::Store>| {
            old.adopt(loaded.loading, shareable, Succession::Restored)
        };
        tenants
            .replace_store(tenant, adopt)
            .await
            .map_err(Error::new)?;
        let losses = tenant.store().losses();
        let failures = tenants
            .restore_libraries(tenant, catalog.libraries)
            .receive()
            .await;
        if let Some((journal, ledger)) = tenants.journal.get().zip(tenant.ledger()) {
            ledger
                .sync(tenant.store().version(), losses)
                .await
                .map_err(unsaved)?;
            journal.sync_catalogs().await.map_err(unsaved)?;
        }
        match failures.is_empty() {
            true => Ok(()),
            false => Err(Error::new(format!(
                "ERR the keys are restored, but {}",
                failures.join("; ")
            ))),
        }
    }
}
