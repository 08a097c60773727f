//! The special functions: a fit of the crate's own values, and identities outside its range.

use std::f64::consts::{FRAC_2_PI, PI};

use super::functions::{alternating, unary};
use super::piecewise::tabulated;
use super::value::Value;
use crate::symbolic::{Binary, Unary};

/// Below it, a Bessel function is its leading term to rounding.
const SMALL: f64 = 1e-9;
/// Above it, the first terms of Hankel's series give orders 0 and 1 to rounding.
const LARGE: f64 = 40.0;
const HANKEL_TERMS: i32 = 16;
/// Γ overflows just past it.
const GAMMA_END: f64 = 171.0;

pub fn erf(x: Value) -> Value {
    let ratio = tabulated(|x| Unary::Erf.eval(x) / x, 0.0..=6.0, |_| 0.75, x.abs());
    x.abs().less(6.0).select(x * ratio, unary(Unary::Sign, x))
}

pub fn erfc(x: Value) -> Value {
    let step = |x: f64| x.recip().min(0.5);
    let tail = tabulated(|x| Unary::Erfc.eval(x), 0.0..=28.0, step, x.abs());
    x.less(0.0).select(2.0 - tail, tail)
}

pub fn gamma(x: Value) -> Value {
    let (left, step) = (x.less(0.5), |x: f64| (x / 4.0).min(0.375));
    let z = left.select(1.0 - x, x);
    let value = tabulated(|x| Unary::Gamma.eval(x), 0.5..=GAMMA_END, step, z);
    let value = (GAMMA_END - z).less(0.0).select(f64::INFINITY, value);
    // sin(πx), reduced first so that it keeps its digits near the poles.
    let whole = x.round();
    let sine = alternating(whole) * (PI * (x - whole)).sin();
    let pole = x.equals(0.0).select(1.0 / x, f64::NAN);
    left.select(x.equals(whole).select(pole, PI / (sine * value)), value)
}

/// It only ever multiplies Γ, so it needs no value where that has overflowed or vanished.
pub fn polygamma(order: i32, x: Value) -> Value {
    let (left, n) = (x.less(0.5), f64::from(order));
    let f = |x| Binary::Polygamma.eval(n, x);
    let z = left.select(1.0 - x, x);
    let value = tabulated(f, 0.5..=GAMMA_END, |x| x / (n + 4.0), z);
    // The derivatives of cot are polynomials in it, since cot′ = −1 − cot².
    let mut powers = vec![0.0, 1.0];
    for _ in 0..order {
        let mut next = vec![0.0; powers.len() + 1];
        for (power, coefficient) in powers.iter().enumerate().skip(1) {
            next[power - 1] -= power as f64 * coefficient;
            next[power + 1] -= power as f64 * coefficient;
        }
        powers = next;
    }
    let cot = 1.0 / unary(Unary::Tan, PI * (x - x.round()));
    let poles = (powers.iter().rev()).fold(x.builder.number(0.0), |sum, &c| sum * cot + c);
    left.select(parity(order) * value - PI.powi(order + 1) * poles, value)
}

/// Of an order that is not negative.
pub fn bessel(function: Binary, order: i32, x: Value) -> Value {
    let (n, size) = (f64::from(order), x.abs());
    let oscillates = matches!(function, Binary::BesselJ | Binary::BesselY);
    let is_regular = matches!(function, Binary::BesselJ | Binary::BesselI);
    // Past this end, I has overflowed and K has vanished.
    let end = 1.5 * n + if oscillates { LARGE } else { 750.0 };
    let step = |x: f64| (1.5 * x / (n + 6.0)).min(1.5);
    let fitted = tabulated(|x| function.eval(n, x), SMALL..=end, step, size);
    let share = size / SMALL;
    let leading = match (function, order) {
        _ if is_regular => fitted * share.pow(n),
        (Binary::BesselY, 0) => fitted + FRAC_2_PI * share.ln(),
        (_, 0) => fitted - share.ln(),
        _ => fitted / share.pow(n),
    };
    let mut value = size.less(SMALL).select(leading, fitted);
    if oscillates {
        value = size.less(end).select(value, far(function, order, size));
    }
    let mirror = if is_regular { parity(order) } else { f64::NAN };
    x.less(0.0).select(mirror * value, value)
}

/// J or Y beyond its order, where the recurrence from orders 0 and 1 is stable.
fn far<'a>(function: Binary, order: i32, x: Value<'a>) -> Value<'a> {
    let (sin, cos, zero) = (x.sin(), unary(Unary::Cos, x), x.builder.number(0.0));
    // √2 times the cosine and the sine of x − π/4. An order more, or Y, is a quarter turn less.
    let turned = |(cos, sin): (Value<'a>, Value<'a>)| (sin, -cos);
    let mut phase = (cos + sin, sin - cos);
    if function == Binary::BesselY {
        phase = turned(phase);
    }
    let hankel = |n: f64, (cos, sin): (Value<'a>, Value<'a>)| {
        let (mut p, mut q) = (zero + 1.0, zero);
        // Horner's rule for P + iQ, whose terms grow by i·ratio.
        for k in (1..=HANKEL_TERMS).rev().map(f64::from) {
            let ratio = (4.0 * n * n - (2.0 * k - 1.0).powi(2)) / (8.0 * k) / x;
            (p, q) = (1.0 - ratio * q, ratio * p);
        }
        (p * cos - q * sin) / (PI * x).sqrt()
    };
    let (mut lower, mut upper) = (hankel(0.0, phase), hankel(1.0, turned(phase)));
    for n in (1..=order).map(f64::from) {
        (lower, upper) = (upper, 2.0 * n / x * upper - lower);
    }
    lower
}

fn parity(order: i32) -> f64 {
    if order % 2 == 0 { 1.0 } else { -1.0 }
}
