//! Intervals, and what each operation makes of them.
//!
//! A result holds every value but NaN that the operation gives in f64, to the last bit or so. An
//! infinite end stands for any real number, so zero times it is zero.

use std::f64::consts::{FRAC_PI_2, PI, TAU};
use std::ops::{Add, Div, Mul, Neg, Sub};

use super::{Binary, Unary};

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Interval {
    pub lo: f64,
    pub hi: f64,
}

impl Interval {
    pub const ALL: Self = Self::new(f64::NEG_INFINITY, f64::INFINITY);
    pub const UNIT: Self = Self::new(0.0, 1.0);
    pub const ZERO: Self = Self::new(0.0, 0.0);
    pub const TRUE: Self = Self::new(1.0, 1.0);

    pub const fn new(lo: f64, hi: f64) -> Self {
        Self { lo, hi }
    }

    pub fn length(self) -> f64 {
        self.hi - self.lo
    }

    pub fn spanning(values: impl IntoIterator<Item = f64>) -> Self {
        let none = Self::new(f64::INFINITY, f64::NEG_INFINITY);
        values
            .into_iter()
            .fold(none, |so_far, x| so_far.hull(Self::new(x, x)))
    }

    pub fn at(self, share: f64) -> f64 {
        self.lo + share * self.length()
    }

    pub fn touches(self, other: Self) -> bool {
        self.lo <= other.hi && other.lo <= self.hi
    }

    pub fn grown(self, by: f64) -> Self {
        Self::new(self.lo - by, self.hi + by)
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.lo.min(other.lo), self.hi.max(other.hi))
    }

    /// An end that is NaN in `other` says nothing.
    pub fn within(self, other: Self) -> Self {
        Self::new(self.lo.max(other.lo), self.hi.min(other.hi))
    }

    pub(super) fn cut(&mut self, other: Self) {
        *self = self.within(other);
    }

    pub(super) fn shifted(self, by: f64) -> Self {
        Self::new(self.lo + by, self.hi + by)
    }

    pub(super) fn scaled(self, by: f64) -> Self {
        match by {
            _ if !by.is_normal() => Self::ALL,
            ..0.0 => Self::new(self.hi * by, self.lo * by),
            _ => Self::new(self.lo * by, self.hi * by),
        }
    }

    pub const fn point(x: f64) -> Self {
        Self::new(x, x)
    }

    pub fn contains(self, x: f64) -> bool {
        self.lo <= x && x <= self.hi
    }

    /// All numbers, where an end is NaN or the ends are crossed.
    pub(super) fn or_all(self) -> Self {
        if self.lo <= self.hi { self } else { Self::ALL }
    }

    fn truth(is_sure: bool, is_possible: bool) -> Self {
        Self::new(f64::from(is_sure), f64::from(is_possible))
    }

    fn size(self) -> Self {
        Self::new(self.lo.max(-self.hi).max(0.0), self.hi.max(-self.lo))
    }

    /// The image under a monotone function.
    fn map(self, f: impl Fn(f64) -> f64) -> Self {
        let (a, b) = (f(self.lo), f(self.hi));
        if b < a {
            Self::new(b, a)
        } else {
            Self::new(a, b).or_all()
        }
    }

    /// Whether it holds `phase` plus some multiple of `period`.
    fn meets(self, phase: f64, period: f64) -> bool {
        ((self.lo - phase) / period).ceil() <= (self.hi - phase) / period
    }

    /// The image under a sine wave that has a crest at `crest`.
    fn wave(self, f: fn(f64) -> f64, crest: f64) -> Self {
        let ends = self.map(f);
        Self::new(
            if self.meets(crest + PI, TAU) {
                -1.0
            } else {
                ends.lo
            },
            if self.meets(crest, TAU) { 1.0 } else { ends.hi },
        )
    }

    pub(super) fn powi(self, exponent: i32) -> Self {
        match exponent % 2 {
            0 => self.size().map(|x| x.powi(exponent)),
            -1 if self.contains(0.0) => Self::TRUE / self.map(|x| x.powi(-exponent)),
            _ => self.map(|x| x.powi(exponent)),
        }
    }

    pub(super) fn unary(self, op: Unary) -> Self {
        let f = |x| op.eval(x);
        let inside = self.within(op.domain());
        match op {
            _ if inside.lo > inside.hi => Self::ALL,
            Unary::Not => Self::truth(self == Self::ZERO, self.contains(0.0)),
            _ if self.lo == self.hi => self.map(f),
            Unary::Sin => self.wave(f64::sin, FRAC_PI_2),
            Unary::Cos => self.wave(f64::cos, 0.0),
            Unary::Tan if self.meets(FRAC_PI_2, PI) => Self::ALL,
            Unary::Abs | Unary::Cosh | Unary::Sech => self.size().map(f),
            Unary::Gamma if self.lo <= 0.0 => Self::ALL,
            // Its one minimum, just over 0.8856, lies at 1.4616.
            Unary::Gamma if self.touches(Self::new(1.46, 1.47)) => {
                self.map(f).hull(Self::point(0.8856))
            }
            _ => inside.map(f),
        }
    }

    pub(super) fn binary(self, op: Binary, other: Self) -> Self {
        let (a, b) = (self, other);
        let (is_true, may_be_true) = (|x: Self| !x.contains(0.0), |x| x != Self::ZERO);
        match op {
            Binary::Less => Self::truth(a.hi < b.lo, a.lo < b.hi),
            Binary::LessEqual => Self::truth(a.hi <= b.lo, a.lo <= b.hi),
            Binary::And => Self::truth(is_true(a) && is_true(b), may_be_true(a) && may_be_true(b)),
            Binary::Or => Self::truth(is_true(a) || is_true(b), may_be_true(a) || may_be_true(b)),
            _ if a.lo == a.hi && b.lo == b.hi => b.map(|b| op.eval(a.lo, b)),
            Binary::Min => Self::new(a.lo.min(b.lo), a.hi.min(b.hi)),
            Binary::Max => Self::new(a.lo.max(b.lo), a.hi.max(b.hi)),
            // A negative base has a power only where the exponent is whole.
            Binary::Pow if a.lo < 0.0 && (a.hi < 0.0 || b.lo.ceil() <= b.hi) => Self::ALL,
            Binary::Pow => Self::new(a.lo.max(0.0), a.hi).corners(b, f64::powf),
            Binary::Atan2 if a.contains(0.0) && b.lo <= 0.0 => Self::new(-PI, PI),
            Binary::Atan2 => a.corners(b, f64::atan2),
            Binary::Mod => match (a / b).map(f64::floor) {
                turns if turns.lo == turns.hi => a - b * turns,
                _ => b.hull(Self::ZERO),
            },
            Binary::BesselJ => Self::new(-1.0, 1.0),
            Binary::BesselI | Binary::BesselK if b.lo >= 0.0 => b.map(|x| op.eval(a.lo, x)),
            _ => Self::ALL,
        }
    }

    /// The image under a function that is monotone in each operand.
    fn corners(self, other: Self, f: impl Fn(f64, f64) -> f64) -> Self {
        (other.map(|b| f(self.lo, b))).hull(other.map(|b| f(self.hi, b)))
    }
}

impl Unary {
    /// The operands for which it is not NaN.
    pub fn domain(self) -> Interval {
        match self {
            Self::Sqrt | Self::Log => Interval::new(0.0, f64::INFINITY),
            Self::Asin | Self::Acos => Interval::new(-1.0, 1.0),
            _ => Interval::ALL,
        }
    }
}

impl Neg for Interval {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(-self.hi, -self.lo)
    }
}

impl Add for Interval {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.lo + other.lo, self.hi + other.hi).or_all()
    }
}

impl Sub for Interval {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(self.lo - other.hi, self.hi - other.lo).or_all()
    }
}

impl Mul for Interval {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.corners(other, |a, b| if a == 0.0 || b == 0.0 { 0.0 } else { a * b })
    }
}

impl Div for Interval {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let inverse = match (other.lo, other.hi) {
            _ if other.lo.is_finite() && other.hi.is_finite() && !other.contains(0.0) => {
                return self.corners(other, |a, b| a / b);
            }
            _ if !other.contains(0.0) => other.map(f64::recip),
            (0.0, hi) if hi > 0.0 => Self::new(hi.recip(), f64::INFINITY),
            (lo, 0.0) if lo < 0.0 => Self::new(f64::NEG_INFINITY, lo.recip()),
            _ => Self::ALL,
        };
        Self::mul(self, inverse)
    }
}
