//! Splinter's Figure 15, and what the length of a list of associations costs.

use anyhow::Result;
use hither_applications::{Application, ListQuery, LongList, Tao, Way};

use super::{COSTS, compare, few, gain, per_core, serving};
use crate::{
    Axis, Check, Plot, Table,
    figures::{count, rate, ratio, time},
    rig::Rig,
};

const SIDES: [(&str, Way); 3] = [
    ("Client-side", Way::Client),
    ("Function", Way::Function),
    ("Combined", Way::Combined),
];
const SHORT_LIST: u32 = 1000;

/// Each object makes six keys: its own, its list's, and four associations'.
pub fn objects(rig: &Rig) -> u32 {
    rig.settings.keys / 6
}

pub fn mix(rig: &Rig) -> Result<Table> {
    let tao = Tao::new(objects(rig))?;
    let server = serving(rig, &tao)?;
    let caption = format!(
        "{COSTS}: 60% `obj_get` and 40% `assoc_range`, on {} objects with 4 associations each. The \
         gain is the client-side time over the combined.",
        count(objects(rig))
    );
    let mut table = Table::new(
        caption,
        &["", "Client-side", "Function", "Combined", "Gain"],
    );
    let (x, y) = (Axis::rate("Operations"), Axis::time_ns("Median"));
    let mut latencies = Plot::lines("Latency as connections are added", x, y);
    for connections in [1, 8, 50] {
        rig.progress(&format!("{connections} connections"));
        let is_saturated = connections == 50;
        let sides = SIDES.map(|(_, way)| (&tao, way, few(rig, connections)));
        let samples @ [client, function, combined] = compare(rig, &server, is_saturated, sides)?;
        for ((name, _), sample) in SIDES.into_iter().zip(samples) {
            latencies.point(name, sample.ops_per_second, sample.p50_ns);
        }
        if is_saturated {
            let ours = [combined, function].map(|it| ratio(gain(client, it)));
            let check = Check::at_least(1.2, "x", gain(client, combined));
            let cells = samples
                .map(|it| it.cost())
                .into_iter()
                .chain([ours[0].clone()]);
            table.add("Pipeline 1", cells, Some(check));
            let [combined_gain, function_gain] = ours;
            let source = "Splinter, figure 15";
            table.paper(source, "combined is 1.14x client-side", combined_gain);
            table.paper(
                source,
                "functions alone are just behind client-side",
                function_gain,
            );
            let theirs = "combined, 400 k/s for each core at 31 µs, with kernel bypass";
            let ours = format!(
                "{} at {}, through TCP",
                rate(per_core(combined)),
                time(combined.p50_ns)
            );
            table.paper(source, theirs, ours);
        }
    }
    let sides = SIDES.map(|(_, way)| (&tao, way, rig.plan(32)));
    let samples @ [client, _, combined] = compare(rig, &server, false, sides)?;
    let cells = samples.map(|it| it.cost()).into_iter();
    table.add(
        "Pipeline 32",
        cells.chain([ratio(gain(client, combined))]),
        None,
    );
    table.plot(latencies);
    Ok(table)
}

pub fn lists(rig: &Rig) -> Result<Table> {
    let lists = |query| {
        [SHORT_LIST, rig.settings.keys.max(SHORT_LIST + 1)].map(|length| LongList { length, query })
    };
    let [short, long] = lists(ListQuery::Count);
    let server = serving(rig, &short)?;
    long.prepare(&mut server.connect()?)?;
    let caption = format!(
        "{COSTS}, by the length of the list, at pipeline 32. The result is the longer's time over the shorter's."
    );
    let lengths = [short, long].map(|it| format!("{} associations", count(it.length)));
    let mut table = Table::new(caption, &["", &lengths[0], &lengths[1]]);
    for (what, query) in [
        ("Count", ListQuery::Count),
        ("Get one", ListQuery::Get),
        ("10 from any position", ListQuery::Range),
        ("10 from any time", ListQuery::TimeRange),
        (
            "Add one at any time, and delete it",
            ListQuery::AddAndDelete,
        ),
    ] {
        rig.progress(what);
        let lists = lists(query);
        let sides = lists.each_ref().map(|it| (it, Way::Function, rig.plan(32)));
        let [short, long] = compare(rig, &server, true, sides)?;
        let check = Check::at_most(3.0, "x", long.cpu_ns / short.cpu_ns);
        table.add(what, [short.cost(), long.cost()], Some(check));
    }
    Ok(table)
}
