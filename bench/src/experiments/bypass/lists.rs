//! Shredder's Figure 8, (b) against (c): walking a list by a function and by one `GET` for each node,
//! with and without kernel bypass.

use anyhow::Result;
use hither_client::Transport;
use hither_launch::Network;
use hither_load::workloads::LinkedList;

use super::{Site, excuse};
use crate::{
    Axis, Plot, Table,
    contest::take_few_turns,
    figures::{count, median, rate},
    rig::Rig,
};

const SIDES: [&str; 4] = [
    "Function, AF_XDP",
    "GETs, AF_XDP",
    "Function, TCP",
    "GETs, TCP",
];
const CONNECTIONS: usize = 50;

pub fn measure(rig: &Rig) -> Result<Table> {
    if let Some(table) = excuse() {
        return Ok(table);
    }
    let networks = [Network::pair()?, Network::pair()?];
    let sites = [
        Site::hither(rig, &networks[0], true)?,
        Site::hither(rig, &networks[1], false)?,
    ];
    let list = LinkedList::new(rig.settings.keys);
    rig.progress("loading data");
    sites.iter().try_for_each(|site| site.prepare(&list))?;
    let mut loads = [
        sites[0].load(rig, Transport::Xdp, CONNECTIONS)?,
        sites[1].load(rig, Transport::Tcp, CONNECTIONS)?,
    ];

    let caption = format!(
        "Traversals of a list of {} nodes, by {CONNECTIONS} connections with one request in each packet.",
        count(rig.settings.keys)
    );
    let gains = ["Bypass gains: function", "Bypass gains: GETs"];
    let mut table = Table::new(caption, &[&["Nodes read"], &SIDES[..], &gains].concat());
    let (x, y) = (
        Axis::number("Nodes read").log(),
        Axis::rate("Traversals").log(),
    );
    let (mut plot, mut longest) = (
        Plot::lines("List traversal with and without bypass", x, y),
        String::new(),
    );
    for reads in rig.points(&[1, 2, 4, 8, 16, 32]) {
        rig.progress(&format!("{reads} nodes"));
        let walks = [list.by_function(reads), list.by_gets(reads)];
        let rounds = take_few_turns(rig, SIDES.len(), |side, length| {
            Ok(loads[side / 2]
                .run(&walks[side % 2], length)?
                .ops_per_second())
        })?;
        let rates: [f64; 4] = std::array::from_fn(|side| median(rounds[side].iter().copied()));
        let times = |faster: usize, slower: usize| format!("{:.1}x", rates[faster] / rates[slower]);
        let cells = rates
            .map(rate)
            .into_iter()
            .chain([times(0, 2), times(1, 3)]);
        table.add(&reads.to_string(), cells, None);
        for (name, rate) in SIDES.into_iter().zip(rates) {
            plot.point(name, reads.into(), rate);
        }
        longest = format!(
            "over {reads} nodes the function leads by {} without bypass, and by {} with it",
            times(2, 3),
            times(0, 1)
        );
    }
    let theirs = "without bypass, remote gets suffer most, so functions lead by more";
    table.paper("Shredder, figure 8", theirs, longest);
    table.plot(plot);
    Ok(table)
}
