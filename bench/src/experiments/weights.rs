//! Two tenants who each want the whole core. Their shares are counted here, in equal calls finished,
//! and not taken from the server's own accounts.

use std::thread;

use anyhow::{Result, anyhow};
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
    let caption = "Calls of `burn` that two saturating tenants finish. The result is how far the ratio of \
                   their shares is from 3. Valkey has no weights.";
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
        let rounds = (0..rig.settings.rounds).map(|_| race(rig, &mut pair));
        let rounds = rounds.collect::<Result<Vec<_>>>()?;
        let [light, heavy] = [0, 1].map(|side| median(rounds.iter().map(|it| it[side])));
        let ratio = median(rounds.iter().map(|[light, heavy]| heavy / light));
        let check = Check::at_most(10.0, "%", (ratio / 3.0 - 1.0).abs() * 100.0);
        table.add(
            &what,
            [rate(light), rate(heavy), format!("{ratio:.2}")],
            Some(check),
        );
    }
    Ok(table)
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
