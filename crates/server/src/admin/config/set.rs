//! `CONFIG SET`. Everything that can fail comes before the first change, so a command takes effect
//! as a whole or not at all.

use hither_commands::Error;
use hither_limits::operations::SETTING_BYTES;
use hither_resp::Args;

use super::{Entry, Source};
use crate::{
    LivePath, LogLevel, Setting, Settings,
    admin::{
        Admin,
        tenant_changes::{Changes, audit},
    },
    net::TlsIdentity,
    tenants::Role,
};

/// What one command asks for.
#[derive(Default)]
struct Plan {
    /// Each with settings that hold its new value.
    settings: Vec<(Setting, Settings)>,
    quotas: Option<Changes>,
}

impl Admin<'_> {
    pub(in crate::admin) async fn config_set(&mut self, args: Args<'_>) -> Result<(), Error> {
        let plan = self.plan(args.skip(2))?;
        let identity = self.load_identity(&plan).await?;
        if let Some(changes) = &plan.quotas {
            let change = |quotas| changes.applied_to(quotas);
            // A tenant's change needs no move, and the undoing of a failed move could take the
            // operator's latest change with it.
            let changed = match self.role {
                Role::Operator => self.shared.tenants.change(self.tenant, &change).await,
                _ => self.shared.tenants.apply(self.tenant, &change),
            };
            changed.map_err(Error::new)?;
        }
        let current = &self.shared.settings;
        // A change of the level is logged, with the rest, if either level shows it.
        let was_logging = current.log_level.get() >= LogLevel::Info;
        if was_logging {
            self.record(&plan);
        }
        for (setting, source) in &plan.settings {
            current.value(*setting).assign(source.value(*setting));
        }
        if !was_logging {
            self.record(&plan);
        }
        if let (Some(acceptor), Some(identity)) = (&self.shared.tls, identity) {
            acceptor.present(identity);
        }
        if let Some(journal) = self.shared.tenants.journal.get() {
            journal.set_snapshot_after(current.snapshot_after.get() as u64);
        }
        self.out.ok();
        Ok(())
    }

    /// Tenants' changes are rationed, and must not use up the lines for the operator's.
    fn record(&self, plan: &Plan) {
        const QUOTAS: &str = "changed a tenant's quotas";
        match (&plan.quotas, self.role) {
            (None, _) => {}
            (_, Role::Operator) => audit(QUOTAS, &self.tenant.name, None),
            _ => tracing::info!(tenant = self.tenant.name, "{QUOTAS}"),
        }
        for (setting, source) in &plan.settings {
            let (name, value) = (setting.name(), source.value(*setting).text());
            tracing::info!(target: crate::OPERATOR_LOG, name, value, "changed a setting");
        }
    }

    fn plan(&self, words: Args<'_>) -> Result<Plan, Error> {
        if !words.len().is_multiple_of(2) {
            return Err(Error::syntax());
        }
        let (entries, mut plan, mut seen) = (self.visible_entries(), Plan::default(), Vec::new());
        // No name may come twice, which bounds this loop.
        for index in (0..words.len()).step_by(2) {
            let entry = self.find_entry(&entries, words.at(index))?;
            let failed = |reason: &str| failure(entry.name, reason);
            let own_name = match entry.source {
                Source::Setting(setting) => setting.name(),
                _ => entry.name,
            };
            if seen.contains(&own_name) {
                return Err(failed("duplicate parameter"));
            }
            seen.push(own_name);
            self.check_right(entry)?;
            let value = Some(words.at(index + 1)).filter(|it| it.len() <= SETTING_BYTES);
            let value = value.and_then(|it| str::from_utf8(it).ok());
            let value = value.ok_or_else(|| {
                failed(&format!("a value is text of up to {SETTING_BYTES} bytes"))
            })?;
            self.add(&mut plan, entry, value)
                .map_err(|it| failed(&it))?;
        }
        Ok(plan)
    }

    fn find_entry<'a>(&self, entries: &'a [Entry], name: &[u8]) -> Result<&'a Entry, Error> {
        let is = |known: &str| known.as_bytes().eq_ignore_ascii_case(name);
        if is("requirepass") || is("password") {
            let reason = "the operator's password comes from HITHER_PASSWORD or the configuration \
                file, and a tenant's from TENANT SET";
            return Err(failure("requirepass", reason));
        }
        entries.iter().find(|it| is(it.name)).ok_or_else(|| {
            let before = "ERR Unknown option or number of arguments for CONFIG SET - '";
            Error::quoting(before, name, "'")
        })
    }

    /// What a tenant does with its own keys when it is full concerns nobody else.
    fn check_right(&self, entry: &Entry) -> Result<(), Error> {
        let who = match (self.role, entry.source) {
            (Role::Operator, _) | (Role::Full, Source::Quota("EVICTION") | Source::Fixed(_)) => {
                return Ok(());
            }
            (_, Source::Quota("EVICTION") | Source::Fixed(_)) => "a login with the role 'full'",
            _ => "the operator",
        };
        let name = entry.name;
        Err(Error::new(format!("NOPERM only {who} may set '{name}'")))
    }

    fn add(&self, plan: &mut Plan, entry: &Entry, value: &str) -> Result<(), String> {
        match entry.source {
            Source::Quota(option) => {
                return (plan.quotas.get_or_insert_default()).set(option, value.as_bytes());
            }
            Source::Setting(setting) if self.shared.settings.value(setting).is_live() => {
                plan.settings.push((setting, setting.parse(value)?));
            }
            // Tools send such things as `appendonly no` to make sure.
            _ if value.eq_ignore_ascii_case(&entry.value) => {}
            Source::Setting(setting) => {
                let name = setting.name();
                return Err(format!("can't set immutable config: restart with --{name}"));
            }
            Source::Fixed(reason) => return Err(format!("can't set immutable config: {reason}")),
        }
        Ok(())
    }

    /// Reads the certificate and its key again, if the plan names either.
    async fn load_identity(&self, plan: &Plan) -> Result<Option<TlsIdentity>, Error> {
        let sources = || plan.settings.iter().map(|(_, source)| source);
        let certificate = sources().find_map(|it| it.tls_cert.as_ref());
        let key = sources().find_map(|it| it.tls_key.as_ref());
        let name = match (certificate, key) {
            (None, None) => return Ok(None),
            (None, _) => "tls-key",
            _ => "tls-cert",
        };
        let current = &self.shared.settings;
        let certificate = certificate.or(current.tls_cert.as_ref()).map(LivePath::get);
        let key = key.or(current.tls_key.as_ref()).map(LivePath::get);
        let (Some(acceptor), Some(certificate), Some(key)) = (&self.shared.tls, certificate, key)
        else {
            return Ok(None);
        };
        let loaded = acceptor.load(certificate, key).await;
        loaded.map(Some).map_err(|reason| failure(name, &reason))
    }
}

/// As Redis words it.
fn failure(name: &str, reason: &str) -> Error {
    let reason = reason.replace(char::is_control, " ");
    Error::new(format!(
        "ERR CONFIG SET failed (possibly related to argument '{name}') - {reason}"
    ))
}
