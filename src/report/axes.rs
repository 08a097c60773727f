//! Axes with round ticks, and the frame that they make around a plot.

use plotters::style::RGBColor;
use plotters::style::text_anchor::HPos;

use super::figure::{Canvas, Drawn, GREY, INK};

const GRID: RGBColor = RGBColor(232, 235, 240);

#[derive(Clone, Debug)]
pub struct Axis {
    pub name: String,
    pub lo: f64,
    pub hi: f64,
    /// Whether places on it, `lo` and `hi` too, are the decimal logarithms of what its ticks say.
    pub log: bool,
}

impl Axis {
    /// The range of the finite `values`, widened where they are all the same.
    pub fn spanning(values: impl Iterator<Item = f64>) -> Self {
        // The limit keeps the range's length finite.
        let finite = values.filter(|value| value.abs() < 1e300);
        let range = finite
            .map(|value| (value, value))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (lo, hi) = range.unwrap_or((0.0, 0.0));
        let size = lo.abs().max(hi.abs());
        let margin = match size {
            ..1e-300 => 1.0,
            _ if hi - lo < 1e-12 * size => 0.1 * size,
            _ => 0.0,
        };
        Self {
            name: String::new(),
            lo: lo - margin,
            hi: hi + margin,
            log: false,
        }
    }

    /// The value a `fraction` of the way along.
    pub fn at(&self, fraction: f64) -> f64 {
        self.lo * (1.0 - fraction) + self.hi * fraction
    }

    pub fn fraction(&self, value: f64) -> f64 {
        (value - self.lo) / (self.hi - self.lo)
    }

    /// About `most` round values or fewer, each as its fraction of the axis and its label.
    pub fn ticks(&self, most: f64) -> Vec<(f64, String)> {
        if self.log {
            return self.log_ticks(most);
        }
        let least = (self.hi - self.lo) / most;
        let decade = 10f64.powf(least.log10().floor());
        let steps = [1.0, 2.0, 5.0].map(|multiple| multiple * decade);
        let step = steps
            .into_iter()
            .find(|step| *step >= 0.999 * least)
            .unwrap_or(10.0 * decade);
        let first = (self.lo / step - 1e-6).ceil();
        let size = self.lo.abs().max(self.hi.abs());
        let digits = (size / step).log10().clamp(0.0, 14.0) as usize + 2;
        let values = (0..=most as usize + 1).map(|index| (first + index as f64) * step);
        let inside = values.filter(|&value| self.fraction(value) < 1.0 + 1e-6);
        inside
            .map(|value| (self.fraction(value), label(value, digits, size)))
            .collect()
    }

    /// Powers of ten, with their multiples by 2 and 5 or evenly spaced values on a short axis.
    fn log_ticks(&self, most: f64) -> Vec<(f64, String)> {
        let (length, top) = (self.hi - self.lo, 10f64.powf(self.hi));
        if length < 0.8 {
            let plain = Axis::spanning([10f64.powf(self.lo), top].into_iter());
            let place = |(fraction, label)| (self.fraction(plain.at(fraction).log10()), label);
            return plain.ticks(most).into_iter().map(place).collect();
        }
        let multiples: &[f64] = if 3.0 * length < most + 1.0 {
            &[1.0, 2.0, 5.0]
        } else {
            &[1.0]
        };
        let stride = (length / most).ceil() as i32;
        // One notation serves the whole axis.
        let size = if self.lo > -3.0 && self.hi < 5.0 {
            1.0
        } else {
            f64::MAX
        };
        (self.lo.floor() as i32..=self.hi.ceil() as i32)
            .filter(|power| power % stride == 0)
            .flat_map(|power| multiples.iter().map(move |by| by * 10f64.powi(power)))
            .map(|value| (self.fraction(value.log10()), label(value, 2, size)))
            .filter(|tick| (0.0..=1.0).contains(&tick.0))
            .collect()
    }
}

/// `value` to at most `digits` significant digits.
pub fn rounded(value: f64, digits: usize) -> String {
    label(value, digits, value.abs())
}

/// An error or a loss.
pub fn small(value: f64) -> String {
    format!("{value:.2e}").replace('-', "−")
}

/// Labels of the same `size` share their notation.
fn label(value: f64, digits: usize, size: f64) -> String {
    let value: f64 = format!("{value:.0$e}", digits - 1).parse().unwrap_or(value);
    let text = match size {
        _ if value == 0.0 => "0".to_string(),
        1e-2..1e6 => value.to_string(),
        _ => format!("{value:e}"),
    };
    text.replace('-', "−")
}

/// A rectangle of the figure, in its pixels.
#[derive(Clone, Copy)]
pub struct Frame {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

impl Frame {
    /// The place at these fractions of the width and the height, from the lower left.
    pub fn at(&self, x: f64, y: f64) -> (f64, f64) {
        (
            self.left + x * self.width,
            self.top + (1.0 - y) * self.height,
        )
    }

    pub fn outline(&self, canvas: &Canvas) -> Drawn {
        let corners = [(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0), (0.0, 0.0)];
        canvas.line(&corners.map(|(x, y)| self.at(x, y)), GREY, 1.0)
    }

    pub fn x_ticks(&self, axis: &Axis) -> Vec<(f64, String)> {
        axis.ticks((self.width / 65.0).clamp(2.5, 8.0))
    }

    pub fn y_ticks(&self, axis: &Axis) -> Vec<(f64, String)> {
        axis.ticks((self.height / 45.0).clamp(2.5, 8.0))
    }

    /// Faint lines across the plot at the ticks.
    /// For a colour bar: its two ends, and the round values that have room between them.
    pub fn ticks_with_ends(&self, axis: &Axis) -> Vec<(f64, String)> {
        let size = axis.lo.abs().max(axis.hi.abs());
        let digits = (size / (axis.hi - axis.lo)).log10().clamp(0.0, 12.0) as usize + 3;
        let mut ticks = self.y_ticks(axis);
        ticks.retain(|tick| tick.0.min(1.0 - tick.0) * self.height > 18.0);
        ticks.extend([0.0, 1.0].map(|end| (end, rounded(axis.at(end), digits))));
        ticks
    }

    pub fn grid(&self, canvas: &Canvas, x: &Axis, y: &Axis) -> Drawn {
        for (at, _) in self.x_ticks(x) {
            canvas.line(&[self.at(at, 0.0), self.at(at, 1.0)], GRID, 1.0)?;
        }
        for (at, _) in self.y_ticks(y) {
            canvas.line(&[self.at(0.0, at), self.at(1.0, at)], GRID, 1.0)?;
        }
        Ok(())
    }

    /// Draws the outline, the title above it, and ticks and names along the bottom and the left.
    pub fn draw(&self, canvas: &Canvas, title: &str, x: &Axis, y: &Axis) -> Drawn {
        self.outline(canvas)?;
        let (middle, bottom) = self.at(0.5, 0.0);
        canvas.text(title, (middle, self.top - 17.0), 18.0, HPos::Center, INK)?;
        for (fraction, label) in self.x_ticks(x) {
            let (x, y) = self.at(fraction, 0.0);
            canvas.line(&[(x, y), (x, y + 5.0)], GREY, 1.0)?;
            canvas.text(&label, (x, y + 17.0), 15.0, HPos::Center, GREY)?;
        }
        canvas.text(&x.name, (middle, bottom + 40.0), 18.0, HPos::Center, INK)?;
        let mut widest: f64 = 0.0;
        for (fraction, label) in self.y_ticks(y) {
            let (x, y) = self.at(0.0, fraction);
            canvas.line(&[(x - 5.0, y), (x, y)], GREY, 1.0)?;
            canvas.text(&label, (x - 9.0, y), 15.0, HPos::Right, GREY)?;
            widest = widest.max(canvas.width_of(&label, 15.0)?);
        }
        let (left, middle) = self.at(0.0, 0.5);
        canvas.upright(&y.name, (left - widest - 28.0, middle), 18.0)
    }
}
