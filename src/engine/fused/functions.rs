//! Elementary functions on vectors, accurate to a few units in the last place in both precisions.
//!
//! Each sums a Taylor series, most after Cody and Waite's reduction of the argument. The constants are split so that
//! their products with the integer part are exact, with or without fused multiply-add.

use super::vector::{Real, Vector};
use std::f64::consts::{FRAC_1_PI, FRAC_2_SQRT_PI, LOG2_E};

const INVERSE_FACTORIAL: [f64; 22] = {
    let mut table = [1.0; 22];
    let (mut n, mut factorial) = (1, 1.0);
    while n < table.len() {
        factorial *= n as f64;
        table[n] = 1.0 / factorial;
        n += 1;
    }
    table
};

#[inline(always)]
fn by_precision<V: Vector, T>(single: T, double: T) -> T {
    if V::Real::DOUBLE { double } else { single }
}

/// Adding this rounds to an integer `n`, and leaves the exponent field of `2ⁿ` in the mantissa's lowest bits.
#[inline(always)]
fn rounder<V: Vector>(like: V) -> V {
    like.constant(by_precision::<V, _>(
        (3u64 << 22) as f64 + 127.0,
        (3u64 << 51) as f64 + 1023.0,
    ))
}

#[inline(always)]
fn round_product<V: Vector>(x: V, factor: f64) -> V {
    x.mul_add(x.constant(factor), rounder(x)) - rounder(x)
}

#[inline(always)]
fn power_of_two<V: Vector>(n: V) -> V {
    (n + rounder(n)).shift_to_exponent()
}

/// `n` and `eʳ − 1`, where `x = n·ln 2 + r`.
#[inline(always)]
fn split_exponential<V: Vector>(x: V) -> (V, V) {
    let [high, low] = by_precision::<V, _>(
        [0.693_359_375, -2.121_944_400_546_905_8e-4],
        [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10],
    );
    let n = round_product(x, LOG2_E);
    let r = n.neg_mul_add(x.constant(low), n.neg_mul_add(x.constant(high), x));
    let degree = by_precision::<V, _>(7, 13);
    let mut series = x.constant(INVERSE_FACTORIAL[degree]);
    for k in 1..degree - 1 {
        series = series.mul_add(r, x.constant(INVERSE_FACTORIAL[degree - k]));
    }
    (n, series.mul_add(r * r, r))
}

#[inline(always)]
fn clamp<V: Vector>(x: V, limit: f64) -> V {
    x.at_most(x.constant(limit)).at_least(x.constant(-limit))
}

#[inline(always)]
pub fn exp<V: Vector>(x: V) -> V {
    let (n, fraction) = split_exponential(clamp(x, by_precision::<V, _>(110.0, 750.0)));
    // Two factors reach overflow and underflow, which one exponent field cannot hold.
    let half = round_product(n, 0.5);
    let scale = power_of_two(half);
    fraction.mul_add(scale, scale) * power_of_two(n - half)
}

/// `m / (m + 2)` with `m = e²ˣ − 1`, which keeps its relative accuracy near zero.
#[inline(always)]
pub fn tanh<V: Vector>(x: V) -> V {
    let (n, fraction) = split_exponential(clamp(x + x, 40.0));
    let scale = power_of_two(n);
    let m = fraction.mul_add(scale, scale - x.constant(1.0));
    m / (m + x.constant(2.0))
}

/// `(−1)ⁿ·sin(x − turns·π)`
#[inline(always)]
fn reduced_sine<V: Vector>(x: V, turns: V, n: V) -> V {
    let pi = by_precision::<V, _>(
        [
            3.140_625,
            9.670_257_568_359_375e-4,
            6.277_114_152_908_325e-7,
            1.215_420_125_655_342e-10,
        ],
        [
            3.141_592_621_803_283_7,
            3.178_650_942_459_171_3e-8,
            1.224_646_786_410_718_9e-16,
            1.273_663_432_702_19e-24,
        ],
    );
    let mut r = x;
    for part in pi {
        r = turns.neg_mul_add(x.constant(part), r);
    }
    let odd = round_product(n, 0.5).neg_mul_add(x.constant(2.0), n);
    let r = (odd * odd).neg_mul_add(r + r, r);
    let square = r * r;
    let terms = by_precision::<V, _>(6, 10);
    let mut series = x.constant(INVERSE_FACTORIAL[2 * terms + 1]);
    for k in 1..terms {
        series = series.neg_mul_add(square, x.constant(INVERSE_FACTORIAL[2 * (terms - k) + 1]));
    }
    (series * square).neg_mul_add(r, r)
}

/// Whether some lane is so large that its multiple of π's parts would round.
#[inline(always)]
fn beyond_reduction<V: Vector>(x: V) -> bool {
    let limit = by_precision::<V, _>(6e3, 1e7);
    x.constant(limit * limit).any_less(x * x)
}

#[inline(always)]
pub fn sin<V: Vector>(x: V) -> V {
    let n = round_product(x, FRAC_1_PI);
    let near = reduced_sine(x, n, n);
    if beyond_reduction(x) {
        x.map(libm::sin)
    } else {
        near
    }
}

#[inline(always)]
pub fn cos<V: Vector>(x: V) -> V {
    let half = x.constant(0.5);
    let n = round_product(x.mul_add(x.constant(FRAC_1_PI), half), 1.0);
    let near = reduced_sine(x, n - half, n);
    if beyond_reduction(x) {
        x.map(libm::cos)
    } else {
        near
    }
}

/// `2/√π · x·exp(−x²) · Σ (2x²)ⁿ/(2n + 1)!!`, whose terms are all positive.
#[inline(always)]
pub fn erf<V: Vector>(x: V) -> V {
    /// The series is in `x²/16`, which keeps its coefficients within the range of `f32`.
    const SCALE: f64 = 16.0;
    const SERIES: [f64; 102] = {
        let mut table = [FRAC_2_SQRT_PI; 102];
        let mut n = 1;
        while n < table.len() {
            table[n] = table[n - 1] * 2.0 * SCALE / (2 * n + 1) as f64;
            n += 1;
        }
        table
    };
    let (limit, terms) = by_precision::<V, _>((4.0, 46), (6.0, SERIES.len()));
    let x = clamp(x, limit);
    let square = x * x;
    let scaled = square * x.constant(1.0 / SCALE);
    let mut series = x.constant(0.0);
    for &coefficient in SERIES[..terms].iter().rev() {
        series = series.mul_add(scaled, x.constant(coefficient));
    }
    clamp(x * series * exp(square * x.constant(-1.0)), 1.0)
}
