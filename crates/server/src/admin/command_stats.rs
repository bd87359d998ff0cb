//! The sections of `INFO` that have a line for each command or each error.

use super::{Admin, info::Fields};

pub(super) fn commands(admin: &Admin<'_>, fields: &mut Fields) {
    let used = admin.tenant.monitor.commands.lock().used();
    for (spec, stats) in used {
        let (calls, ns) = (stats.times.count(), stats.times.sum_ns());
        let (each_us, rejected, failed) = (
            ns as f64 / 1e3 / calls.max(1) as f64,
            stats.rejected,
            stats.failed,
        );
        let line = format!(
            "calls={calls},usec={},usec_per_call={each_us:.2},rejected_calls={rejected},failed_calls={failed}",
            ns / 1000
        );
        fields.add(&[(&format!("cmdstat_{}", spec.name), &line)]);
    }
}

pub(super) fn errors(admin: &Admin<'_>, fields: &mut Fields) {
    for (code, count) in admin.tenant.monitor.commands.lock().errors() {
        fields.add(&[(&format!("errorstat_{code}"), &format!("count={count}"))]);
    }
}

pub(super) fn latencies(admin: &Admin<'_>, fields: &mut Fields) {
    let used = admin.tenant.monitor.commands.lock().used();
    for (spec, stats) in used {
        if let [Some(p50), Some(p99), Some(p999)] =
            [0.5, 0.99, 0.999].map(|it| stats.times.quantile_us(it))
        {
            let line = format!("p50={p50:.3},p99={p99:.3},p99.9={p999:.3}");
            fields.add(&[(&format!("latency_percentiles_usec_{}", spec.name), &line)]);
        }
    }
}
