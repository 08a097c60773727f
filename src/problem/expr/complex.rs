//! Complex arithmetic and functions on pairs of real nodes. Branch cuts are the principal ones.
//!
//! The graph folds zeros away, so a real number costs nothing more when treated as complex.

use std::f64::consts::{FRAC_PI_2, PI};

use crate::symbolic::{Binary, Expr, Graph, Unary};

/// Up to this a whole power is a product, which is smooth at 0.
const MOST_FACTORS: f64 = 1024.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Complex {
    pub re: Expr,
    pub im: Expr,
}

impl Complex {
    pub fn new(re: Expr, im: Expr) -> Self {
        Self { re, im }
    }

    pub fn real(re: Expr) -> Self {
        Self::new(re, Expr::ZERO)
    }

    pub fn sum(graph: &mut Graph, terms: &[Self]) -> Self {
        let re = graph.sum(terms.iter().map(|z| z.re));
        Self::new(re, graph.sum(terms.iter().map(|z| z.im)))
    }

    /// `Σ a·b`, with no conjugate.
    pub fn inner(graph: &mut Graph, pairs: impl Iterator<Item = (Self, Self)>) -> Self {
        let products: Vec<Self> = pairs.map(|(a, b)| a.mul(graph, b)).collect();
        Self::sum(graph, &products)
    }

    pub fn map(self, mut f: impl FnMut(Expr) -> Expr) -> Self {
        Self::new(f(self.re), f(self.im))
    }

    pub fn add(self, graph: &mut Graph, other: Self) -> Self {
        Self::new(graph.add(self.re, other.re), graph.add(self.im, other.im))
    }

    pub fn sub(self, graph: &mut Graph, other: Self) -> Self {
        Self::new(graph.sub(self.re, other.re), graph.sub(self.im, other.im))
    }

    pub fn mul(self, graph: &mut Graph, other: Self) -> Self {
        let (ac, bd) = (graph.mul(self.re, other.re), graph.mul(self.im, other.im));
        let (ad, bc) = (graph.mul(self.re, other.im), graph.mul(self.im, other.re));
        Self::new(graph.sub(ac, bd), graph.add(ad, bc))
    }

    pub fn div(self, graph: &mut Graph, divisor: Self) -> Self {
        let (numerator, size) = if divisor.im == Expr::ZERO {
            (self, divisor.re)
        } else {
            let conjugate = divisor.conj(graph);
            (self.mul(graph, conjugate), divisor.mul(graph, conjugate).re)
        };
        numerator.map(|part| graph.div(part, size))
    }

    pub fn conj(self, graph: &mut Graph) -> Self {
        Self::new(self.re, graph.neg(self.im))
    }

    /// Times `factor` and the imaginary unit.
    fn turned(self, graph: &mut Graph, factor: f64) -> Self {
        Self::new(graph.scale(-factor, self.im), graph.scale(factor, self.re))
    }

    pub fn pow(self, graph: &mut Graph, exponent: Self) -> Self {
        let whole = (graph.value(exponent.re), graph.value(exponent.im));
        if let (Some(n), Some(0.0)) = whole
            && n.fract() == 0.0
            && n.abs() <= MOST_FACTORS
        {
            let one = Self::real(graph.number(1.0));
            let (mut power, mut square, mut rest) = (one, self, n.abs() as u32);
            while rest > 0 {
                if rest % 2 == 1 {
                    power = power.mul(graph, square);
                }
                (square, rest) = (square.mul(graph, square), rest / 2);
            }
            return if n < 0.0 {
                one.div(graph, power)
            } else {
                power
            };
        }
        self.log(graph).mul(graph, exponent).exp(graph)
    }

    /// `None` for a function that takes only real numbers.
    pub fn apply(self, graph: &mut Graph, op: Unary) -> Option<Self> {
        let one = Self::real(graph.number(1.0));
        Some(match op {
            Unary::Exp => self.exp(graph),
            Unary::Log => self.log(graph),
            Unary::Sqrt => self.sqrt(graph),
            Unary::Abs => Self::real(graph.length(&[self.re, self.im])),
            Unary::Sign => {
                let size = graph.length(&[self.re, self.im]);
                let vanishes = graph.binary(Binary::LessEqual, size, Expr::ZERO);
                self.map(|part| {
                    let share = graph.div(part, size);
                    graph.select(vanishes, Expr::ZERO, share)
                })
            }
            Unary::Sinh => self.hyperbolic(graph, Unary::Sinh, Unary::Cosh),
            Unary::Cosh => self.hyperbolic(graph, Unary::Cosh, Unary::Sinh),
            Unary::Tanh => {
                // From real tangents, which do not overflow as `sinh/cosh` does.
                let (a, b) = (graph.unary(op, self.re), graph.unary(Unary::Tan, self.im));
                let divisor = Self::new(one.re, graph.mul(a, b));
                Self::new(a, b).div(graph, divisor)
            }
            Unary::Sech => {
                let cosh = self.apply(graph, Unary::Cosh)?;
                one.div(graph, cosh)
            }
            Unary::Cos => self.turned(graph, 1.0).apply(graph, Unary::Cosh)?,
            Unary::Sin | Unary::Tan => {
                let twin = if op == Unary::Sin {
                    Unary::Sinh
                } else {
                    Unary::Tanh
                };
                let value = self.turned(graph, 1.0).apply(graph, twin)?;
                value.turned(graph, -1.0)
            }
            Unary::Asin => {
                let square = self.mul(graph, self);
                let root = one.sub(graph, square).sqrt(graph);
                let phase = self.turned(graph, 1.0).add(graph, root);
                phase.log(graph).turned(graph, -1.0)
            }
            Unary::Acos => {
                let angle = self.apply(graph, Unary::Asin)?;
                Self::real(graph.number(FRAC_PI_2)).sub(graph, angle)
            }
            Unary::Atan => {
                let turned = self.turned(graph, 1.0);
                let below = one.add(graph, turned).log(graph);
                let above = one.sub(graph, turned).log(graph);
                above.sub(graph, below).turned(graph, 0.5)
            }
            Unary::Erf | Unary::Erfc | Unary::Gamma | Unary::Not => return None,
        })
    }

    fn phase(graph: &mut Graph, angle: Expr) -> Self {
        Self::new(
            graph.unary(Unary::Cos, angle),
            graph.unary(Unary::Sin, angle),
        )
    }

    fn exp(self, graph: &mut Graph) -> Self {
        let size = graph.unary(Unary::Exp, self.re);
        Self::phase(graph, self.im).map(|part| graph.mul(size, part))
    }

    /// The negative axis belongs to the upper side of the cut, even where the height is −0.
    fn angle(self, graph: &mut Graph) -> Expr {
        let angle = graph.binary(Binary::Atan2, self.im, self.re);
        let (cut, turn) = (graph.number(-PI), graph.number(2.0 * PI));
        let below = graph.binary(Binary::LessEqual, angle, cut);
        let shift = graph.select(below, turn, Expr::ZERO);
        graph.add(angle, shift)
    }

    fn log(self, graph: &mut Graph) -> Self {
        let size = graph.length(&[self.re, self.im]);
        Self::new(graph.unary(Unary::Log, size), self.angle(graph))
    }

    fn sqrt(self, graph: &mut Graph) -> Self {
        let (size, angle) = (graph.length(&[self.re, self.im]), self.angle(graph));
        let (root, half) = (graph.unary(Unary::Sqrt, size), graph.scale(0.5, angle));
        Self::phase(graph, half).map(|part| graph.mul(root, part))
    }

    fn hyperbolic(self, graph: &mut Graph, op: Unary, slope: Unary) -> Self {
        let (value, slope) = (graph.unary(op, self.re), graph.unary(slope, self.re));
        let phase = Self::phase(graph, self.im);
        Self::new(graph.mul(value, phase.re), graph.mul(slope, phase.im))
    }
}
