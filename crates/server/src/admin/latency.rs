//! `LATENCY`.

use std::fmt::Write;

use hither_commands::Error;
use hither_resp::{Args, Writer};
use hither_store::Clock;
use hither_web::Histogram;

use super::Admin;
use crate::monitor::{Event, Series};

const GRAPH_COLUMNS: usize = 80;
const GRAPH_ROWS: u64 = 4;

fn write_integers(out: &mut Writer, numbers: &[u64]) {
    numbers.iter().for_each(|&it| out.integer(it as i64));
}

impl Admin<'_> {
    fn series(&self, name: &[u8]) -> Option<Series> {
        let events = self.tenant.monitor.events.lock();
        events.all().get(&Event::named(name)?).cloned()
    }

    pub(super) fn latency_latest(&mut self) {
        let events = self.tenant.monitor.events.lock();
        self.out.array(events.all().len());
        for (event, series) in events.all() {
            let (time_seconds, ms) = series.samples.back().copied().unwrap_or_default();
            self.out.array(6);
            self.out.bulk(event.name());
            let numbers = [
                time_seconds,
                ms,
                series.most_ms,
                series.sum_ms,
                series.count,
            ];
            write_integers(self.out, &numbers);
        }
    }

    pub(super) fn latency_history(&mut self, args: Args<'_>) {
        let samples = self.series(args.at(2)).unwrap_or_default().samples;
        self.out.array(samples.len());
        for (time_seconds, ms) in samples {
            self.out.array(2);
            write_integers(self.out, &[time_seconds, ms]);
        }
    }

    pub(super) async fn latency_reset(&mut self, args: Args<'_>) {
        let mut wanted = [args.len() == 2; Event::ALL.len()];
        for name in args.skip(2) {
            Event::named(name).inspect(|&event| wanted[event as usize] = true);
            self.transaction.pace(20).await;
        }
        let mut events = self.tenant.monitor.events.lock();
        let forgotten =
            (Event::ALL.into_iter()).filter(|&it| wanted[it as usize] && events.forget(it));
        self.out.integer(forgotten.count() as i64);
    }

    pub(super) fn latency_graph(&mut self, args: Args<'_>) -> Result<(), Error> {
        let name = args.at(2);
        let missing = || Error::quoting("ERR No samples available for event '", name, "'");
        let series = self.series(name).ok_or_else(missing)?;
        let now_seconds = Clock::System.now_ms() / 1000;
        let text = graph(&String::from_utf8_lossy(name), &series, now_seconds);
        self.out.verbatim(&text);
        Ok(())
    }

    pub(super) fn latency_doctor(&mut self) {
        let threshold_ms = self.shared.settings.latency_monitor_threshold.get();
        let mut text = String::new();
        for (&event, series) in self.tenant.monitor.events.lock().all() {
            let Series { count, most_ms, .. } = series;
            let (name, mean_ms, advice) = (event.name(), series.sum_ms / count, advice(event));
            let _ = writeln!(
                text,
                "{name}: {count} spikes of {mean_ms} ms on average, the worst of {most_ms} ms. {advice}"
            );
        }
        text += &match threshold_ms {
            0 => "Spikes are not being noted. The operator can start that with CONFIG SET latency-monitor-threshold MILLISECONDS.\n".to_owned(),
            _ if text.is_empty() => format!("Nothing has taken {threshold_ms} ms or more.\n"),
            _ => String::new(),
        };
        self.out.verbatim(&text);
    }

    pub(super) async fn latency_histogram(&mut self, args: Args<'_>) {
        let mut used = self.tenant.monitor.commands.lock().used();
        used.retain(|(_, stats)| stats.times.count() > 0);
        let mut wanted = vec![args.len() == 2; used.len()];
        for word in args.skip(2) {
            for (wanted, (spec, _)) in wanted.iter_mut().zip(&used) {
                let container = spec.name.split('|').next().unwrap_or_default();
                *wanted |= [spec.name, container]
                    .iter()
                    .any(|it| word.eq_ignore_ascii_case(it.as_bytes()));
            }
            self.transaction.pace(20 * used.len()).await;
        }
        self.out.map(wanted.iter().filter(|&&it| it).count());
        for ((spec, stats), _) in used.iter().zip(wanted).filter(|it| it.1) {
            self.out.bulk(spec.name);
            write_histogram(self.out, &stats.times);
            self.transaction.pace(500).await;
        }
    }
}

/// As in Redis, a bucket that adds nothing is left out.
fn write_histogram(out: &mut Writer, times: &Histogram) {
    let mut buckets = Vec::from_iter(times.cumulative().skip_while(|it| it.1 == 0));
    buckets.dedup_by_key(|it| it.1);
    out.map(2);
    out.bulk("calls");
    out.integer(times.count() as i64);
    out.bulk("histogram_usec");
    out.map(buckets.len());
    for (bound_us, count) in buckets {
        write_integers(out, &[bound_us, count]);
    }
}

fn advice(event: Event) -> &'static str {
    match event {
        Event::Command => "SLOWLOG GET names the commands. They yield, so other connections go on.",
        Event::FastCommand => {
            "These do little work, so they have waited: for a turn, for a long transaction, or for an attached client. INFO attach shows who holds the lock."
        }
        Event::Fsync => "Replies wait for the disk. With --fsync everysec they would not.",
    }
}

/// A column for each of the latest samples, with its age written downwards beneath it.
fn graph(name: &str, series: &Series, now_seconds: u64) -> String {
    let skipped = series.samples.len().saturating_sub(GRAPH_COLUMNS);
    let samples = || series.samples.iter().skip(skipped);
    let high_ms = samples().map(|it| it.1).max().unwrap_or(0);
    let low_ms = samples().map(|it| it.1).min().unwrap_or(0);
    let mut text = format!(
        "{name} - high {high_ms} ms, low {low_ms} ms (all time high {} ms)\n{}\n",
        series.most_ms,
        "-".repeat(GRAPH_COLUMNS)
    );
    for row in (0..GRAPH_ROWS).rev() {
        let reaches = |ms: u64| ms * GRAPH_ROWS > high_ms * row;
        text.extend(samples().map(|it| if reaches(it.1) { '#' } else { ' ' }));
        text.push('\n');
    }
    let ages = Vec::from_iter(samples().map(|it| match now_seconds.saturating_sub(it.0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..86_400 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }));
    for row in 0..ages.iter().map(String::len).max().unwrap_or(0) {
        text.extend(ages.iter().map(|age| age.chars().nth(row).unwrap_or(' ')));
        text.push('\n');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_graph_has_a_column_and_an_age_for_each_sample() {
        let series = Series {
            samples: [(0, 10), (880, 40), (955, 25)].into(),
            most_ms: 70,
            ..Series::default()
        };
        let text = graph("command", &series, 1000);
        let lines = Vec::from_iter(text.lines());
        assert_eq!(
            lines[0],
            "command - high 40 ms, low 10 ms (all time high 70 ms)"
        );
        assert_eq!(
            lines[2..],
            [" # ", " ##", " ##", "###", "124", "6m5", "m s"]
        );
    }
}
