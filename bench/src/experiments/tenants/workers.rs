//! One worker against two (Splinter's figure 7, Shredder's 6b).

use std::time::Duration;

use anyhow::Result;
use hither_load::{Workload, workloads::Call};

use super::{ACCESSES, FEW_TENANTS, Population};
use crate::{
    Axis, Plot, Table,
    contest::{Contender, Sample, interleave},
    experiments::heavy::Burner,
    figures::ratio,
    rig::Rig,
};

/// Enough that the load's own work is small beside it.
const COMPUTE: Duration = Duration::from_micros(20);
const NAMES: [&str; 2] = ["One worker", "Two workers"];

pub fn measure(rig: &Rig) -> Result<Table> {
    let servers = [
        rig.hither()?,
        rig.on_two_cores(rig.launch_hither()).start()?,
    ];
    let [one, two] = servers.map(|server| Population::new(rig, server, Some(FEW_TENANTS)));
    let populations = [one?, two?];
    let burn = Burner::time(&mut populations[0].server.connect()?)?.call(COMPUTE);
    for login in populations.iter().flat_map(Population::logins) {
        Call::noop().prepare(&mut login.connect()?)?;
    }
    let plan = rig.plan_beside_two_workers(32)?;

    let caption = format!(
        "{FEW_TENANTS} tenants at pipeline 32: server CPU time per operation, and throughput. {}",
        rig.where_load_runs()
    );
    let header = ["", NAMES[0], NAMES[1], "Gain", "Gain by CPU time"];
    let mut table = Table::new(caption, &header);
    let x = Axis::steps("", ["Plain", "Functions", "Compute", "One tenant"]);
    let mut plot = Plot::bars(
        "Two workers over one",
        x,
        Axis::number("Times the throughput"),
    );
    let mut add = |what: &str, contenders| -> Result<String> {
        rig.progress(what);
        let [one, two]: [Sample; 2] = interleave(rig, contenders)?;
        let gains = [
            two.ops_per_second / one.ops_per_second,
            2.0 * one.cpu_ns / two.cpu_ns,
        ];
        plot.step("By the clock", gains[0]);
        plot.step("By CPU time", gains[1]);
        table.add(
            what,
            [one.cost(), two.cost(), ratio(gains[0]), ratio(gains[1])],
            None,
        );
        Ok(format!(
            "{} by the clock and {} by CPU time",
            ratio(gains[0]),
            ratio(gains[1])
        ))
    };
    let mut gains = Vec::new();
    for (name, access) in ACCESSES {
        let contenders = populations.each_ref().map(|it| it.contender(access, &plan));
        gains.push(add(
            &format!("YCSB-B, {}", name.to_lowercase()),
            contenders,
        )?);
    }
    let computing = format!("{} µs of computing", COMPUTE.as_micros());
    for (what, tenants) in [
        (&*computing, FEW_TENANTS),
        ("The same, all for one tenant", 1),
    ] {
        let contenders = populations.each_ref().map(|it| {
            Contender::with_logins(&it.server, &it.logins()[..tenants as usize], &burn, &plan)
        });
        add(what, contenders)?;
    }
    table.plot(plot);
    table.paper(
        "Splinter, figure 7, and Shredder, figure 6b",
        "throughput grows nearly in step with the cores, up to 8 and 16, with the load on other machines",
        format!("plain, {}; through functions, {}", gains[0], gains[1]),
    );
    Ok(table)
}
