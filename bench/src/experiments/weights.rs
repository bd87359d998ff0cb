//! Two tenants who each want the whole core. Weights divide the workers' time, which includes
//! reading and answering requests, so the calls finished are shown only beside it.

use std::thread;

use anyhow::{Context, Result, anyhow};
use hither_client::Client;
use hither_load::{Plan, Tenants, workloads::Call};

use crate::{
    Check, Table,
    contest::Contender,
    figures::{median, rate},
    rig::Rig,
};

/// About 100 µs of computing, which dwarfs the cost of the request.
const ROUNDS_PER_CALL: u64 = 50_000;

pub fn measure(rig: &Rig) -> Result<Table> {
    let (server, burn) = (rig.hither()?, Call::burn(ROUNDS_PER_CALL));
    let tenant = |weight: u32| -> Result<Tenants> {
        let tenant = Tenants::create(&server.options(), 1, ("WEIGHT", weight))?;
        tenant.prepare(&burn)?;
        Ok(tenant)
    };
    let (light, heavy) = (tenant(1)?, tenant(3)?);
    let caption = "Two tenants that saturate the server with `burn`: each one's share of the worker's time, \
                   and its calls. The result is how far the ratio of the shares is from 3. Valkey has no weights.";
    let mut operator = server.connect()?;
    let mut table = Table::new(caption, &["Connections", "Weight 1", "Weight 3", "Ratio"]);
    for connections in [[8, 8], [32, 4]] {
        let what = format!("{} and {}", connections[0], connections[1]);
        rig.progress(&format!("{what} connections"));
        let contender = |tenant: &Tenants, connections| {
            // Equally many calls are under way, so that neither tenant has more to finish alone at the end.
            let plan = Plan {
                connections,
                pipeline: 32 / connections,
                ..Plan::default()
            };
            Contender::with_logins(&server, tenant.logins(), &burn, &plan)
        };
        let mut pair = [
            contender(&light, connections[0])?,
            contender(&heavy, connections[1])?,
        ];
        let (mut shares, mut rates) = (Vec::new(), Vec::new());
        for _ in 0..rig.settings.rounds {
            let mut used = || {
                anyhow::Ok([
                    time_us(&mut operator, &light)?,
                    time_us(&mut operator, &heavy)?,
                ])
            };
            let before = used()?;
            rates.push(race(rig, &mut pair)?);
            let after = used()?;
            let [light, heavy] = [0, 1].map(|side| after[side] - before[side]);
            shares.push(light / (light + heavy));
        }
        let share = median(shares);
        let cell = |side: usize, share: f64| {
            let calls = rate(median(rates.iter().map(|it| it[side])));
            format!("{:.1}% at {calls}", share * 100.0)
        };
        let ratio = (1.0 - share) / share;
        let check = Check::at_most(10.0, "%", (ratio / 3.0 - 1.0).abs() * 100.0);
        let figures = [cell(0, share), cell(1, 1.0 - share), format!("{ratio:.2}")];
        table.add(&what, figures, Some(check));
    }
    Ok(table)
}

fn time_us(operator: &mut Client, tenant: &Tenants) -> Result<f64> {
    let usage = operator.command(("TENANT", "USAGE", tenant.names()))?;
    let time_us = usage.field("cpu_us").and_then(|it| it.as_integer());
    Ok(time_us.context("TENANT USAGE gives no cpu_us")? as f64)
}

/// Runs both at once, and returns each one's calls a second.
fn race(rig: &Rig, [light, heavy]: &mut [Contender; 2]) -> Result<[f64; 2]> {
    thread::scope(|scope| {
        let light = scope.spawn(|| light.measure(rig.settings.seconds));
        let heavy = heavy.measure(rig.settings.seconds)?;
        let light = light.join().map_err(|_| anyhow!("the load panicked"))??;
        Ok([light.ops_per_second, heavy.ops_per_second])
    })
}
