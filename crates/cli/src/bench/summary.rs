//! The result of a run, for people and for programs.

use clap::ValueEnum;
use hither_load::Report;

use super::Args;

const PERCENTILES: [(&str, f64); 5] = [
    ("p50", 50.0),
    ("p90", 90.0),
    ("p99", 99.0),
    ("p999", 99.9),
    ("max", 100.0),
];

fn latency_us(report: &Report, percentile: f64) -> f64 {
    report.latency(percentile).as_nanos() as f64 / 1e3
}

pub fn text(args: &Args, report: &Report) -> String {
    let latencies = PERCENTILES.map(|(name, it)| format!("{name} {:.0}", latency_us(report, it)));
    let checked = match args.workload.knows_replies() {
        true => "every reply checked",
        false => "no reply an error",
    };
    format!(
        "{}: {:.0} operations a second ({} in {:.2?}, {checked})\nLatency in µs: {}",
        args.workload.name(),
        report.ops_per_second(),
        report.operations(),
        report.elapsed,
        latencies.join(", "),
    )
}

/// What to say if an open loop's last replies came so late that the rate cannot have been kept.
pub fn overload(args: &Args, report: &Report) -> Option<String> {
    let (rate, late) = (args.rate?, report.elapsed.saturating_sub(args.seconds));
    (late > args.seconds / 20).then(|| {
        format!(
            "warning: the server or this program did not keep up with --rate {rate}: the last reply \
             came {late:.2?} after the end, and the latencies are those of a growing queue"
        )
    })
}

pub fn json(args: &Args, report: &Report) -> String {
    let mut object = serde_json::json!({
        "workload": args.workload.name(),
        "functions": args.workload.functions,
        "keys": args.workload.keys,
        "key_bytes": args.workload.key_bytes,
        "value_bytes": args.workload.value_bytes,
        "key_skew": args.workload.key_skew(),
        "transport": args.transport.to_possible_value().as_ref().map(|it| it.get_name()),
        "threads": args.threads,
        "connections": args.connections,
        "pipeline": args.pipeline,
        "rate": args.rate,
        "tenants": args.tenants,
        "tenant_skew": args.tenants.map(|_| args.tenant_skew),
        "seconds": report.elapsed.as_secs_f64(),
        "operations": report.operations(),
        "ops_per_second": report.ops_per_second(),
    });
    for (name, percentile) in PERCENTILES {
        object[format!("{name}_us")] = latency_us(report, percentile).into();
    }
    object.to_string()
}
