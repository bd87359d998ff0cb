//! The client. A reply always belongs to its request: a connection that falls out of step is closed.

use std::{fmt, os::fd::OwnedFd};

use crate::{
    Error, Options, Pipeline, Protocol, Result, ServerError, ToWords, Value, Words,
    connection::Connection,
};

/// One connection to a server.
pub struct Client {
    options: Options,
    connection: Option<Connection>,
}

impl Client {
    /// Connects to a URL of a form that [`Options::from_url`] reads.
    pub fn connect(url: &str) -> Result<Self> {
        Self::open(Options::from_url(url)?)
    }

    pub(crate) fn open(options: Options) -> Result<Self> {
        let connection = Some(Connection::open(&options)?);
        let mut client = Self {
            options,
            connection,
        };
        client.log_in().map_err(|error| match error {
            Error::Server(reply) if matches!(reply.code(), "WRONGPASS" | "NOAUTH") => {
                Error::Login(reply)
            }
            other => other,
        })?;
        Ok(client)
    }

    fn log_in(&mut self) -> Result<()> {
        let Options {
            user,
            password,
            protocol,
            database,
            ..
        } = self.options.clone();
        let has_login = user.is_some() || password.is_some();
        let password = password.unwrap_or_default();
        if protocol == Protocol::Resp3 {
            let login = ("AUTH", user.as_deref().unwrap_or("default"), password);
            self.command(("HELLO", 3, has_login.then_some(login)))?;
        } else if has_login {
            self.command(("AUTH", user, password))?;
        }
        if database != 0 {
            self.command(("SELECT", database))?;
        }
        Ok(())
    }

    /// Replaces the connection with a new one, made from the same options. Nothing is sent again,
    /// and what the old one held (`SELECT`, `WATCH`, an open `MULTI`) is gone.
    pub fn reconnect(&mut self) -> Result<()> {
        self.connection = None;
        *self = self.options.connect()?;
        Ok(())
    }

    /// Gives up the logged-in socket, for an event loop of your own. There is none to give under
    /// TLS, or after a failure.
    pub fn into_socket(self) -> Option<OwnedFd> {
        self.connection?.into_socket()
    }

    /// Runs one command, such as `("SET", key, 7)` or `["GET", "a"]`. An error reply is [`Error::Server`].
    pub fn command(&mut self, command: impl ToWords) -> Result<Value> {
        let mut replies = self.exchange(Pipeline::new().add(command))?;
        Ok(ServerError::check(replies.swap_remove(0))?)
    }

    /// Runs any number of commands without waiting between them, and returns each one's outcome.
    pub fn pipeline(&mut self, commands: &Pipeline) -> Result<Vec<Result<Value, ServerError>>> {
        let replies = self.exchange(commands)?;
        Ok(replies.into_iter().map(ServerError::check).collect())
    }

    fn exchange(&mut self, commands: &Pipeline) -> Result<Vec<Value>> {
        if commands.has_empty_command {
            return Err(Error::EmptyCommand);
        }
        let connection = self.connection.as_mut().ok_or(Error::Closed)?;
        let replies = connection.exchange(commands);
        replies.inspect_err(|_| self.connection = None)
    }

    /// The value of `key`, if it has one.
    pub fn get(&mut self, key: impl AsRef<[u8]>) -> Result<Option<Vec<u8>>> {
        match self.command(("GET", key.as_ref()))? {
            Value::Bulk(value) => Ok(Some(value)),
            Value::Null => Ok(None),
            other => Err(Error::Unexpected(other)),
        }
    }

    /// Gives `key` a value, with no expiry.
    pub fn set(&mut self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result<()> {
        self.command(("SET", key.as_ref(), value.as_ref()))
            .map(drop)
    }

    /// Loads a library of functions, and returns its name. It is an error if that name is taken.
    pub fn function_load(&mut self, library: impl AsRef<[u8]>) -> Result<String> {
        library_name(self.command(("FUNCTION", "LOAD", library.as_ref()))?)
    }

    /// Loads a library of functions in place of any of the same name, and returns that name.
    pub fn function_replace(&mut self, library: impl AsRef<[u8]>) -> Result<String> {
        library_name(self.command(("FUNCTION", "LOAD", "REPLACE", library.as_ref()))?)
    }

    /// Calls a function. Pass `()` for no keys or no arguments.
    pub fn fcall(&mut self, name: &str, keys: impl ToWords, args: impl ToWords) -> Result<Value> {
        let keys = Words::of(keys);
        self.command(("FCALL", name, keys.count(), keys, args))
    }

    /// Calls a function that is declared read-only.
    pub fn fcall_ro(
        &mut self,
        name: &str,
        keys: impl ToWords,
        args: impl ToWords,
    ) -> Result<Value> {
        let keys = Words::of(keys);
        self.command(("FCALL_RO", name, keys.count(), keys, args))
    }
}

fn library_name(reply: Value) -> Result<String> {
    let name = reply.as_str().map(str::to_owned);
    name.ok_or(Error::Unexpected(reply))
}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_struct("Client"))
            .field("options", &self.options)
            .field("is_connected", &self.connection.is_some())
            .finish()
    }
}
