//! Charts over time, drawn by Plotters as SVG. They have no background, and their colours suit a light
//! page and a dark one.

use std::error::Error;

use plotters::prelude::*;

use super::history::WINDOW;

pub(super) type Colour = RGBColor;

pub(super) const PALETTE: [Colour; 8] = [
    RGBColor(0x4c, 0x8d, 0xf6),
    RGBColor(0xf0, 0x8c, 0x2e),
    RGBColor(0x22, 0xb0, 0x8a),
    RGBColor(0xe0, 0x58, 0x9b),
    RGBColor(0x9a, 0x73, 0xf0),
    RGBColor(0xcf, 0xb0, 0x1e),
    RGBColor(0x2b, 0xb5, 0xd6),
    RGBColor(0xe5, 0x53, 0x4b),
];
pub(super) const OTHERS: Colour = RGBColor(0x87, 0x90, 0xa0);

pub(super) fn css(RGBColor(red, green, blue): Colour) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// In CSS pixels.
#[derive(Clone, Copy)]
pub(super) struct Size(u32, u32);

impl Size {
    pub fn new(width: Option<u32>, height: Option<u32>) -> Self {
        let within = |pixels: Option<u32>, usual| pixels.unwrap_or(usual).clamp(120, 4000);
        Self(within(width, 560), within(height, 180))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Count,
    Microseconds,
    Bytes,
    Cores,
}

impl Unit {
    /// The multiple in which values up to `most` read best, and its symbol.
    fn scale(self, most: f64) -> (f64, &'static str) {
        let (step, symbols): (f64, &[&str]) = match self {
            Self::Count => (1000.0, &["", " k", " M"]),
            Self::Microseconds => (1000.0, &[" µs", " ms", " s"]),
            Self::Bytes => (1024.0, &[" B", " KiB", " MiB", " GiB", " TiB"]),
            Self::Cores => return (0.01, "%"),
        };
        let power = (most.max(1.0).log(step) as usize).min(symbols.len() - 1);
        (step.powi(power as i32), symbols[power])
    }
}

pub(super) struct Line {
    pub colour: Colour,
    /// Seconds from now, and the value. The line has a gap where there is none.
    pub points: Vec<Option<(f64, f64)>>,
}

pub(super) fn draw(lines: &[Line], unit: Unit, size: Size) -> Result<String, Box<dyn Error>> {
    let points = || lines.iter().flat_map(|line| line.points.iter().flatten());
    let most = points().fold(0.0, |most, point| point.1.max(most));
    let (multiple, symbol) = unit.scale(most);
    // The axis grows with the history, so that the first seconds are not a sliver.
    let oldest = points().fold(0.0, |oldest, point| point.0.min(oldest));
    let span = ((-oldest / 20.0).ceil() * 20.0).clamp(20.0, WINDOW.as_secs_f64());

    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (size.0, size.1)).into_drawing_area();
    let mut chart = ChartBuilder::on(&area)
        .margin_top(8)
        .margin_right(16)
        .x_label_area_size(22)
        .y_label_area_size(56)
        .build_cartesian_2d(-span..0.0, 0.0..(most / multiple * 1.1).max(1.0))?;
    chart
        .configure_mesh()
        .disable_x_mesh()
        .max_light_lines(0)
        .bold_line_style(OTHERS.mix(0.2))
        .axis_style(TRANSPARENT)
        .label_style(("sans-serif", 13.5).into_font().color(&OTHERS))
        .x_labels(size.0 as usize / 70)
        .y_labels(5)
        .x_label_formatter(&|seconds| match -seconds.round() as i64 {
            0 => "now".to_owned(),
            ago => format!("−{ago} s"),
        })
        .y_label_formatter(&|value| match (value * 100.0).round() / 100.0 {
            0.0 => "0".to_owned(),
            value => format!("{value}{symbol}"),
        })
        .draw()?;
    for line in lines {
        for run in line
            .points
            .split(Option::is_none)
            .filter(|run| !run.is_empty())
        {
            let scaled = || run.iter().flatten().map(|it| (it.0, it.1 / multiple));
            if lines.len() == 1 {
                chart.draw_series(AreaSeries::new(scaled(), 0.0, line.colour.mix(0.12)))?;
            }
            let dot_pixels = if run.len() == 1 { 2 } else { 0 };
            let style = line.colour.filled().stroke_width(2);
            chart.draw_series(LineSeries::new(scaled(), style).point_size(dot_pixels))?;
        }
    }
    area.present()?;
    drop((chart, area));
    Ok(svg)
}
