//! A plot as SVG. The viewer sets the text, so no font is needed here.

use anyhow::{Result, ensure};
use plotters::{
    coord::Shift,
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};

use super::{Plot, axis::Scale};

/// Two fit side by side on a page.
const WIDTH: i32 = 410;
const CHART_HEIGHT: i32 = 240;
const TITLE_HEIGHT: i32 = 30;
const LEGEND_ROW_HEIGHT: i32 = 17;
const MARGIN: i32 = 14;
/// The mean width of a character of the legend in the widest of the usual fonts.
const CHARACTER_WIDTH: i32 = 6;
const INK: RGBColor = RGBColor(0x24, 0x29, 0x2f);
const GRID: RGBColor = RGBColor(0xe3, 0xe6, 0xea);
/// Okabe and Ito's colours, which most colour-blind readers can tell apart, with grey for their yellow.
const COLOURS: [RGBColor; 8] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x00, 0x00, 0x00),
    RGBColor(0x99, 0x99, 0x99),
];

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Scale, Scale>>;

impl Plot {
    /// Draws it on a white ground of its own, so that it reads the same on a dark page.
    pub fn to_svg(&self) -> Result<String> {
        self.check()?;
        let legend = self.legend_places();
        let top = legend[legend.len() - 1].1 + LEGEND_ROW_HEIGHT / 2;
        let mut svg = String::new();
        {
            let size = (WIDTH as u32, (top + CHART_HEIGHT) as u32);
            let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
            area.fill(&WHITE)?;
            self.draw_heading(&area, &legend)?;
            self.draw_chart(&area.split_vertically(top).1)?;
            area.present()?;
        }
        Ok(shorten(&svg))
    }

    fn check(&self) -> Result<()> {
        let (title, count) = (&self.title, self.series.len());
        ensure!(
            (1..=COLOURS.len()).contains(&count),
            "the plot \"{title}\" has {count} series"
        );
        for series in &self.series {
            ensure!(
                (series.points.iter()).all(|(x, y)| x.is_finite() && y.is_finite()),
                "in the plot \"{title}\", a figure of {} is not a number",
                series.name
            );
        }
        Ok(())
    }

    /// Where each series' entry starts, in rows under the title.
    fn legend_places(&self) -> Vec<(i32, i32)> {
        let (mut x, mut y) = (MARGIN, TITLE_HEIGHT + LEGEND_ROW_HEIGHT / 2);
        let places = self.series.iter().map(|series| {
            let width = 34 + CHARACTER_WIDTH * series.name.chars().count() as i32;
            if x + width > WIDTH && x > MARGIN {
                (x, y) = (MARGIN, y + LEGEND_ROW_HEIGHT);
            }
            x += width;
            (x - width, y)
        });
        places.collect()
    }

    fn draw_heading(&self, area: &Area, legend: &[(i32, i32)]) -> Result<()> {
        let from_left = |size| text(size).pos(Pos::new(HPos::Left, VPos::Center));
        area.draw_text(&self.title, &from_left(16), (MARGIN, TITLE_HEIGHT / 2))?;
        for ((series, &(x, y)), colour) in self.series.iter().zip(legend).zip(COLOURS) {
            let swatch = [(x, y - 5), (x + 10, y + 5)];
            area.draw(&Rectangle::new(swatch, colour.filled()))?;
            area.draw_text(&series.name, &from_left(14), (x + 14, y))?;
        }
        Ok(())
    }

    fn draw_chart(&self, area: &Area) -> Result<()> {
        let points = || self.series.iter().flat_map(|it| &it.points);
        let x = self.x.fit(points().map(|it| it.0));
        let y = self.y.fit(points().map(|it| it.1));
        let mut chart = ChartBuilder::on(area)
            .margin(8)
            .margin_right(24)
            .x_label_area_size(if self.x.label.is_empty() { 22 } else { 38 })
            .y_label_area_size(64)
            .build_cartesian_2d(x, y)?;
        let mut mesh = chart.configure_mesh();
        mesh.disable_x_mesh().bold_line_style(GRID).axis_style(INK);
        mesh.label_style(text(13)).axis_desc_style(text(14));
        mesh.x_desc(&self.x.label).y_desc(&self.y.label).draw()?;
        (0..self.series.len()).try_for_each(|index| match self.has_bars {
            true => self.draw_bars(&mut chart, index),
            false => self.draw_line(&mut chart, index),
        })
    }

    fn draw_bars(&self, chart: &mut Chart, index: usize) -> Result<()> {
        let width = 0.8 / self.series.len() as f64;
        chart.draw_series(self.series[index].points.iter().map(|&(x, y)| {
            let left = x - 0.4 + width * index as f64;
            let corners = [(left, 0.0), (left + width * 0.9, y)];
            Rectangle::new(corners, COLOURS[index].filled())
        }))?;
        Ok(())
    }

    fn draw_line(&self, chart: &mut Chart, index: usize) -> Result<()> {
        let (points, colour) = (&self.series[index].points, COLOURS[index]);
        chart.draw_series([PathElement::new(points.clone(), colour.stroke_width(2))])?;
        chart.draw_series(points.iter().map(|&it| Circle::new(it, 3, colour.filled())))?;
        Ok(())
    }
}

fn text(size: i32) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(&INK)
}

/// Leaves out the attributes that only repeat SVG's defaults, since the plots are kept in the repository.
fn shorten(svg: &str) -> String {
    let defaults = [" opacity=\"1\"", " stroke=\"none\"", " stroke-width=\"1\""];
    let svg = svg.replace("\n</text>", "</text>").replace("\">\n", "\">");
    (defaults.iter()).fold(svg, |svg, default| svg.replace(default, ""))
}
