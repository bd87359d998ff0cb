//! What each path answers, and the checks that come first.

use std::{net::SocketAddr, sync::Arc};

use hither_limits::monitoring::{HTTP_REQUEST_SECONDS, WORKER_STALL_SECONDS};
use hyper::{
    Method, Request, StatusCode,
    body::Incoming,
    header::{ALLOW, HeaderValue},
    http::request::Parts,
};

use crate::{
    Condition, Source, Viewer,
    answer::{Answer, Refusal, TEXT, whole},
    console::{self, Console, Relay},
    guard,
    meter::Meter,
    metrics,
    seats::Seat,
    source::Scope,
    turns::Turns,
};

/// One connection.
pub(crate) struct Link {
    pub peer: SocketAddr,
    pub local: SocketAddr,
    pub seat: Seat,
    pub meter: Meter,
}

pub(crate) struct Site {
    source: Arc<dyn Source>,
    console: Option<Console>,
    turns: Turns,
}

impl Site {
    pub fn new(source: Arc<dyn Source>, has_console: bool) -> Self {
        Self {
            source,
            console: has_console.then(Console::default),
            turns: Turns::default(),
        }
    }

    pub async fn answer(&self, request: Request<Incoming>, link: &Link) -> Answer {
        link.meter.stop();
        let (request, body) = request.into_parts();
        let (allowed, is_allowed) = match request.uri.path() {
            console::COMMANDS => ("POST", request.method == Method::POST),
            _ => (
                "GET, HEAD",
                matches!(request.method, Method::GET | Method::HEAD),
            ),
        };
        if !is_allowed {
            let cause = format!("This route takes only {allowed}.");
            let mut answer = Refusal(StatusCode::METHOD_NOT_ALLOWED, cause).into_answer();
            (answer.headers_mut()).insert(ALLOW, HeaderValue::from_static(allowed));
            return answer;
        }
        let answered = match request.uri.path() {
            "/healthz" => self.check_health().map(|()| whole(TEXT, "ok\n")),
            "/readyz" => self.check_readiness().map(|()| whole(TEXT, "ready\n")),
            _ => self.answer_login(&request, body, link).await,
        };
        answered.unwrap_or_else(Refusal::into_answer)
    }

    /// Only what a restart would cure counts. Loading must not, or a large directory would never load.
    fn check_health(&self) -> Result<(), Refusal> {
        match self.source.stall().as_secs() {
            ..WORKER_STALL_SECONDS => Ok(()),
            _ => Err(unavailable("stalled: a worker does not run its tasks")),
        }
    }

    fn check_readiness(&self) -> Result<(), Refusal> {
        match self.source.condition() {
            Condition::Ready => self.check_health(),
            Condition::Loading => Err(unavailable(LOADING)),
            Condition::DiskFault => Err(unavailable("disk fault: writes are refused")),
            Condition::Stopping => Err(unavailable("stopping")),
        }
    }

    async fn answer_login(
        &self,
        request: &Parts,
        body: Incoming,
        link: &Link,
    ) -> Result<Answer, Refusal> {
        guard::check_site(request)?;
        if self.source.condition() == Condition::Loading {
            return Err(unavailable(LOADING));
        }
        let source = &*self.source;
        let credentials = guard::identify(source, &request.headers, link.peer)?;
        let mut viewer = guard::log_in(source, &credentials, link.peer).await?;
        let turn = Arc::new(self.turns.claim(&viewer)?);
        let busy = link.seat.occupy(HTTP_REQUEST_SECONDS);
        if let Some(start) = turn.start() {
            // The login may be revoked meanwhile, and dropping its tenant must not wait for this.
            drop(viewer);
            tokio::time::sleep_until(start).await;
            viewer = guard::log_in(source, &credentials, link.peer).await?;
        }
        link.meter.start(turn.clone());
        let mut answer = match (request.uri.path(), &self.console) {
            (console::COMMANDS, Some(_)) => {
                drop(viewer);
                let relay = Relay::open(source, (link.peer, link.local), &credentials).await?;
                relay.run(body, &busy).await?
            }
            _ => self.look(request, &viewer).await?,
        };
        answer.body_mut().held = Some(Box::new((turn, busy)));
        Ok(answer)
    }

    async fn look(&self, request: &Parts, viewer: &Viewer) -> Result<Answer, Refusal> {
        let (source, path) = (&*self.source, request.uri.path());
        let query = request.uri.query().unwrap_or_default().as_bytes();
        let parameter = |name: &str| {
            let found = url::form_urlencoded::parse(query).find(|pair| pair.0 == name);
            found.map(|pair| pair.1.into_owned())
        };
        let scope = self.scope(viewer, parameter("tenant"))?;
        let answered = match (path, &self.console) {
            ("/metrics", _) => Some(Ok(metrics::scrape(source, &scope).await)),
            (_, Some(console)) => console.look(source, viewer, &scope, path, &parameter).await,
            (_, None) => None,
        };
        answered.unwrap_or_else(|| {
            let console = match self.console {
                Some(_) => "the console at /",
                None => "no console",
            };
            let cause = format!("This port has /metrics, /healthz, /readyz and {console}.");
            Err(Refusal(StatusCode::NOT_FOUND, cause))
        })
    }

    /// A tenant sees itself. The operator sees the whole server, or the tenant that it names.
    fn scope(&self, viewer: &Viewer, named: Option<String>) -> Result<Scope, Refusal> {
        let own = viewer.tenant.name();
        let found = match named.as_deref() {
            None if viewer.is_operator => return Ok(Scope::Server),
            Some(name) if viewer.is_operator => self.source.tenant(name),
            Some(name) if name != own => {
                let cause = "Only the operator may see another tenant's figures.";
                return Err(Refusal::new(StatusCode::FORBIDDEN, cause));
            }
            // The name may have passed to a new tenant since the login.
            _ => (self.source.tenant(own)).filter(|it| it.serial() == viewer.tenant.serial()),
        };
        let missing = || Refusal::new(StatusCode::NOT_FOUND, "There is no such tenant.");
        found.map(Scope::Tenant).ok_or_else(missing)
    }
}

const LOADING: &str = "loading: the server is reading its directory";

fn unavailable(cause: &str) -> Refusal {
    Refusal::new(StatusCode::SERVICE_UNAVAILABLE, cause)
}
