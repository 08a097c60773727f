//! Rows of panels to a PNG file.

use std::error::Error;
use std::path::Path;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{FontTransform, register_font};

use super::axes::Frame;
use super::heat::Heat;
use super::lines::Lines;
use crate::diagnostic::{Diagnostic, Result};
use crate::files::write_atomically;

pub const INK: RGBColor = RGBColor(28, 32, 40);
pub const GREY: RGBColor = RGBColor(96, 103, 115);

const FONT: &str = "pdec";
/// `plotters` does not smooth edges, so the figure is drawn this much larger and then shrunk.
const OVERSAMPLING: usize = 2;
pub const PANEL_WIDTH: f64 = 560.0;
const ROW_HEIGHT: f64 = 470.0;

pub type Drawn<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// All that is shown of one field.
pub struct Row {
    pub name: String,
    pub remarks: Vec<String>,
    pub panels: Vec<Panel>,
}

pub enum Panel {
    Lines(Lines),
    Heat(Heat),
}

pub fn png(rows: &[Row]) -> Result<Vec<u8>> {
    let columns = rows.iter().map(|row| row.panels.len()).max().unwrap_or(1);
    let size = (
        columns * PANEL_WIDTH as usize + 20,
        rows.len() * ROW_HEIGHT as usize,
    );
    encoded(size, &|canvas| {
        let mut rows = rows.iter().enumerate();
        rows.try_for_each(|(index, row)| draw_row(canvas, row, index as f64 * ROW_HEIGHT))
    })
}

/// Saves what `draw` puts on a white canvas of this width and height.
pub fn picture(path: &Path, size: (usize, usize), draw: &dyn Fn(&Canvas) -> Drawn) -> Result<()> {
    let png = encoded(size, draw)?;
    write_atomically(path, |file| file.write_all(&png))
}

fn encoded(size: (usize, usize), draw: &dyn Fn(&Canvas) -> Drawn) -> Result<Vec<u8>> {
    let encode = || -> Drawn<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, size.0 as u32, size.1 as u32);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&render(size, draw)?)?;
        writer.finish()?;
        Ok(bytes)
    };
    encode().map_err(|cause| Diagnostic::error("report", format!("cannot draw a picture: {cause}")))
}

fn render((width, height): (usize, usize), draw: &dyn Fn(&Canvas) -> Drawn) -> Drawn<Vec<u8>> {
    register_font(
        FONT,
        FontStyle::Normal,
        include_bytes!("font/DejaVuSans.ttf"),
    )
    .map_err(|_| "the embedded font is damaged")?;
    let large = (fine(width as f64) as u32, fine(height as f64) as u32);
    let mut pixels = vec![255; 3 * width * height * OVERSAMPLING.pow(2)];
    draw(&Canvas(
        BitMapBackend::with_buffer(&mut pixels, large).into_drawing_area(),
    ))?;
    Ok(shrink(&pixels, width))
}

fn draw_row(canvas: &Canvas, row: &Row, top: f64) -> Drawn {
    canvas.text(&row.name, (24.0, top + 30.0), 28.0, HPos::Left, INK)?;
    let after = 44.0 + canvas.width_of(&row.name, 28.0)?;
    let remarks = row.remarks.join("  ·  ");
    canvas.text(&remarks, (after, top + 32.0), 18.0, HPos::Left, GREY)?;
    for (index, panel) in row.panels.iter().enumerate() {
        let left = index as f64 * PANEL_WIDTH + 88.0;
        let frame = Frame {
            left,
            top: top + 88.0,
            width: PANEL_WIDTH - 100.0,
            height: 320.0,
        };
        match panel {
            Panel::Lines(lines) => lines.draw(canvas, frame)?,
            Panel::Heat(heat) => heat.draw(canvas, frame)?,
        }
    }
    Ok(())
}

/// Averages blocks of RGB pixels, to an image of this `width`.
fn shrink(pixels: &[u8], width: usize) -> Vec<u8> {
    let line = 3 * width * OVERSAMPLING;
    let mut small = Vec::with_capacity(pixels.len() / OVERSAMPLING.pow(2));
    for lines in pixels.chunks(line * OVERSAMPLING) {
        for index in 0..3 * width {
            let first = index / 3 * 3 * OVERSAMPLING + index % 3;
            let mut sum = 0;
            for down in 0..OVERSAMPLING {
                for across in 0..OVERSAMPLING {
                    sum += usize::from(lines[first + down * line + 3 * across]);
                }
            }
            small.push((sum / OVERSAMPLING.pow(2)) as u8);
        }
    }
    small
}

/// A surface to draw on, measured in pixels of the finished figure.
pub struct Canvas<'a>(DrawingArea<BitMapBackend<'a>, Shift>);

fn fine(length: f64) -> i32 {
    (length * OVERSAMPLING as f64).round() as i32
}

fn font(size: f64) -> FontDesc<'static> {
    (FONT, size * OVERSAMPLING as f64).into_font()
}

impl Canvas<'_> {
    pub fn line(&self, points: &[(f64, f64)], colour: RGBColor, width: f64) -> Drawn {
        // Segment by segment, because the mitres of a thick path spike on noisy data.
        let style = colour.stroke_width(fine(width) as u32);
        for pair in points.windows(2) {
            let ends = [pair[0], pair[1]].map(|(x, y)| (fine(x), fine(y)));
            self.0.draw(&PathElement::new(ends, style))?;
            if width > 1.0 {
                self.dot(pair[1], width / 2.0, colour)?;
            }
        }
        Ok(())
    }

    pub fn dot(&self, (x, y): (f64, f64), radius: f64, colour: RGBColor) -> Drawn {
        Ok(self.0.draw(&Circle::new(
            (fine(x), fine(y)),
            fine(radius),
            colour.filled(),
        ))?)
    }

    /// Colours each pixel of `frame` by its fractions of the width and height, from the lower left.
    pub fn fill(&self, frame: Frame, colour: impl Fn(f64, f64) -> RGBColor) -> Drawn {
        let (width, height) = (fine(frame.width), fine(frame.height));
        for row in 0..height {
            for column in 0..width {
                let x = (f64::from(column) + 0.5) / f64::from(width);
                let y = 1.0 - (f64::from(row) + 0.5) / f64::from(height);
                let pixel = (fine(frame.left) + column, fine(frame.top) + row);
                self.0.draw_pixel(pixel, &colour(x, y))?;
            }
        }
        Ok(())
    }

    /// `y` is the middle of the letters.
    pub fn text(
        &self,
        text: &str,
        (x, y): (f64, f64),
        size: f64,
        anchor: HPos,
        colour: RGBColor,
    ) -> Drawn {
        let style = font(size).color(&colour).pos(Pos::new(anchor, VPos::Top));
        Ok(self
            .0
            .draw_text(text, &style, (fine(x), fine(y - 0.2 * size)))?)
    }

    /// The name of a vertical axis: turned to run upwards, unless it is a single letter.
    pub fn upright(&self, text: &str, (x, y): (f64, f64), size: f64) -> Drawn {
        if text.chars().count() < 2 {
            return self.text(text, (x, y), size, HPos::Center, INK);
        }
        let style = font(size).transform(FontTransform::Rotate270).color(&INK);
        let style = style.pos(Pos::new(HPos::Center, VPos::Top));
        Ok(self
            .0
            .draw_text(text, &style, (fine(x - 0.2 * size), fine(y)))?)
    }

    pub fn width_of(&self, text: &str, size: f64) -> Drawn<f64> {
        Ok(f64::from(font(size).box_size(text)?.0) / OVERSAMPLING as f64)
    }
}
