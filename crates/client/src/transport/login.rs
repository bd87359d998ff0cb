//! The requests with which every connection starts.

use std::io;

use super::Connection;
use crate::{Error, Options, Pipeline, Protocol, Result, ServerError, Value, deadline::within};

pub(super) async fn log_in(connection: &mut Connection, options: &Options) -> Result<()> {
    let greeting = within(options.timeout, greet(connection, greeting(options))).await;
    // None of the caller's requests has gone out, so no error may say that one might have.
    let unreachable = |cause| Error::Connect {
        address: options.address.to_string(),
        cause,
    };
    greeting.map_err(|error| match error {
        Error::Server(reply) if matches!(reply.code(), "WRONGPASS" | "NOAUTH") => {
            Error::Login(reply)
        }
        Error::Lost(cause) => unreachable(cause),
        Error::Timeout(_) => unreachable(io::ErrorKind::TimedOut.into()),
        Error::Protocol(cause) => unreachable(io::Error::new(io::ErrorKind::InvalidData, cause)),
        other => other,
    })
}

fn greeting(options: &Options) -> Pipeline {
    let mut greeting = Pipeline::new();
    let user = options.user.as_deref();
    let has_login = user.is_some() || options.password.is_some();
    let password = options.password.as_deref().unwrap_or_default();
    // `HELLO` cannot leave out the user, as a password of the form `tenant:password` needs.
    let needs_auth =
        options.protocol == Protocol::Resp2 || user.is_none() && password.contains(':');
    if has_login && needs_auth {
        greeting.add(("AUTH", user, password));
    }
    if options.protocol == Protocol::Resp3 {
        let login = ("AUTH", user.unwrap_or("default"), password);
        greeting.add(("HELLO", 3, (has_login && !needs_auth).then_some(login)));
    }
    if options.database != 0 {
        greeting.add(("SELECT", options.database));
    }
    if let Some(name) = &options.name {
        greeting.add(("CLIENT", "SETNAME", name));
    }
    greeting
}

async fn greet(connection: &mut Connection, mut greeting: Pipeline) -> Result<()> {
    let mut due = greeting.len();
    while due > 0 {
        match ServerError::check(connection.next(&mut greeting.encoded).await?)? {
            Value::Push(_) => {}
            _ => due -= 1,
        }
    }
    Ok(())
}
