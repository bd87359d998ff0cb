//! How load is offered.

use std::time::Duration;

use hither_client::Transport;

use crate::Error;

/// The shape of the load, whatever its requests are.
#[derive(Clone, Debug)]
pub struct Plan {
    /// Connections over all tenants, each of which gets at least one in each thread. In a closed loop
    /// this many batches are under way at any time, however many tenants there are.
    pub connections: usize,
    /// Opens at least this many sockets in each thread, and uses them in turn, with no more batches under way.
    pub least_sockets: usize,
    /// Requests in a batch, which is sent with one write.
    pub pipeline: usize,
    /// Requests a second, for an open loop: batches are due at random (Poisson) moments, whether or not
    /// replies have come, and latency counts from when they were due. `None` is a closed loop.
    pub rate: Option<f64>,
    /// The Zipfian skew with which each batch draws its tenant.
    pub tenant_skew: f64,
    /// Threads that share the connections and the rate.
    pub threads: usize,
    /// Whether to poll and never sleep. It takes a core, and keeps wake-ups out of the latencies.
    pub spin: bool,
    /// How requests travel, whatever the logins say.
    pub transport: Transport,
    /// The network interface for AF_XDP.
    pub interface: Option<String>,
    /// How long the server may stay silent while replies are due.
    pub patience: Duration,
}

/// When a run stops sending. It then waits for the replies that are due.
#[derive(Clone, Copy, Debug)]
pub enum Until {
    /// After this long.
    Elapsed(Duration),
    /// After exactly this many requests.
    Sent(u64),
}

/// The most requests that one thread has under way. It bounds the generator's memory.
pub(crate) const MOST_OUTSTANDING: usize = 1 << 22;

impl Default for Plan {
    fn default() -> Self {
        Self {
            connections: 50,
            least_sockets: 0,
            pipeline: 1,
            rate: None,
            tenant_skew: 0.0,
            threads: 1,
            spin: false,
            transport: Transport::Tcp,
            interface: None,
            patience: Duration::from_secs(30),
        }
    }
}

impl Plan {
    /// Fails, naming the setting, if this plan cannot be run.
    pub fn check(&self) -> Result<(), Error> {
        let problem = if self.connections == 0 || self.pipeline == 0 || self.threads == 0 {
            "connections, pipeline and threads must each be at least 1".to_owned()
        } else if self.threads > self.connections {
            "each thread needs at least one connection".to_owned()
        } else if self.connections.saturating_mul(self.pipeline) > MOST_OUTSTANDING {
            format!("connections times pipeline must be at most {MOST_OUTSTANDING}")
        } else if (self.transport == Transport::Xdp) != self.interface.is_some() {
            "the transport xdp needs an interface, and no other takes one".to_owned()
        } else if self.transport == Transport::Xdp && self.threads > 1 {
            "the transport xdp takes one thread, since an interface's queues serve one reader"
                .to_owned()
        } else if self.rate.is_some_and(|rate| !(1.0..=1e9).contains(&rate)) {
            "the rate must be from 1 to 1000000000 requests a second".to_owned()
        } else {
            return crate::Distribution::new(1, self.tenant_skew).map(drop);
        };
        Err(Error::Invalid(problem))
    }
}
