//! Connections that stay open from one run to the next, so that no run pays for connecting.

use std::thread;

use hither_client::Options;
use rustix::process::{Resource, getrlimit, setrlimit};

use crate::{Error, Plan, Report, Until, Workload, driver::Driver};

/// A source of load. After a run has failed, it is of no further use.
pub struct Generator {
    drivers: Vec<Driver>,
}

impl Generator {
    /// Connects with each of `logins`, one for each tenant.
    pub fn connect(logins: &[Options], plan: &Plan) -> Result<Self, Error> {
        plan.check()?;
        allow_many_sockets();
        let drivers = (0..plan.threads).map(|index| {
            let own = Plan {
                connections: share(plan.connections as u64, plan.threads, index) as usize,
                rate: plan.rate.map(|rate| rate / plan.threads as f64),
                ..plan.clone()
            };
            Driver::connect(logins, own, index as u64)
        });
        Ok(Self {
            drivers: drivers.collect::<Result<_, _>>()?,
        })
    }

    /// Makes later runs an open loop of so many requests a second, on the same connections.
    pub fn set_rate(&mut self, rate: f64) -> Result<(), Error> {
        Plan {
            rate: Some(rate),
            ..Plan::default()
        }
        .check()?;
        let each = rate / self.drivers.len() as f64;
        self.drivers
            .iter_mut()
            .for_each(|it| it.plan.rate = Some(each));
        Ok(())
    }

    /// Offers load, waits for every reply, and fails unless each was right.
    pub fn run(&mut self, workload: &dyn Workload, until: Until) -> Result<Report, Error> {
        let threads = self.drivers.len();
        let mut report = Report::new();
        thread::scope(|scope| {
            let runs = self.drivers.iter_mut().enumerate().map(|(index, driver)| {
                let until = match until {
                    Until::Sent(total) => Until::Sent(share(total, threads, index)),
                    Until::Elapsed(_) => until,
                };
                scope.spawn(move || driver.run(workload, until))
            });
            for run in runs.collect::<Vec<_>>() {
                report.merge(
                    run.join()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?,
                );
            }
            Ok::<_, Error>(())
        })?;
        match report.faults.first {
            None => Ok(report),
            Some(_) => Err(Error::Faulty(report.faults)),
        }
    }
}

/// Part number `index` of `total`, split as evenly as whole numbers allow.
fn share(total: u64, parts: usize, index: usize) -> u64 {
    total / parts as u64 + u64::from((index as u64) < total % parts as u64)
}

/// The usual soft limit is 1,024 open files. If it cannot be raised, a later `connect` says so.
fn allow_many_sockets() {
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.maximum;
    let _ = setrlimit(Resource::Nofile, limit);
}
