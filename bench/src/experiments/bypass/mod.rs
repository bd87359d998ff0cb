//! The datagram transport beside TCP, between two network namespaces that one veth pair joins.
//!
//! An XDP program changes how its veth delivers every packet, so the server that has one gets a pair
//! to itself, and TCP is measured at its best on another that is just like it.

pub mod lists;
pub mod requests;

use std::time::Duration;

use anyhow::{Context, Result};
use hither_client::Transport;
use hither_launch::{Launch, Network, Server};
use hither_load::{Generator, Plan, Report, Until, Workload};
use rustix::process::{Pid, Signal, kill_process};

use crate::{Table, rig::Rig};

/// A server on a network. It runs only while it is being used, since one that polls would take half
/// of the core that they all share.
struct Site<'a> {
    network: &'a Network,
    server: Server,
}

impl<'a> Site<'a> {
    fn start(network: &'a Network, launch: Launch) -> Result<Self> {
        let launch = launch.bind(Network::SERVER[0]);
        let server = network.server.run(|| launch.start())?;
        let site = Self { network, server };
        site.signal(Signal::STOP)?;
        Ok(site)
    }

    /// Hither, polling if the load has another core, and with AF_XDP if `bypasses`.
    fn hither(rig: &Rig, network: &'a Network, bypasses: bool) -> Result<Self> {
        let launch = rig
            .on_one_core(rig.launch_hither())
            .args(["--udp-port", "0"]);
        let launch = launch.args((rig.cores.len() > 1).then_some("--busy-poll"));
        Self::start(
            network,
            launch.args(bypasses.then(|| format!("--xdp={}", Network::INTERFACE))),
        )
    }

    fn signal(&self, signal: Signal) -> Result<()> {
        let pid = Pid::from_raw(self.server.pid().try_into()?).context("the server has no id")?;
        Ok(kill_process(pid, signal)?)
    }

    /// Runs `work` on the client's side, with the server awake.
    fn serve<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        self.signal(Signal::CONT)?;
        let outcome = self.network.client.run(work);
        self.signal(Signal::STOP)?;
        outcome
    }

    fn prepare(&self, workload: &dyn Workload) -> Result<()> {
        self.serve(|| Ok(workload.prepare(&mut self.server.connect()?)?))
    }

    /// A closed loop with one request under way on each connection, and so one in each packet.
    fn load(&self, rig: &Rig, transport: Transport, connections: usize) -> Result<Load<'_>> {
        let plan = Plan {
            connections,
            transport,
            interface: (transport == Transport::Xdp).then(|| Network::INTERFACE.to_owned()),
            ..rig.plan(1)
        };
        let generator = self.serve(|| Ok(Generator::connect(&[self.server.options()], &plan)?))?;
        Ok(Load {
            site: self,
            generator,
        })
    }
}

struct Load<'a> {
    site: &'a Site<'a>,
    generator: Generator,
}

impl Load<'_> {
    fn run(&mut self, workload: &dyn Workload, length: Duration) -> Result<Report> {
        (self.site).serve(|| Ok(self.generator.run(workload, Until::Elapsed(length))?))
    }
}

/// What stands for the results where this process cannot make networks.
fn excuse() -> Option<Table> {
    let mut table = Table::new("Not run on this machine.", &["", "Why"]);
    table.add("Kernel bypass", [Network::obstacle()?.to_owned()], None);
    Some(table)
}
