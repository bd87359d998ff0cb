//! The `TENANT` commands that change something. A command with any bad option changes nothing, and
//! no error repeats a word that may be a password.

use hither_commands::{Error, Keyword};
use hither_limits::connections::{
    CPU_LIMIT_MS, LEAST_MEMORY_BYTES, LOGINS, NAME_BYTES, PASSWORD_BYTES, WEIGHT,
};
use hither_resp::{Args, parse_integer};
use hither_store::Eviction;

use super::Admin;
use crate::{
    capacity::Ticket,
    human_size, parse_size,
    tenants::{Login, OPERATOR, Password, Quotas, Role, eviction_name},
};

const TENANT_OPTIONS: &[&str] = &[
    "PASSWORD",
    "MEMORY",
    "WEIGHT",
    "CPU-LIMIT",
    "CONNECTIONS",
    "ATTACH",
    "EVICTION",
];
const LOGIN_OPTIONS: &[&str] = &["ROLE", "PASSWORD"];

/// The options of one command.
#[derive(Default)]
pub(super) struct Changes {
    password: Option<Password>,
    role: Option<Role>,
    memory_bytes: Option<usize>,
    weight: Option<u32>,
    cpu_limit_ms: Option<u32>,
    connections: Option<u32>,
    attach: Option<bool>,
    eviction: Option<Eviction>,
}

impl Changes {
    fn parse(words: Args<'_>, allowed: &[&str]) -> Result<Self, Error> {
        let (mut changes, mut seen) = (Self::default(), Vec::new());
        for index in (0..words.len()).step_by(2) {
            let Some(&option) = allowed
                .iter()
                .find(|it| it.as_bytes().eq_ignore_ascii_case(words.at(index)))
            else {
                let (number, names) = (index / 2 + 1, allowed.join(", "));
                return Err(Error::new(format!(
                    "ERR syntax error: option {number} is none of {names}"
                )));
            };
            if seen.contains(&option) {
                return Err(Error::new(format!("ERR {option} is given twice")));
            }
            seen.push(option);
            let value = words
                .get(index + 1)
                .ok_or_else(|| Error::new(format!("ERR {option} needs a value")))?;
            changes
                .set(option, value)
                .map_err(|reason| Error::new(format!("ERR invalid {option}: {reason}")))?;
        }
        Ok(changes)
    }

    pub(super) fn set(&mut self, option: &str, value: &[u8]) -> Result<(), String> {
        match option {
            "PASSWORD" if (1..=PASSWORD_BYTES).contains(&value.len()) => {
                self.password = Some(Password::new(value))
            }
            "PASSWORD" => return Err(format!("it has 1 to {PASSWORD_BYTES} bytes")),
            "MEMORY" => self.memory_bytes = Some(memory(value)?),
            "WEIGHT" => self.weight = Some(number(value, WEIGHT)?),
            "CPU-LIMIT" => self.cpu_limit_ms = Some(number(value, CPU_LIMIT_MS)?),
            "CONNECTIONS" => self.connections = Some(number(value, u32::MAX)?),
            "ATTACH" => {
                self.attach = Some(choice(value, &[true, false], |yes| {
                    if yes { "yes" } else { "no" }
                })?)
            }
            "ROLE" => self.role = Some(choice(value, &Role::GRANTABLE, Role::name)?),
            _ => {
                let policies = [Eviction::Never, Eviction::AllKeys, Eviction::Volatile];
                self.eviction = Some(choice(value, &policies, eviction_name)?);
            }
        }
        Ok(())
    }

    pub(super) fn applied_to(&self, quotas: Quotas) -> Quotas {
        Quotas {
            memory_bytes: self.memory_bytes.unwrap_or(quotas.memory_bytes),
            weight: self.weight.unwrap_or(quotas.weight),
            cpu_limit_ms: self.cpu_limit_ms.unwrap_or(quotas.cpu_limit_ms),
            connections: self.connections.unwrap_or(quotas.connections),
            attach: self.attach.unwrap_or(quotas.attach),
            eviction: self.eviction.unwrap_or(quotas.eviction),
        }
    }
}

fn memory(value: &[u8]) -> Result<usize, String> {
    let short = Some(value).filter(|value| value.len() <= 64);
    let bytes = parse_size(&String::from_utf8_lossy(short.unwrap_or_default()))?;
    let too_small = || format!("a tenant needs at least {}", human_size(LEAST_MEMORY_BYTES));
    Some(bytes)
        .filter(|&bytes| bytes >= LEAST_MEMORY_BYTES)
        .ok_or_else(too_small)
}

fn number(value: &[u8], most: u32) -> Result<u32, String> {
    let number = parse_integer(value).and_then(|number| u32::try_from(number).ok());
    number
        .filter(|number| (1..=most).contains(number))
        .ok_or(format!("it is a whole number from 1 to {most}"))
}

fn choice<T: Copy>(value: &[u8], choices: &[T], name: fn(T) -> &'static str) -> Result<T, String> {
    let chosen = choices
        .iter()
        .find(|&&it| name(it).as_bytes() == Keyword::new(value).name());
    let names = || {
        choices
            .iter()
            .map(|&it| name(it))
            .collect::<Vec<_>>()
            .join(", ")
    };
    chosen
        .copied()
        .ok_or_else(|| format!("it is one of {}", names()))
}

/// A colon parts a name from its password in `AUTH`, and a slash parts a tenant from its login.
pub(super) fn valid_name(word: &[u8]) -> Result<&str, Error> {
    let allowed = |it: char| !it.is_whitespace() && !it.is_control() && !matches!(it, ':' | '/');
    let text = Some(word)
        .filter(|it| (1..=NAME_BYTES).contains(&it.len()))
        .and_then(|it| str::from_utf8(it).ok());
    text.filter(|text| text.chars().all(allowed))
        .ok_or_else(|| {
            Error::new(format!(
                "ERR a name has 1 to {NAME_BYTES} bytes of text, without spaces, colons or slashes"
            ))
        })
}

pub(super) fn audit(what: &str, tenant: &str, login: Option<&str>) {
    tracing::info!(target: crate::OPERATOR_LOG, tenant, login, "{what}");
}

/// The password that was given, or a new one together with its text.
fn given_or_generated(password: Option<Password>) -> (Password, Option<String>) {
    password
        .map(|password| (password, None))
        .unwrap_or_else(|| {
            let text = Password::generate();
            (Password::new(text.as_bytes()), Some(text))
        })
}

impl Admin<'_> {
    pub(super) fn tenant_create(&mut self, args: Args<'_>) -> Result<(), Error> {
        self.require_password()?;
        let (name, changes) = (
            valid_name(args.at(2))?,
            Changes::parse(args.skip(3), TENANT_OPTIONS)?,
        );
        let (password, generated) = given_or_generated(changes.password);
        let login = Login {
            role: Role::Full,
            password: Some(password),
        };
        let ticket = self.file_ticket(&changes)?;
        let created =
            self.shared
                .tenants
                .create(name, login, changes.applied_to(Quotas::default()));
        *created.map_err(Error::new)?.file_ticket.lock() = ticket;
        audit("created a tenant", name, None);
        self.reply_with(generated);
        Ok(())
    }

    pub(super) async fn tenant_set(&mut self, args: Args<'_>) -> Result<(), Error> {
        let (tenant, changes) = (
            self.find_tenant(args.at(2))?,
            Changes::parse(args.skip(3), TENANT_OPTIONS)?,
        );
        if args.len() == 3 {
            return Err(Error::new(format!(
                "ERR TENANT SET needs at least one of {}",
                TENANT_OPTIONS.join(", ")
            )));
        }
        if changes.password.is_some() && tenant.name == OPERATOR {
            return Err(Error::new(
                "ERR the operator's password comes from HITHER_PASSWORD or the configuration file",
            ));
        }
        let ticket = self.file_ticket(&changes)?;
        self.shared
            .tenants
            .change(&tenant, &|quotas| changes.applied_to(quotas))
            .await
            .map_err(Error::new)?;
        if changes.attach.is_some() {
            *tenant.file_ticket.lock() = ticket;
        }
        if changes.password.is_some() {
            tenant.set_login(
                "",
                Some(Login {
                    role: Role::Full,
                    password: changes.password,
                }),
            );
        }
        audit("changed a tenant", &tenant.name, None);
        self.out.ok();
        Ok(())
    }

    pub(super) async fn tenant_drop(&mut self, args: Args<'_>) -> Result<(), Error> {
        let name = self.find_tenant(args.at(2))?.name.clone();
        if name == OPERATOR {
            return Err(Error::new(
                "ERR the tenant 'default' is the operator's, and cannot be dropped",
            ));
        }
        if self.shared.tenants.remove(&name).await {
            audit("dropped a tenant", &name, None);
        }
        self.out.ok();
        Ok(())
    }

    pub(super) async fn login_set(&mut self, args: Args<'_>) -> Result<(), Error> {
        self.require_password()?;
        let (tenant, name) = (self.find_tenant(args.at(2))?, valid_name(args.at(3))?);
        let changes = Changes::parse(args.skip(4), LOGIN_OPTIONS)?;
        let before = tenant.login(name);
        if before.is_none() && tenant.logins().len() >= LOGINS {
            return Err(Error::new(format!(
                "ERR a tenant has at most {LOGINS} further logins"
            )));
        }
        let role = changes
            .role
            .or(before.map(|it| it.role))
            .ok_or_else(|| Error::new("ERR a new login needs a ROLE"))?;
        let (password, generated) =
            given_or_generated(changes.password.or(before.and_then(|it| it.password)));
        tenant.set_login(
            name,
            Some(Login {
                role,
                password: Some(password),
            }),
        );
        audit("set a login", &tenant.name, Some(name));
        if role != Role::Full {
            self.shared
                .tenants
                .shut_out(&tenant, name)
                .await
                .map_err(Error::new)?;
        }
        self.reply_with(generated);
        Ok(())
    }

    pub(super) async fn tenant_reset(&mut self, args: Args<'_>) -> Result<(), Error> {
        let tenant = self.find_tenant(args.at(2))?;
        self.shared
            .tenants
            .reset(&tenant)
            .await
            .map_err(Error::new)?;
        if let Some(ledger) = tenant.ledger() {
            let store = tenant.store();
            (ledger.sync(store.version(), store.losses()).await).map_err(super::unsaved)?;
        }
        audit("emptied a tenant", &tenant.name, None);
        self.out.ok();
        Ok(())
    }

    pub(super) async fn login_drop(&mut self, args: Args<'_>) -> Result<(), Error> {
        let (tenant, name) = (self.find_tenant(args.at(2))?, valid_name(args.at(3))?);
        tenant
            .login(name)
            .ok_or_else(|| Error::new(format!("ERR no such login '{}/{name}'", tenant.name)))?;
        tenant.set_login(name, None);
        audit("dropped a login", &tenant.name, Some(name));
        self.shared
            .tenants
            .shut_out(&tenant, name)
            .await
            .map_err(Error::new)?;
        self.out.ok();
        Ok(())
    }

    fn file_ticket(&self, changes: &Changes) -> Result<Option<Ticket>, Error> {
        let claim = || self.shared.capacity.claim(false).map_err(Error::new);
        (changes.attach == Some(true)).then(claim).transpose()
    }

    pub(super) fn require_password(&self) -> Result<(), Error> {
        let refusal = "ERR there can be no other tenants or logins until the operator has a password: \
            set HITHER_PASSWORD and restart the server";
        self.shared
            .has_password
            .then_some(())
            .ok_or_else(|| Error::new(refusal))
    }

    /// A generated password is shown this once.
    fn reply_with(&mut self, generated: Option<String>) {
        match generated {
            Some(password) => self.out.bulk(password),
            None => self.out.ok(),
        }
    }
}
