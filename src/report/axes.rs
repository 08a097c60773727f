//! Axes with round ticks, and the frame that they make around a plot.

use plotters::style::text_anchor::HPos;

use super::figure::{Canvas, Drawn, GREY, INK};

#[derive(Clone, Debug)]
pub struct Axis {
    pub name: String,
    pub lo: f64,
    pub hi: f64,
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
}

/// `value` to at most `digits` significant digits.
pub fn rounded(value: f64, digits: usize) -> String {
    label(value, digits, value.abs())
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
