//! The result of a run, for people and for programs.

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
    format!(
        "{}: {:.0} operations a second ({} in {:.2?}, every reply checked)\nLatency in µs: {}",
        args.workload.name(),
        report.ops_per_second(),
        report.operations(),
        report.elapsed,
        latencies.join(", "),
    )
}

pub fn json(args: &Args, report: &Report) -> String {
    let mut object = serde_json::json!({
        "workload": args.workload.name(),
        "functions": args.workload.functions,
        "connections": args.connections,
        "pipeline": args.pipeline,
        "rate": args.rate,
        "tenants": args.tenants,
        "seconds": report.elapsed.as_secs_f64(),
        "operations": report.operations(),
        "ops_per_second": report.ops_per_second(),
    });
    for (name, percentile) in PERCENTILES {
        object[format!("{name}_us")] = latency_us(report, percentile).into();
    }
    object.to_string()
}
