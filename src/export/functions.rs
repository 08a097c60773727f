//! Every function of the symbolic graph, from the few that runtimes have in double.

use std::f64::consts::{FRAC_PI_2, PI};

use super::piecewise::tabulated;
use super::special;
use super::value::Value;
use crate::settings::Precision;
use crate::symbolic::{Binary, Unary};

pub fn unary(function: Unary, x: Value) -> Value {
    if x.builder.precision == Precision::F32
        && let Some(op) = single_operator(function)
    {
        return x.map(op, |x| function.eval(x));
    }
    let other_leg = || ((1.0 - x) * (1.0 + x)).sqrt();
    match function {
        Unary::Sin => sin(x),
        Unary::Cos => cos(x),
        Unary::Tan => sin(x) / cos(x),
        Unary::Asin => atan2(x, other_leg()),
        Unary::Acos => atan2(other_leg(), x),
        Unary::Atan => atan2(x, x.builder.number(1.0)),
        Unary::Sinh => x.tanh() * cosh(x),
        Unary::Cosh => cosh(x),
        Unary::Tanh => x.tanh(),
        Unary::Sech => 1.0 / cosh(x),
        Unary::Exp => x.exp(),
        Unary::Log => x.ln(),
        Unary::Sqrt => x.sqrt(),
        Unary::Abs => x.abs(),
        Unary::Sign => x.less(0.0).select(-1.0, (-x).less(0.0).select(1.0, x)),
        Unary::Erf => special::erf(x),
        Unary::Erfc => special::erfc(x),
        Unary::Gamma => special::gamma(x),
        Unary::Not => x.equals(0.0).select(1.0, 0.0),
    }
}

/// The operators that runtimes have in f32 alone.
fn single_operator(function: Unary) -> Option<&'static str> {
    Some(match function {
        Unary::Cos => "Cos",
        Unary::Tan => "Tan",
        Unary::Asin => "Asin",
        Unary::Acos => "Acos",
        Unary::Atan => "Atan",
        Unary::Erf => "Erf",
        _ => return None,
    })
}

/// None for a function whose order is no constant.
pub fn binary<'a>(function: Binary, a: Value<'a>, b: Value<'a>) -> Option<Value<'a>> {
    let order = a.number().map(|order| order as i32);
    Some(match function {
        Binary::Pow => a.pow(b),
        Binary::Atan2 => atan2(a, b),
        Binary::Min => ordered(a, b).0,
        Binary::Max => ordered(a, b).1,
        Binary::Mod => a - b * floor(a / b),
        Binary::Less => a.less(b).select(1.0, 0.0),
        Binary::LessEqual => a.at_most(b).select(1.0, 0.0),
        Binary::And => a.equals(0.0).select(0.0, b.equals(0.0).select(0.0, 1.0)),
        Binary::Or => a.equals(0.0).select(b.equals(0.0).select(0.0, 1.0), 1.0),
        Binary::BesselJ | Binary::BesselY | Binary::BesselI | Binary::BesselK => {
            special::bessel(function, order?, b)
        }
        Binary::Polygamma => special::polygamma(order?, b),
    })
}

/// ONNX Runtime's sine has no correct digit right beside its zeros. A layer does not mind, but a
/// feature or an ansatz may divide there.
fn sin(x: Value) -> Value {
    match x.rows() > 1 || x.builder.precision == Precision::F32 {
        true => x.sin(),
        false => shifted_sine(x, 0.0),
    }
}

/// Unlike `sin(x + π/2)`, neither form rounds a large `x`.
fn cos(x: Value) -> Value {
    match x.rows() > 1 {
        true => 1.0 - 2.0 * (0.5 * x).sin() * (0.5 * x).sin(),
        false => shifted_sine(x, 0.5),
    }
}

/// `sin(x + shift·π)`, from the distance to the nearest zero.
fn shifted_sine(x: Value, shift: f64) -> Value {
    // π in three parts, of which the first two have exact multiples.
    let head = f64::from(PI as f32);
    let (parts, turns) = ([head, PI - head, PI.sin()], (x / PI + shift).round());
    let distance = (parts.into_iter()).fold(x, |rest, part| rest - (turns - shift) * part);
    alternating(turns) * distance.sin()
}

/// −1 to a whole power.
pub fn alternating(power: Value) -> Value {
    (0.5 * power).round().equals(0.5 * power).select(1.0, -1.0)
}

fn cosh(x: Value) -> Value {
    0.5 * (x.exp() + (-x).exp())
}

fn floor(x: Value) -> Value {
    x.less(x.round()).select(x.round() - 1.0, x.round())
}

/// The less and the greater, or NaN twice. Runtimes differ in what `Min` makes of a NaN.
fn ordered<'a>(a: Value<'a>, b: Value<'a>) -> (Value<'a>, Value<'a>) {
    let either = |rising: Value<'a>, falling: Value<'a>| {
        (a.less(b)).select(rising, b.at_most(a).select(falling, f64::NAN))
    };
    (either(a, b), either(b, a))
}

fn atan2<'a>(y: Value<'a>, x: Value<'a>) -> Value<'a> {
    // True of −0 too, which picks the side of the cut.
    let is_negative = |x: Value<'a>| (x + 1.0 / x).less(0.0);
    let (short, long) = ordered(x.abs(), y.abs());
    let slope = short.equals(long).select(1.0, short / long);
    let slope = long.equals(0.0).select(0.0, slope);
    let angle = slope * tabulated(|t| t.atan() / t, 0.0..=1.0, |_| 0.25, slope);
    let angle = x.abs().less(y.abs()).select(FRAC_PI_2 - angle, angle);
    let angle = is_negative(x).select(PI - angle, angle);
    is_negative(y).select(-angle, angle)
}
