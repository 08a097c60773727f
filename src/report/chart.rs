//! Charts of named series on linear or logarithmic axes, side by side in a PNG file.

use std::path::Path;

use plotters::style::RGBColor;
use plotters::style::text_anchor::HPos;

use super::axes::{Axis, Frame};
use super::figure::{self, Canvas, Drawn, GREY, INK, PANEL_WIDTH};
use crate::diagnostic::Result;

/// Further charts start a new row.
const COLUMNS: usize = 3;
/// A legend with more names than this ends with a count of the rest.
const MAX_NAMES: usize = 24;
const HEADING: f64 = 50.0;
const PLOT_HEIGHT: f64 = 420.0;
const LEGEND_LINE: f64 = 22.0;
const LEGEND_SIZE: f64 = 15.0;
const DASH: f64 = 7.0;
const MARKER: f64 = 4.0;
/// Blue, orange, green, red, purple, brown, pink, cyan, olive and grey.
const PALETTE: [RGBColor; 10] = [
    RGBColor(30, 100, 180),
    RGBColor(240, 140, 20),
    RGBColor(30, 150, 90),
    RGBColor(205, 45, 55),
    RGBColor(135, 90, 185),
    RGBColor(135, 90, 60),
    RGBColor(225, 115, 185),
    RGBColor(30, 180, 200),
    RGBColor(165, 165, 40),
    RGBColor(125, 130, 140),
];

#[derive(Clone)]
pub struct Chart {
    pub title: String,
    pub x: Scale,
    pub y: Scale,
    pub series: Vec<Series>,
}

/// An axis and its name. A value that it cannot show leaves a gap in its series.
#[derive(Clone)]
pub struct Scale {
    name: String,
    log: bool,
}

impl Scale {
    pub fn linear(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            log: false,
        }
    }

    pub fn log(name: &str) -> Self {
        Self {
            log: true,
            ..Self::linear(name)
        }
    }

    fn place(&self, value: f64) -> f64 {
        if self.log { value.log10() } else { value }
    }

    fn axis(&self, values: impl Iterator<Item = f64>) -> Axis {
        let tight = Axis::spanning(values.map(|value| self.place(value)));
        // Rounding errors must not fill a logarithmic axis.
        let least = if self.log { 0.05 } else { 0.0 };
        let margin = (0.05 * (tight.hi - tight.lo)).max(least);
        Axis {
            name: self.name.clone(),
            lo: tight.lo - margin,
            hi: tight.hi + margin,
            log: self.log,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Line,
    Dashes,
    MarkedLine,
}

#[derive(Clone, Copy)]
pub enum Colour {
    /// That entry of the palette, which repeats after ten.
    Nth(usize),
    Black,
}

#[derive(Clone)]
pub struct Series {
    /// The legend has each name once, and no empty one.
    pub name: String,
    pub style: Style,
    pub points: Vec<(f64, f64)>,
    /// The low and the high end of each point's error bar, or empty.
    pub bars: Vec<(f64, f64)>,
    /// By default, that of its place in the chart.
    pub colour: Option<Colour>,
}

impl Series {
    pub fn new(name: &str, style: Style, points: Vec<(f64, f64)>) -> Self {
        Self {
            name: name.to_owned(),
            style,
            points,
            bars: Vec::new(),
            colour: None,
        }
    }

    pub fn with_bars(self, bars: Vec<(f64, f64)>) -> Self {
        Self { bars, ..self }
    }

    pub fn in_colour(self, colour: Colour) -> Self {
        Self {
            colour: Some(colour),
            ..self
        }
    }
}

/// Draws `charts` under a heading, each with its legend below it.
pub fn save(path: &Path, heading: &str, charts: &[Chart]) -> Result<()> {
    let legend_lines = charts.iter().map(|chart| chart.legend().len()).max();
    let row = PLOT_HEIGHT + LEGEND_LINE * legend_lines.unwrap_or(0) as f64 + 10.0;
    let size = (
        charts.len().clamp(1, COLUMNS) * PANEL_WIDTH as usize + 20,
        HEADING as usize + charts.len().div_ceil(COLUMNS) * row as usize,
    );
    figure::picture(path, size, &|canvas| {
        canvas.text(heading, (24.0, 26.0), 22.0, HPos::Left, INK)?;
        charts.iter().enumerate().try_for_each(|(index, chart)| {
            let frame = Frame {
                left: (index % COLUMNS) as f64 * PANEL_WIDTH + 96.0,
                top: HEADING + (index / COLUMNS) as f64 * row + 36.0,
                width: PANEL_WIDTH - 108.0,
                height: 320.0,
            };
            chart.draw(canvas, frame)
        })
    })
}

impl Chart {
    /// Both axes are logarithmic.
    pub fn log_log(
        title: &str,
        x: &str,
        y: &str,
        series: impl IntoIterator<Item = Series>,
    ) -> Self {
        Self {
            title: title.to_owned(),
            x: Scale::log(x),
            y: Scale::log(y),
            series: series.into_iter().collect(),
        }
    }

    fn colour(&self, index: usize) -> RGBColor {
        match self.series[index].colour.unwrap_or(Colour::Nth(index)) {
            Colour::Nth(number) => PALETTE[number % PALETTE.len()],
            Colour::Black => INK,
        }
    }

    fn draw(&self, canvas: &Canvas, frame: Frame) -> Drawn {
        let points = || self.series.iter().flat_map(|series| &series.points);
        let bars = self.series.iter().flat_map(|series| &series.bars);
        let ends = bars.flat_map(|&(low, high)| [low, high]);
        let x = self.x.axis(points().map(|point| point.0));
        let y = self.y.axis(points().map(|point| point.1).chain(ends));
        frame.grid(canvas, &x, &y)?;
        frame.draw(canvas, &self.title, &x, &y)?;
        let across = |at| x.fraction(self.x.place(at));
        let up = |value| y.fraction(self.y.place(value));
        let shown = |(x, y): &(f64, f64)| (0.0..=1.0).contains(x) && (0.0..=1.0).contains(y);
        for (index, series) in self.series.iter().enumerate() {
            let colour = self.colour(index);
            let all = series.points.iter().map(|it| (across(it.0), up(it.1)));
            let all: Vec<_> = all.collect();
            for run in all.split(|point| !shown(point)) {
                let places: Vec<_> = run.iter().map(|&(x, y)| frame.at(x, y)).collect();
                stroke(canvas, &places, series.style, colour)?;
                if series.style == Style::MarkedLine || places.len() == 1 {
                    for place in places {
                        canvas.dot(place, MARKER, colour)?;
                    }
                }
            }
            for (point, &(low, high)) in all.iter().zip(&series.bars).filter(|it| shown(it.0)) {
                // `max` takes an end that has no logarithm to the bottom.
                let ends =
                    [low, high].map(|end| frame.at(point.0, up(end).max(0.0).clamp(0.0, 1.0)));
                if low < high {
                    canvas.line(&ends, colour, 1.5)?;
                    for (x, y) in ends {
                        canvas.line(&[(x - 4.0, y), (x + 4.0, y)], colour, 1.5)?;
                    }
                }
            }
        }
        for (line, entries) in self.legend().iter().enumerate() {
            let y = frame.top + frame.height + 70.0 + line as f64 * LEGEND_LINE;
            for (offset, name, index) in entries {
                let x = frame.left + offset;
                canvas.text(name, (x + 30.0, y), LEGEND_SIZE, HPos::Left, GREY)?;
                let Some(index) = *index else { continue };
                let (style, colour) = (self.series[index].style, self.colour(index));
                stroke(canvas, &[(x, y), (x + 22.0, y)], style, colour)?;
                if style == Style::MarkedLine {
                    canvas.dot((x + 11.0, y), MARKER, colour)?;
                }
            }
        }
        Ok(())
    }

    /// The legend's lines. An entry has its distance from the left, its name and its series.
    fn legend(&self) -> Vec<Vec<(f64, String, Option<usize>)>> {
        let mut seen = std::collections::HashSet::new();
        let mut names: Vec<_> = (self.series.iter().enumerate())
            .filter(|(_, series)| !series.name.is_empty() && seen.insert(&series.name))
            .map(|(index, series)| (series.name.clone(), Some(index)))
            .collect();
        if names.len() > MAX_NAMES {
            let rest = names.drain(MAX_NAMES..).len();
            names.push((format!("and {rest} more"), None));
        }
        let (mut lines, mut x) = (Vec::<Vec<_>>::new(), f64::INFINITY);
        for (name, index) in names {
            let width = 44.0 + 0.52 * LEGEND_SIZE * name.chars().count() as f64;
            if x + width > PANEL_WIDTH - 90.0 {
                lines.push(Vec::new());
                x = 0.0;
            }
            if let Some(line) = lines.last_mut() {
                line.push((x, name, index));
            }
            x += width;
        }
        lines
    }
}

fn stroke(canvas: &Canvas, places: &[(f64, f64)], style: Style, colour: RGBColor) -> Drawn {
    match style {
        Style::Line | Style::MarkedLine => canvas.line(places, colour, 2.0),
        Style::Dashes => dashes(canvas, places, colour),
    }
}

fn dashes(canvas: &Canvas, places: &[(f64, f64)], colour: RGBColor) -> Drawn {
    let mut passed = 0.0;
    for pair in places.windows(2) {
        let ((x, y), (dx, dy)) = (pair[0], (pair[1].0 - pair[0].0, pair[1].1 - pair[0].1));
        let length = dx.hypot(dy);
        let at = |distance: f64| {
            let share = (distance - passed) / length;
            (x + share * dx, y + share * dy)
        };
        let dash_at = |distance: f64| (distance / (2.0 * DASH)) as usize;
        for dash in dash_at(passed)..=dash_at(passed + length) {
            let start = 2.0 * DASH * dash as f64;
            let (from, to) = (start.max(passed), (start + DASH).min(passed + length));
            if from < to {
                canvas.line(&[at(from), at(to)], colour, 2.0)?;
            }
        }
        passed += length;
    }
    Ok(())
}
