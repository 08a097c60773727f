//! A basis for smooth functions that are not known: waves on a box somewhat larger than theirs,
//! so that they need meet no condition at its ends (Solin and Särkkä, 2020). Or polynomials.

use std::f64::consts::PI;

use super::{Expr, Graph, Interval, Unary};

/// One argument of such a function.
#[derive(Clone, Copy)]
pub struct Span {
    pub argument: Expr,
    pub range: Interval,
    /// The share of the range that is added at each end. A periodic one has none.
    pub margin: Option<f64>,
}

#[derive(Clone, Copy)]
pub struct Wave {
    pub value: Expr,
    /// Its half waves across the ranges.
    pub frequency: f64,
}

impl Graph {
    /// The constant, and then the waves whose numbers along the arguments lie within a radius.
    pub fn waves(&mut self, spans: &[Span], radius: usize) -> Vec<Wave> {
        let mut all = vec![(
            0,
            Wave {
                value: self.number(1.0),
                frequency: 0.0,
            },
        )];
        for &span in spans {
            let own = Vec::from_iter((0..radius).map(|number| self.wave(span, number)));
            for (square, wave) in std::mem::take(&mut all) {
                for (number, own) in own
                    .iter()
                    .enumerate()
                    .filter(|it| square + it.0 * it.0 < radius * radius)
                {
                    let (value, frequency) = (
                        self.mul(wave.value, own.value),
                        wave.frequency.hypot(own.frequency),
                    );
                    all.push((square + number * number, Wave { value, frequency }));
                }
            }
        }
        all.into_iter().map(|it| it.1).collect()
    }

    /// Products of Legendre's polynomials whose degrees add up to at most this, from low to high. Each has a mean
    /// square of 1, and its degree as its frequency.
    pub fn polynomials(&mut self, spans: &[Span], degree: usize) -> Vec<Wave> {
        let mut all = vec![Wave {
            value: self.number(1.0),
            frequency: 0.0,
        }];
        for span in spans {
            let own = self.legendre(span.argument, span.range, degree);
            for wave in std::mem::take(&mut all) {
                for (number, &own) in own
                    .iter()
                    .enumerate()
                    .take(degree + 1 - wave.frequency as usize)
                {
                    all.push(Wave {
                        value: self.mul(wave.value, own),
                        frequency: wave.frequency + number as f64,
                    });
                }
            }
        }
        all.sort_by(|a, b| a.frequency.total_cmp(&b.frequency));
        all
    }

    /// Legendre's polynomials on a range, each with a mean square of 1.
    pub fn legendre(&mut self, argument: Expr, range: Interval, degree: usize) -> Vec<Expr> {
        let middle = self.number(range.at(0.5));
        let offset = self.sub(argument, middle);
        let mut all = vec![self.number(1.0), self.scale(2.0 / range.length(), offset)];
        for k in 1..degree {
            let (product, n) = (self.mul(all[1], all[k]), k as f64);
            let (ahead, back) = (
                self.scale((2.0 * n + 1.0) / (n + 1.0), product),
                self.scale(n / (n + 1.0), all[k - 1]),
            );
            all.push(self.sub(ahead, back));
        }
        (0..=degree)
            .map(|k| self.scale((2.0 * k as f64 + 1.0).sqrt(), all[k]))
            .collect()
    }

    fn wave(
        &mut self,
        Span {
            argument,
            range,
            margin,
        }: Span,
        number: usize,
    ) -> Wave {
        let (frequency, shape) = match margin {
            Some(margin) => (number as f64 / (1.0 + 2.0 * margin), Unary::Cos),
            None => (
                2.0 * number.div_ceil(2) as f64,
                if number % 2 == 1 {
                    Unary::Sin
                } else {
                    Unary::Cos
                },
            ),
        };
        let start = self.number(range.at(-margin.unwrap_or(0.0)));
        let offset = self.sub(argument, start);
        let angle = self.scale(PI * frequency / range.length(), offset);
        Wave {
            value: if number == 0 {
                self.number(1.0)
            } else {
                self.unary(shape, angle)
            },
            frequency,
        }
    }
}
