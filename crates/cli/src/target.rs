//! The server that a subcommand talks to.

use anyhow::Result;
use hither_client::{Client, Error, Options};

use crate::exit::Exit;

/// The flag that names a server.
#[derive(clap::Args)]
pub struct Target {
    /// The server: redis://[[USER]:PASSWORD@]HOST[:PORT][/DB], rediss://... or unix:///PATH.
    /// Without a password in the URL, that in HITHER_PASSWORD is used
    #[arg(
        long,
        global = true,
        env = "HITHER_URL",
        hide_env_values = true,
        default_value = "redis://127.0.0.1:6379"
    )]
    url: String,
}

impl Target {
    pub fn options(&self) -> Result<Options> {
        let options = Options::from_url(&self.url)?;
        Ok(match std::env::var("HITHER_PASSWORD") {
            Ok(password) if !password.is_empty() && !options.has_password() => {
                options.password(password)
            }
            _ => options,
        })
    }

    pub fn connect(&self) -> Result<Client> {
        Self::connect_with(&self.options()?)
    }

    /// A connection that waits for a reply however long it takes.
    pub fn connect_patiently(&self) -> Result<Client> {
        Self::connect_with(&self.options()?.timeout(None))
    }

    /// Connects with a variation on [`Self::options`].
    pub fn connect_with(options: &Options) -> Result<Client> {
        options.connect().map_err(|error| match error {
            Error::Login(_) if !options.has_password() => Exit::Refused
                .because("the server wants a password; set HITHER_PASSWORD, or put it in --url"),
            Error::Login(reply) if reply.code() == "WRONGPASS" => Exit::Refused.because(
                "cannot log in: the user name or the password is wrong; check HITHER_PASSWORD, or the \
                 password in --url, which comes first. A tenant's name goes there too: redis://NAME@HOST",
            ),
            Error::Connect { address, cause } => Exit::NoServer.because(format!(
                "cannot connect to {address}: {cause}; start `hither serve`, or name the server with --url"
            )),
            other => other.into(),
        })
    }
}
