//! What to start, and how to tell that it is ready.

use std::{
    ffi::{OsStr, OsString},
    io,
    net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener},
    path::PathBuf,
    process::Command,
};

use crate::{Error, Server, process::Process, valkey_program};

const PORT_ATTEMPTS: usize = 5;

/// A server that has not started yet. It inherits none of this process's `HITHER_*` variables, nor
/// its supervisor, which would take that server's start and stop for this process's.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    hither: Option<PathBuf>,
    leading_args: Vec<OsString>,
    args: Vec<OsString>,
    variables: Vec<(OsString, OsString)>,
    password: Option<String>,
    cores: Vec<usize>,
    address: Option<IpAddr>,
}

impl Launch {
    /// `hither serve`, from this binary.
    pub fn hither(binary: impl Into<PathBuf>) -> Self {
        let hither = Some(binary.into());
        Self {
            hither,
            ..Self::default()
        }
    }

    /// `valkey-server`, saving nothing to disk.
    pub fn valkey() -> Self {
        Self::default()
    }

    /// Puts these before `serve`, for a program that is an interpreter.
    pub fn leading_args(mut self, args: &[OsString]) -> Self {
        self.leading_args = args.to_vec();
        self
    }

    /// Adds flags.
    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        (self.args).extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    /// Adds an environment variable.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Gives the operator a password, which [`Server::options`] then logs in with.
    pub fn password(mut self, password: impl Into<String>) -> Self {
        self.password = Some(password.into());
        self
    }

    /// Has it listen at this address of a private [`Network`](crate::Network), and not on loopback.
    pub fn bind(mut self, address: IpAddr) -> Self {
        self.address = Some(address);
        self
    }

    /// Keeps the server, and any process that it starts, on these cores.
    pub fn cores(mut self, cores: &[usize]) -> Self {
        self.cores = cores.to_vec();
        self
    }

    /// Starts the server and waits until it listens.
    pub fn start(&self) -> Result<Server, Error> {
        if let Some(binary) = &self.hither {
            return self.start_hither(Command::new(binary));
        }
        // Valkey cannot pick its own port, and another process may take the one picked for it.
        for _ in 1..PORT_ATTEMPTS {
            match self.start_valkey() {
                Err(Error::NotReady { log, .. }) if log.contains("Address already in use") => {}
                outcome => return outcome,
            }
        }
        self.start_valkey()
    }

    fn start_hither(&self, mut command: Command) -> Result<Server, Error> {
        command.args(&self.leading_args).arg("serve");
        if !self.args.iter().any(|arg| arg == "--port") {
            command.args(["--port", "0"]);
        }
        command.args(self.address.map(|it| format!("--bind={it}")));
        for (name, _) in std::env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"HITHER_") || name == "NOTIFY_SOCKET" {
                command.env_remove(name);
            }
        }
        command.envs(self.password.iter().map(|it| ("HITHER_PASSWORD", it)));
        let (process, line) = self.spawn(command, tempfile::tempdir()?, "Hither is ready on ")?;
        let address = address_after(&line, "ready on ");
        let address = address.ok_or_else(|| io::Error::other(format!("no address in: {line}")))?;
        let tls_address = address_after(&line, "TLS on ");
        Ok(Server {
            process,
            address,
            tls_address,
            ready_line: line,
            password: self.password.clone(),
        })
    }

    fn start_valkey(&self) -> Result<Server, Error> {
        let host = self.address.unwrap_or(Ipv4Addr::LOCALHOST.into());
        let address = TcpListener::bind((host, 0))?.local_addr()?;
        let directory = tempfile::tempdir()?;
        let mut command = Command::new(valkey_program("valkey-server")?);
        command.args([
            "--bind",
            &host.to_string(),
            "--port",
            &address.port().to_string(),
        ]);
        command.args(["--save", "", "--appendonly", "no", "--dir"]);
        command.arg(directory.path());
        command.args(self.password.iter().flat_map(|it| ["--requirepass", it]));
        let (process, ready_line) =
            self.spawn(command, directory, "Ready to accept connections")?;
        Ok(Server {
            process,
            address,
            tls_address: None,
            ready_line,
            password: self.password.clone(),
        })
    }

    fn spawn(
        &self,
        mut command: Command,
        directory: tempfile::TempDir,
        ready: &'static str,
    ) -> Result<(Process, String), Error> {
        command.args(&self.args).envs(self.variables.clone());
        Process::start(command, directory, self.cores.clone(), ready)
    }
}

/// The address that follows `label`, as loopback if the server listens everywhere.
pub(crate) fn address_after(line: &str, label: &str) -> Option<SocketAddr> {
    let word = line.split_once(label)?.1.split(' ').next()?;
    let mut address: SocketAddr = word.trim_end_matches([',', '.', ';']).parse().ok()?;
    if address.ip().is_unspecified() {
        address.set_ip(match address {
            SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
            SocketAddr::V6(_) => std::net::Ipv6Addr::LOCALHOST.into(),
        });
    }
    Some(address)
}
