//! The server as the metrics port sees it. All of this runs on that port's own thread.

mod figures;
mod probes;
mod watch;

use std::{
    io,
    net::SocketAddr,
    os::unix::net::UnixStream,
    sync::Arc,
    time::{Duration, SystemTime},
};

use hither_web::{Condition, Figure, Options, Source, Viewer, Watched};
use parking_lot::Mutex;

use self::{probes::Probes, watch::Watch};
use crate::{
    door,
    net::Listener,
    shared::Shared,
    tenants::{Role, Tenant},
};

pub(crate) struct Web {
    shared: Arc<Shared>,
    /// What it would be without a fault of the disk.
    phase: Mutex<Condition>,
    probes: Probes,
    started: SystemTime,
}

impl Web {
    /// Answers from now on, as a server that is still loading.
    pub fn start(shared: &Arc<Shared>, listener: Listener) -> io::Result<Arc<Self>> {
        let web = Arc::new(Self {
            shared: shared.clone(),
            phase: Mutex::new(Condition::Loading),
            probes: Probes::new(&shared.executor),
            started: SystemTime::now(),
        });
        let tls = shared.tls.clone().filter(|_| shared.settings.metrics_tls);
        let options = Options {
            has_console: shared.settings.console,
            tls: tls.map(|tls| Box::new(move || tls.config()) as _),
        };
        hither_web::serve(listener.0.into(), web.clone(), options).map(|()| web)
    }

    pub fn enter(&self, phase: Condition) {
        *self.phase.lock() = phase;
    }

    fn watch(&self, tenant: Arc<Tenant>) -> Box<dyn Watched> {
        let executor = self.shared.executor.clone();
        Box::new(Watch { tenant, executor })
    }
}

impl Source for Web {
    fn condition(&self) -> Condition {
        let journal = self.shared.tenants.journal.get();
        match *self.phase.lock() {
            Condition::Ready if journal.is_some_and(|it| it.fault().is_some()) => {
                Condition::DiskFault
            }
            phase => phase,
        }
    }

    fn stall(&self) -> Duration {
        self.probes.longest_wait(&self.shared.executor)
    }

    fn has_password(&self) -> bool {
        self.shared.has_password
    }

    fn log_in(&self, user: &[u8], password: &[u8], peer: SocketAddr) -> Option<Viewer> {
        let tenants = &self.shared.tenants;
        let Some(proof) = tenants.check_password(user, password) else {
            tenants.note_wrong_password(&peer.to_string());
            return None;
        };
        let share = proof.tenant.share.clone();
        Some(Viewer {
            bill: Arc::new(move |time| share.bill(time)),
            tenant: self.watch(proof.tenant),
            role: proof.login.role.name(),
            is_operator: proof.login.role == Role::Operator,
        })
    }

    fn tenant(&self, name: &str) -> Option<Box<dyn Watched>> {
        self.shared.tenants.get(name).map(|it| self.watch(it))
    }

    fn tenants_after(&self, name: &str, count: usize) -> Vec<Box<dyn Watched>> {
        let page = self.shared.tenants.page_after(name, count);
        page.into_iter().map(|it| self.watch(it)).collect()
    }

    fn figures(&self) -> Vec<Figure> {
        figures::of_server(&self.shared, self.started)
    }

    fn connect(&self, peer: SocketAddr, local: SocketAddr) -> io::Result<UnixStream> {
        let (near, far) = UnixStream::pair()?;
        near.set_nonblocking(true)?;
        far.set_nonblocking(true)?;
        door::let_in_relayed(&self.shared, far.into(), &peer.into(), &local.into());
        Ok(near)
    }
}
