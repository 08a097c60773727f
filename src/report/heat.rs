//! Heat maps over two coordinates.

use plotters::style::RGBColor;
use plotters::style::text_anchor::HPos;

use super::axes::{Axis, Frame};
use super::figure::{Canvas, Drawn, GREY};

/// Where there is no finite value.
const BLANK: RGBColor = RGBColor(222, 225, 230);
/// Viridis, by Stéfan van der Walt and Nathaniel Smith (CC0): lightness rises evenly.
pub const VIRIDIS: [[u8; 3]; 9] = [
    [68, 1, 84],
    [71, 45, 123],
    [59, 82, 139],
    [44, 114, 142],
    [33, 145, 140],
    [40, 174, 128],
    [94, 201, 98],
    [173, 220, 48],
    [253, 231, 37],
];
/// ColorBrewer's RdBu, by Cynthia Brewer (Apache-2.0), reversed: white is zero.
pub const BLUE_TO_RED: [[u8; 3]; 9] = [
    [33, 102, 172],
    [67, 147, 195],
    [146, 197, 222],
    [209, 229, 240],
    [247, 247, 247],
    [253, 219, 199],
    [244, 165, 130],
    [214, 96, 77],
    [178, 24, 43],
];

pub struct Heat {
    pub title: String,
    pub axes: [Axis; 2],
    /// Both axes are lengths, so the domain keeps its proportions as far as the page allows.
    pub to_scale: bool,
    pub surface: Surface,
    pub scale: Scale,
}

#[derive(Clone)]
pub enum Scale {
    Sequential(Axis),
    Diverging(Axis),
}

impl Scale {
    fn range(&self) -> &Axis {
        let (Scale::Sequential(range) | Scale::Diverging(range)) = self;
        range
    }

    fn colour(&self, value: f64) -> RGBColor {
        if !value.is_finite() {
            return BLANK;
        }
        let stops = match self {
            Scale::Sequential(_) => &VIRIDIS,
            Scale::Diverging(_) => &BLUE_TO_RED,
        };
        let place = self.range().fraction(value).clamp(0.0, 1.0) * (stops.len() - 1) as f64;
        let below = (place as usize).min(stops.len() - 2);
        let [red, green, blue] = [0, 1, 2].map(|channel| {
            let ends = [below, below + 1].map(|stop| f64::from(stops[stop][channel]));
            blend(ends, place - below as f64).round() as u8
        });
        RGBColor(red, green, blue)
    }
}

fn blend([from, to]: [f64; 2], fraction: f64) -> f64 {
    from + (to - from) * fraction
}

pub enum Surface {
    /// `values` has one row for each of `xs`.
    Grid {
        xs: Vec<f64>,
        ys: Vec<f64>,
        values: Vec<f64>,
    },
    Scattered(Vec<[f64; 3]>),
}

impl Surface {
    /// A grid if the points fill most of one that is fine enough to interpolate on.
    pub fn new(x: &[f64], y: &[f64], values: &[f64]) -> Self {
        let [xs, ys] = [x, y].map(|column| {
            let mut distinct = column.to_vec();
            distinct.sort_by(f64::total_cmp);
            distinct.dedup();
            distinct
        });
        let samples = (0..values.len()).map(|point| [x[point], y[point], values[point]]);
        if xs.len().min(ys.len()) < 8 || xs.len().saturating_mul(ys.len()) > 2 * values.len() {
            return Surface::Scattered(samples.collect());
        }
        let mut values = vec![f64::NAN; xs.len() * ys.len()];
        for [x, y, value] in samples {
            let row = xs.partition_point(|&v| v < x);
            let column = ys.partition_point(|&v| v < y);
            values[row * ys.len() + column] = value;
        }
        Surface::Grid { xs, ys, values }
    }
}

/// The interval of `knots` that holds `value`, and how far along it. Within one interval of the
/// ends the end counts, since a periodic grid leaves out its last knot.
fn locate(knots: &[f64], value: f64) -> (usize, f64) {
    let index = knots
        .partition_point(|&knot| knot <= value)
        .clamp(1, knots.len() - 1)
        - 1;
    match (value - knots[index]) / (knots[index + 1] - knots[index]) {
        fraction @ -1.0..=2.0 => (index, fraction.clamp(0.0, 1.0)),
        _ => (index, f64::NAN),
    }
}

impl Heat {
    pub fn draw(&self, canvas: &Canvas, room: Frame) -> Drawn {
        const COLOUR_BAR: f64 = 90.0;
        let [x, y] = &self.axes;
        let mut frame = Frame {
            width: room.width - COLOUR_BAR,
            ..room
        };
        if self.to_scale {
            let aspect = ((x.hi - x.lo) / (y.hi - y.lo)).clamp(0.4, 3.0);
            frame.width = frame.width.min(frame.height * aspect).round();
            frame.height = (frame.width / aspect).round();
        }
        match &self.surface {
            Surface::Grid { xs, ys, values } => canvas.fill(frame, |across, up| {
                let ((row, along_x), (column, along_y)) =
                    (locate(xs, x.at(across)), locate(ys, y.at(up)));
                let edges = [row, row + 1].map(|row| {
                    let first = row * ys.len() + column;
                    blend([values[first], values[first + 1]], along_y)
                });
                self.scale.colour(blend(edges, along_x))
            })?,
            Surface::Scattered(samples) => {
                canvas.fill(frame, |_, _| BLANK)?;
                let spacing = (frame.width * frame.height / samples.len() as f64).sqrt();
                let radius = (0.7 * spacing).clamp(1.0, 4.5);
                for sample in samples {
                    let place = frame.at(x.fraction(sample[0]), y.fraction(sample[1]));
                    canvas.dot(place, radius, self.scale.colour(sample[2]))?;
                }
            }
        }
        frame.draw(canvas, &self.title, x, y)?;
        let bar = Frame {
            left: frame.left + frame.width + 14.0,
            width: 14.0,
            ..frame
        };
        let range = self.scale.range();
        canvas.fill(bar, |_, up| self.scale.colour(range.at(up)))?;
        bar.outline(canvas)?;
        for (fraction, label) in bar.ticks_with_ends(range) {
            let (x, y) = bar.at(1.0, fraction);
            canvas.line(&[(x, y), (x + 4.0, y)], GREY, 1.0)?;
            canvas.text(&label, (x + 8.0, y), 15.0, HPos::Left, GREY)?;
        }
        Ok(())
    }
}
