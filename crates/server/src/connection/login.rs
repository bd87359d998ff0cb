//! The commands that work before login: `AUTH`, `HELLO`, `RESET` and `QUIT`.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use hither_commands::{Error, Keyword, ServerCommand};
use hither_limits::connections::{LOGIN_MS, NAME_BYTES, WRONG_PASSWORD_DELAY_MS};
use hither_resp::{Args, Protocol, parse_integer};

use super::{member::Member, session::Session};
use crate::{
    admin::{REDIS_VERSION, client_name},
    executor::sleep,
    tenants::{OPERATOR, Proof, Refusal, Role, Tally},
};

impl Session {
    pub(super) async fn run_login_command(
        &mut self,
        command: ServerCommand,
        args: Args<'_>,
    ) -> Result<(), Error> {
        match command {
            ServerCommand::Hello => return self.hello(args).await,
            ServerCommand::Auth => match args.len() {
                2 => self.authenticate(None, args.at(1)).await?,
                3 => self.authenticate(Some(args.at(1)), args.at(2)).await?,
                _ => return Err(Error::syntax()),
            },
            ServerCommand::Reset => {
                self.reset();
                return Ok(());
            }
            _ => self.closing = true,
        }
        self.out.ok();
        Ok(())
    }

    pub(super) fn start_login_clock(&mut self) {
        self.login_deadline
            .get_or_insert_with(|| Instant::now() + Duration::from_millis(LOGIN_MS));
    }

    pub(super) fn log_in_without_password(&mut self) -> Result<(), Error> {
        let proof = self
            .shared
            .tenants
            .check_password(OPERATOR.as_bytes(), b"")
            .ok_or_else(wrong_password)?;
        self.log_in(proof)
    }

    pub(super) fn log_out(&mut self) {
        self.end_batch();
        self.member = None;
        self.ticket.set_anonymous(&self.card.task);
        self.card.task.join(self.shared.anonymous.clone());
        self.start_login_clock();
    }

    fn reset(&mut self) {
        self.log_out();
        let mut details = self.card.details.lock();
        (details.name, details.protocol) = Default::default();
        drop(details);
        self.out.set_protocol(Protocol::Resp2);
        self.out.simple("RESET");
        self.start();
    }

    async fn authenticate(&mut self, user: Option<&[u8]>, password: &[u8]) -> Result<(), Error> {
        self.end_batch();
        if user.is_none() && !self.shared.has_password {
            return Err(Error::new(
                "ERR AUTH <password> called without any password configured for the default user. \
                 Are you sure your configuration is correct?",
            ));
        }
        let named_in_password = || {
            let colon = password
                .iter()
                .take(2 * NAME_BYTES + 2)
                .position(|&byte| byte == b':')?;
            self.shared
                .tenants
                .check_password(&password[..colon], &password[colon + 1..])
        };
        let proof = match user {
            Some(user) => self.shared.tenants.check_password(user, password),
            None => self
                .shared
                .tenants
                .check_password(OPERATOR.as_bytes(), password)
                .or_else(named_in_password),
        };
        match proof {
            Some(proof) => self.log_in(proof),
            None => {
                self.shared
                    .tenants
                    .note_wrong_password(&self.card.ends.peer);
                sleep(Duration::from_millis(WRONG_PASSWORD_DELAY_MS)).await;
                Err(wrong_password())
            }
        }
    }

    fn log_in(
        &mut self,
        Proof {
            tenant,
            name,
            login,
        }: Proof,
    ) -> Result<(), Error> {
        let admitted = match self.ticket.log_in(login.role == Role::Operator) {
            true => tenant.admit(&name, login, &self.card),
            false => Err(Refusal::ServerFull),
        };
        if admitted.is_err() && self.member.is_none() {
            self.ticket.set_anonymous(&self.card.task);
        }
        tenant.usage.add(Tally {
            logins: admitted.is_ok().into(),
            refused_logins: admitted.is_err().into(),
            ..Tally::default()
        });
        admitted.map_err(|refusal| explain(refusal, &tenant.name))?;
        self.card.details.lock().user = match name.as_str() {
            "" => tenant.name.clone(),
            name => format!("{}/{name}", tenant.name),
        };
        match &mut self.member {
            Some(member) if Arc::ptr_eq(&member.seat.tenant, &tenant) => {
                (member.role, member.link) = (login.role, None);
                member.subscriber.take_if(|_| login.role == Role::CallOnly);
            }
            member => {
                let keyspace = member
                    .as_ref()
                    .map_or(0, |member| member.transaction.keyspace());
                let new = Member::new(
                    self.shared.clone(),
                    self.card.clone(),
                    tenant.seat(&self.card),
                    login.role,
                );
                member.insert(Box::new(new)).transaction.select(keyspace);
                self.card.task.join(tenant.share.clone());
            }
        }
        tracing::debug!(
            peer = self.card.ends.peer,
            tenant = tenant.name,
            login = name,
            "logged in"
        );
        self.login_deadline = None;
        Ok(())
    }

    async fn hello(&mut self, args: Args<'_>) -> Result<(), Error> {
        let protocol = match args.get(1).map(parse_integer) {
            None => self.out.protocol(),
            Some(Some(2)) => Protocol::Resp2,
            Some(Some(3)) => Protocol::Resp3,
            Some(Some(_)) => return Err(Error::new("NOPROTO unsupported protocol version")),
            Some(None) => {
                return Err(Error::new(
                    "ERR Protocol version is not an integer or out of range",
                ));
            }
        };
        let (mut credentials, mut name, mut rest) = (None, None, args.skip(2));
        while let Some(option) = rest.get(0) {
            rest = match (Keyword::new(option).name(), rest.len()) {
                (b"auth", 3..) if credentials.replace((rest.at(1), rest.at(2))).is_none() => {
                    rest.skip(3)
                }
                (b"setname", 2..) if name.replace(client_name(rest.at(1))?).is_none() => {
                    rest.skip(2)
                }
                _ => {
                    return Err(Error::quoting(
                        "ERR Syntax error in HELLO option '",
                        option,
                        "'",
                    ));
                }
            };
        }
        if let Some((user, password)) = credentials {
            self.authenticate(Some(user), password).await?;
        }
        if self.member.is_none() {
            return Err(Error::new(
                "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO \
                 <proto> AUTH <user> <pass> option can be used to authenticate the client and select the \
                 RESP protocol version at the same time",
            ));
        }
        let mut details = self.card.details.lock();
        details.protocol = protocol;
        details.name = name.unwrap_or_else(|| std::mem::take(&mut details.name));
        drop(details);
        self.out.set_protocol(protocol);
        self.greet();
        Ok(())
    }

    fn greet(&mut self) {
        let out = &mut self.out;
        out.map(7);
        ["server", "hither", "version", REDIS_VERSION, "proto"]
            .into_iter()
            .for_each(|word| out.bulk(word));
        out.integer(if out.protocol() == Protocol::Resp3 {
            3
        } else {
            2
        });
        out.bulk("id");
        out.integer(self.card.id as i64);
        ["mode", "standalone", "role", "master", "modules"]
            .into_iter()
            .for_each(|word| out.bulk(word));
        out.array(0);
    }
}

fn explain(refusal: Refusal, tenant: &str) -> Error {
    const FULL: &str = "ERR max number of clients reached";
    Error::new(match refusal {
        Refusal::Gone => return wrong_password(),
        Refusal::ServerFull => format!("{FULL}: the server has no file descriptor to spare"),
        Refusal::Full(most) => format!("{FULL}: tenant '{tenant}' may have {most} connections"),
        Refusal::OutOfMemory => {
            format!("OOM tenant '{tenant}' has no memory for another connection")
        }
    })
}

fn wrong_password() -> Error {
    Error::new("WRONGPASS invalid username-password pair or user is disabled.")
}
