//! An axis: its unit, its range, and where its ticks fall.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

/// More ticks than this would crowd their labels.
const MOST_TICKS: f64 = 6.0;

/// What an axis measures. It starts at zero unless it is logarithmic.
#[derive(Clone, Debug)]
pub struct Axis {
    pub(super) label: String,
    unit: Unit,
    is_log: bool,
}

#[derive(Clone, Debug)]
enum Unit {
    Number,
    Nanoseconds,
    Share,
    Steps(Vec<String>),
}

impl Axis {
    /// Plain numbers, with thousands as `k` and millions as `M`.
    pub fn number(label: &str) -> Self {
        Self::new(label, Unit::Number)
    }

    /// So many of `what` each second.
    pub fn rate(what: &str) -> Self {
        Self::number(&format!("{what} a second"))
    }

    /// Times, given in nanoseconds.
    pub fn time_ns(label: &str) -> Self {
        Self::new(label, Unit::Nanoseconds)
    }

    /// Shares from 0 to 1, shown as percentages.
    pub fn share(label: &str) -> Self {
        Self::new(label, Unit::Share)
    }

    /// Named positions at even distances. Their names have room for about 50 characters in all.
    pub fn steps(label: &str, names: impl IntoIterator<Item: ToString>) -> Self {
        let names = names.into_iter().map(|it| it.to_string()).collect();
        Self::new(label, Unit::Steps(names))
    }

    /// The same on a logarithmic scale, where a zero lies on the edge.
    pub fn log(self) -> Self {
        Self {
            is_log: true,
            ..self
        }
    }

    fn new(label: &str, unit: Unit) -> Self {
        Self {
            label: label.to_owned(),
            unit,
            is_log: false,
        }
    }

    /// This axis, made to hold `figures`.
    pub(super) fn fit(&self, figures: impl Iterator<Item = f64> + Clone) -> Scale {
        let positive = figures.filter(|&it| it > 0.0);
        let most = positive.clone().reduce(f64::max).unwrap_or(1.0);
        let ticks = match &self.unit {
            Unit::Steps(names) => (0..names.len().max(1)).map(|it| it as f64).collect(),
            _ if self.is_log => log_ticks(positive.fold(most, f64::min), most),
            _ => even_ticks(most),
        };
        let has_steps = matches!(self.unit, Unit::Steps(_));
        let margin = if has_steps { 0.5 } else { 0.0 };
        Scale {
            axis: self.clone(),
            range: ticks[0] - margin..ticks[ticks.len() - 1] + margin,
            ticks,
        }
    }
}

/// From zero to `most` or just beyond, in steps of 1, 2 or 5 times a power of ten.
fn even_ticks(most: f64) -> Vec<f64> {
    let power = 10_f64.powf((most / MOST_TICKS).log10().floor());
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|it| it * power);
    let step = (steps.find(|step| most / step <= MOST_TICKS)).unwrap_or(10.0 * power);
    let count = (most / step).ceil() as u32;
    (0..=count).map(|it| f64::from(it) * step).collect()
}

/// The powers of ten around a range, with their doubles and fivefolds if it is narrow.
fn log_ticks(least: f64, most: f64) -> Vec<f64> {
    let is_narrow = most / least <= 100.0;
    let factors: &[f64] = if is_narrow { &[1.0, 2.0, 5.0] } else { &[1.0] };
    let powers = least.log10().floor() as i32 - 1..=most.log10().ceil() as i32 + 1;
    let all = powers.flat_map(|power| factors.iter().map(move |it| it * 10_f64.powi(power)));
    let all: Vec<f64> = all.collect();
    let first = all.partition_point(|&it| it <= least) - 1;
    all[first..=all.partition_point(|&it| it < most).max(first + 1)].to_vec()
}

/// An axis with its range, as plotters takes it.
#[derive(Clone)]
pub(super) struct Scale {
    axis: Axis,
    range: Range<f64>,
    ticks: Vec<f64>,
}

impl Ranged for Scale {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        let warp = |it: f64| if self.axis.is_log { it.ln() } else { it };
        let Range { start, end } = self.range;
        let part = (warp(value.clamp(start, end)) - warp(start)) / (warp(end) - warp(start));
        from + (part * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        match hint.weight().allow_light_points() {
            true => Vec::new(),
            false => self.ticks.clone(),
        }
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Scale {
    fn format_ext(&self, &value: &f64) -> String {
        match &self.axis.unit {
            Unit::Steps(names) => names.get(value as usize).cloned().unwrap_or_default(),
            _ if value == 0.0 => "0".to_owned(),
            Unit::Number => in_thousands(value, &["", " k", " M", " G"]),
            Unit::Nanoseconds => in_thousands(value, &[" ns", " µs", " ms", " s"]),
            Unit::Share => in_thousands(value * 100.0, &["%"]),
        }
    }
}

/// In the largest of `units`, each a thousand times the last, of which there is at least one.
fn in_thousands(value: f64, units: &[&str]) -> String {
    let index = (((value.log10() + 1e-9) / 3.0) as usize).min(units.len() - 1);
    let scaled = value / 1000_f64.powi(index as i32);
    format!("{}{}", (scaled * 1e6).round() / 1e6, units[index])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: Axis, figures: &[f64]) -> String {
        let scale = axis.fit(figures.iter().copied());
        let labels: Vec<_> = scale.ticks.iter().map(|it| scale.format_ext(it)).collect();
        labels.join(", ")
    }

    #[test]
    fn ticks_are_round_and_enclose_the_figures() {
        assert_eq!(labels(Axis::rate(""), &[1.4e6]), "0, 500 k, 1 M, 1.5 M");
        assert_eq!(
            labels(Axis::share(""), &[0.0071]),
            "0, 0.2%, 0.4%, 0.6%, 0.8%"
        );
        let log = || Axis::time_ns("").log();
        assert_eq!(labels(log(), &[0.0, 600.0, 1e3]), "500 ns, 1 µs");
        assert_eq!(labels(log(), &[1e3]), "1 µs, 2 µs");
        assert_eq!(labels(log(), &[2e4, 3e6]), "10 µs, 100 µs, 1 ms, 10 ms");
    }
}
