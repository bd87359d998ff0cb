//! Plots of an experiment's figures. This module says what is shown, and `draw` how.

mod axis;
mod draw;

pub use axis::Axis;

/// One small picture: up to eight series over one pair of axes.
#[derive(Clone, Debug)]
pub struct Plot {
    title: String,
    x: Axis,
    y: Axis,
    has_bars: bool,
    series: Vec<Series>,
}

#[derive(Clone, Debug)]
struct Series {
    name: String,
    points: Vec<(f64, f64)>,
}

impl Plot {
    /// Lines through points. A title has room for about 55 characters.
    pub fn lines(title: impl Into<String>, x: Axis, y: Axis) -> Self {
        Self {
            title: title.into(),
            x,
            y,
            has_bars: false,
            series: Vec::new(),
        }
    }

    /// A group of bars at each of the [`Axis::steps`] of `x`, with one bar for each series.
    pub fn bars(title: impl Into<String>, x: Axis, y: Axis) -> Self {
        Self {
            has_bars: true,
            ..Self::lines(title, x, y)
        }
    }

    /// Adds a point to the series of this name. Series get their colours in the order of their first points.
    pub fn point(&mut self, series: &str, x: f64, y: f64) {
        self.series_mut(series).push((x, y));
    }

    /// Adds a figure to the series of this name, at the next of the [`Axis::steps`] of `x`.
    pub fn step(&mut self, series: &str, y: f64) {
        let points = self.series_mut(series);
        points.push((points.len() as f64, y));
    }

    /// What it shows.
    pub fn title(&self) -> &str {
        &self.title
    }

    fn series_mut(&mut self, name: &str) -> &mut Vec<(f64, f64)> {
        let known = self.series.iter().position(|it| it.name == name);
        let index = known.unwrap_or_else(|| {
            let (name, points) = (name.to_owned(), Vec::new());
            self.series.push(Series { name, points });
            self.series.len() - 1
        });
        &mut self.series[index].points
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plot_names_its_series_and_its_ticks() {
        let mut plot = Plot::lines("a < b", Axis::rate("Load"), Axis::time_ns("p99").log());
        plot.point("Hither", 1e4, 2e4);
        plot.point("Valkey", 9e4, 3e6);
        let svg = plot.to_svg().unwrap();
        for text in ["a &lt; b", "Hither", "Valkey", "40 k", "100 µs", "1 ms"] {
            assert!(svg.contains(&format!(">{text}</text>")), "{text}: {svg}");
        }
        assert!(svg.len() < 10_000, "{}", svg.len());
    }

    #[test]
    fn a_figure_that_is_no_number_is_refused_and_a_zero_is_drawn() {
        let plot = |figure, y: Axis| {
            let mut plot = Plot::bars("Title", Axis::steps("", ["only"]), y);
            plot.step("Hither", figure);
            plot.to_svg()
        };
        assert!(plot(0.0, Axis::number("")).is_ok());
        assert!(plot(0.0, Axis::number("").log()).is_ok());
        let error = plot(f64::NAN, Axis::number("")).unwrap_err().to_string();
        assert!(error.contains("Hither"), "{error}");
    }
}
