//! Starting a server from its settings.

use std::{fs, io, net::SocketAddr, sync::Arc};

use hither_limits::connections::PASSWORD_BYTES;
use hither_runtime::Compiler;
use hither_store::{Lifeline, Pool};
use hither_web::Condition;

use crate::{
    Settings,
    capacity::Capacity,
    door,
    durability::{self, Progress, Recovered},
    executor::{self, Background, Executor},
    functions::Functions,
    net::{Listener, TlsAcceptor},
    shared::Shared,
    tenants::{Login, OPERATOR, Password, Quotas, Role, Tenants},
    web::Web,
};

/// Why a server did not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// A port or a path is not to be had.
    #[error("cannot listen on {place}: {cause}{}", listening_advice(.cause, .flag))]
    Listen {
        /// The address or the path.
        place: String,
        /// The flag that chose it.
        flag: &'static str,
        /// What the kernel said.
        cause: io::Error,
    },
    /// AF_XDP is not to be had on an interface, perhaps only because it is not yet up.
    #[error("cannot use AF_XDP on {name}: {cause}")]
    Interface {
        /// The interface's name.
        name: String,
        /// What is wrong, with the remedy.
        cause: io::Error,
    },
    /// The settings cannot work.
    #[error("{0}")]
    Settings(String),
    /// The directory cannot be used as it is. Nothing in it has been overwritten.
    #[error(transparent)]
    Directory(#[from] hither_journal::Error),
    /// The machine refused a thread, a mapping or the like.
    #[error("cannot start the server: {0}")]
    System(#[from] io::Error),
}

fn listening_advice(cause: &io::Error, flag: &str) -> String {
    match cause.kind() {
        io::ErrorKind::AddrInUse => format!(". Stop what is there, or choose another with {flag}"),
        io::ErrorKind::AddrNotAvailable if flag == "--metrics-port" => {
            ". Give --metrics-bind, or without it --bind, an address of this machine".to_owned()
        }
        io::ErrorKind::AddrNotAvailable => ". Give --bind an address of this machine".to_owned(),
        io::ErrorKind::PermissionDenied => {
            format!(". This user may not listen there; choose another with {flag}")
        }
        io::ErrorKind::NotFound => ". Make its directory first".to_owned(),
        _ => String::new(),
    }
}

/// A running server. Its threads end with the process; dropping it removes its Unix socket.
pub struct Server {
    shared: Arc<Shared>,
    recovered: Option<Recovered>,
    web: Option<Arc<Web>>,
}

impl Server {
    /// Starts to serve. `password` is the operator's, and `compiler` compiles libraries.
    pub fn start(
        mut settings: Settings,
        password: Option<&[u8]>,
        compiler: Compiler,
        javascript_engine: &'static [u8],
        progress: Progress<'_>,
    ) -> Result<Self, StartError> {
        if settings.fsync.is_some() && settings.dir.is_none() {
            return Err(StartError::Settings(
                "--fsync needs --dir: without it nothing is written to disk".to_owned(),
            ));
        }
        if password.is_some_and(|password| password.is_empty() || password.len() > PASSWORD_BYTES) {
            return Err(StartError::Settings(format!(
                "the operator's password must have 1 to {PASSWORD_BYTES} bytes"
            )));
        }
        let acceptor = load_tls(&settings)?;
        let listen = |address, port: Option<u16>, flag| {
            (port.map(|port| listen_on(SocketAddr::new(address, port), flag))).transpose()
        };
        let tls = listen(settings.bind, settings.tls_port, "--tls-port")?;
        let metrics_bind = *settings.metrics_bind.get_or_insert(settings.bind);
        let http = listen(metrics_bind, settings.metrics_port, "--metrics-port")?;
        settings.metrics_port = http
            .as_ref()
            .map(Listener::address)
            .transpose()?
            .map(|it| it.port());
        let tcp = listen_on(SocketAddr::new(settings.bind, settings.port), "--port")?;
        let tls_address = tls.as_ref().map(Listener::address);
        let addresses = (tcp.address()?, tls_address.transpose()?);
        let shared = Arc::new(assemble(
            settings,
            addresses,
            acceptor,
            password,
            compiler,
            javascript_engine,
        )?);
        // It comes first, to tell whoever asks that the directory is being read.
        let web = http.map(|it| Web::start(&shared, it)).transpose()?;
        let recovered = populate(&shared, password, progress)?;
        let unix = shared.settings.socket.as_deref().map(|path| {
            let place = path.display().to_string();
            Listener::unix(path).map_err(|cause| StartError::Listen {
                place,
                flag: "--socket",
                cause,
            })
        });
        let unix = unix.transpose()?;
        for listener in unix.into_iter().chain([tcp]) {
            door::open(&shared, listener, None);
        }
        if let Some(listener) = tls {
            door::open(&shared, listener, shared.tls.clone());
        }
        web.iter().for_each(|web| web.enter(Condition::Ready));
        Ok(Self {
            shared,
            recovered,
            web,
        })
    }

    /// What it found in its directory, if it has one.
    pub fn recovered(&self) -> Option<Recovered> {
        self.recovered
    }

    /// Puts every write on disk. Any later reply waits for the disk, so the process may end at once.
    pub fn close(&self) -> Result<(), hither_journal::Error> {
        self.web
            .iter()
            .for_each(|web| web.enter(Condition::Stopping));
        self.shared
            .tenants
            .journal
            .get()
            .map_or(Ok(()), |journal| journal.close())
    }

    /// Where it listens for plain TCP.
    pub fn address(&self) -> SocketAddr {
        self.shared.address
    }

    /// Where it listens for TLS.
    pub fn tls_address(&self) -> Option<SocketAddr> {
        self.shared.tls_address
    }

    /// Where it takes datagrams, in words.
    pub fn datagram_ports(&self) -> Option<&str> {
        Some(&self.shared.datagrams.as_ref()?.description)
    }

    /// Where its metrics port is.
    pub fn metrics_url(&self) -> Option<String> {
        let settings = &self.shared.settings;
        let address = SocketAddr::new(settings.metrics_bind?, settings.metrics_port?);
        let scheme = if settings.metrics_tls {
            "https"
        } else {
            "http"
        };
        Some(format!("{scheme}://{address}"))
    }

    /// The number of workers.
    pub fn workers(&self) -> usize {
        self.shared.executor.workers()
    }

    /// The memory of all tenants together.
    pub fn memory_bytes(&self) -> usize {
        self.shared.tenants.pool.limit_bytes()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some(path) = &self.shared.settings.socket {
            let _ = fs::remove_file(path);
        }
    }
}

fn listen_on(address: SocketAddr, flag: &'static str) -> Result<Listener, StartError> {
    Listener::tcp(address).map_err(|cause| StartError::Listen {
        place: address.to_string(),
        flag,
        cause,
    })
}

fn load_tls(settings: &Settings) -> Result<Option<TlsAcceptor>, StartError> {
    let refuse = |cause: &str| Err(StartError::Settings(cause.to_owned()));
    if settings.metrics_tls && settings.metrics_port.is_none() {
        return refuse("--metrics-tls needs --metrics-port");
    }
    let is_wanted = settings.tls_port.is_some() || settings.metrics_tls;
    match (is_wanted, &settings.tls_cert, &settings.tls_key) {
        (false, None, None) => Ok(None),
        (true, Some(certificate), Some(key)) => TlsAcceptor::start(&certificate.get(), &key.get())
            .map(Some)
            .map_err(StartError::Settings),
        _ if settings.metrics_tls => refuse("--metrics-tls needs --tls-cert and --tls-key"),
        _ => refuse("TLS needs all of --tls-port, --tls-cert and --tls-key"),
    }
}

fn assemble(
    mut settings: Settings,
    (address, tls_address): (SocketAddr, Option<SocketAddr>),
    tls: Option<TlsAcceptor>,
    password: Option<&[u8]>,
    compiler: Compiler,
    javascript_engine: &'static [u8],
) -> Result<Shared, StartError> {
    let (workers, memory_bytes) = (settings.worker_count(), settings.memory_bytes());
    let (datagrams, devices) = crate::datagrams::listen(&settings, workers)?;
    settings.udp_port = datagrams.as_ref().map(|it| it.first_port);
    // `CONFIG GET` shows what is in effect, and not that the choice was left to the server.
    (settings.workers, settings.memory) = (workers.try_into().ok(), Some(memory_bytes));
    (settings.port, settings.tls_port) = (address.port(), tls_address.map(|it| it.port()));
    settings.fsync.get_or_insert_default();
    crate::allocator::map_large_buffers();
    let http_files = settings.metrics_port.map_or(0, |_| hither_web::FILES);
    let capacity = Capacity::new(
        workers,
        http_files + datagrams.as_ref().map_or(0, |it| it.files()),
    );
    // Freeing has a thread of its own, so that it never waits behind slower work on arenas.
    let (background, disposer) = (Background::start("arenas")?, Background::start("disposer")?);
    let handle = disposer.clone();
    hither_store::set_disposer(move |thing| handle.submit(|| drop(thing)));
    let executor = Executor::start(
        devices,
        executor::Options {
            busy_poll: settings.busy_poll,
            workers,
            pin: settings.pin,
            steal: settings.steal,
            spin_us: settings.spin_us.clone(),
        },
    )?;
    let operator_quotas = Quotas {
        memory_bytes,
        connections: capacity.most_connections.try_into().unwrap_or(u32::MAX),
        attach: true,
        ..Quotas::default()
    };
    let tenants = Tenants::new(
        Pool::new(memory_bytes),
        executor.clone(),
        background,
        Functions::new(compiler, javascript_engine)?,
        operator_quotas,
    );
    Ok(Shared {
        lifeline: settings
            .socket
            .as_ref()
            .map(|_| Lifeline::hold())
            .transpose()?,
        settings,
        address,
        tls_address,
        tls,
        has_password: password.is_some(),
        run_id: format!("{}{:08x}", Password::generate(), std::process::id()),
        anonymous: executor.share(1),
        disposer,
        executor,
        tenants,
        datagrams,
        capacity,
    })
}

/// Brings back the directory's tenants, and makes the operator's if that is not among them.
fn populate(
    shared: &Arc<Shared>,
    password: Option<&[u8]>,
    progress: Progress<'_>,
) -> Result<Option<Recovered>, StartError> {
    let (tenants, settings) = (&shared.tenants, &shared.settings);
    let operator = Login {
        role: Role::Operator,
        password: password.map(Password::new),
    };
    let recover = |path| durability::recover(tenants, (path, settings), operator, progress);
    let recovered = settings.dir.as_deref().map(recover).transpose()?;
    if tenants.get(OPERATOR).is_none() {
        tenants
            .create(OPERATOR, operator, tenants.operator_quotas)
            .map_err(StartError::Settings)?;
    }
    if recovered.is_some() {
        let mut name = String::new();
        while let Some(tenant) = tenants.after(&name) {
            if tenant.quotas().attach && tenant.name != OPERATOR {
                *tenant.file_ticket.lock() = shared.capacity.claim(false).ok();
            }
            name.clone_from(&tenant.name);
        }
        let tending = durability::tend_casualties(shared.clone());
        shared.executor.spawn(shared.executor.share(1), |_| tending);
    }
    Ok(recovered)
}
