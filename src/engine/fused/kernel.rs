//! Runs a tape over a tile.

use super::arena::Tile;
use super::functions;
use super::product::unroll;
use super::simd::Job;
use super::tape::{Code, Operation, Place, Tape};
use super::vector::{MAX_SPAN, Real, Vector};
use crate::symbolic::{Binary, Unary};

/// To run it, the tile and `scratch` must hold every place of the tape, which was made for `V::LANES` lanes.
pub struct Pointwise<'a, T> {
    pub tile: Tile<T>,
    pub tape: &'a Tape,
    pub scratch: *mut T,
}

impl<T: Real> Job<T> for Pointwise<'_, T> {
    #[inline(always)]
    unsafe fn run<V: Vector<Real = T>>(self) {
        for block in 0..self.tile.blocks {
            let mut row = 0;
            while row < self.tape.rows {
                let rows = self.tape.sweep.min(self.tape.rows - row);
                let bases = Bases([
                    self.scratch,
                    self.tile.row(block, 0),
                    self.tile.row(block, row),
                ]);
                for operation in &self.tape.operations {
                    // SAFETY: the sweep lies within the tape's rows, which the job's terms cover.
                    unsafe { execute::<V>(operation, &bases, rows) };
                }
                row += rows;
            }
        }
    }
}

/// An address for each [`Base`](super::tape::Base).
struct Bases<T>([*mut T; 3]);

impl<T> Bases<T> {
    #[inline(always)]
    fn address(&self, place: &Place) -> *mut T {
        self.0[place.base as usize].wrapping_add(place.offset)
    }
}

/// # Safety
/// The processor has `V`, and each of the operation's places has `rows` rows.
#[inline(always)]
unsafe fn execute<V: Vector>(operation: &Operation, bases: &Bases<V::Real>, rows: usize) {
    let mut to = bases.address(&operation.to);
    let end = to.wrapping_add(rows * V::LANES);
    // SAFETY: the caller's promise.
    let zero = unsafe { V::splat(V::Real::default()) };
    let one = zero.constant(1.0);

    // A whole row is computed before any of it is stored, so that no load waits on a store's address.
    macro_rules! sweep {
        (|$($name:ident),*| $value:expr) => {{
            let [$($name,)* ..] = &operation.operands;
            $(let mut $name = (bases.address($name), $name.stride);)*
            while to != end {
                let mut row = [zero; MAX_SPAN];
                unroll!(v in [0 1 2 3] < V::SPAN => {
                    // SAFETY: within the `rows` rows that the caller promises.
                    $(let $name = unsafe { V::load($name.0.wrapping_add(v * V::WIDTH)) };)*
                    row[v] = $value;
                });
                // SAFETY: likewise.
                unroll!(v in [0 1 2 3] < V::SPAN => { unsafe { row[v].store(to.wrapping_add(v * V::WIDTH)) } });
                $($name.0 = $name.0.wrapping_add($name.1);)*
                to = to.wrapping_add(V::LANES);
            }
        }};
    }
    match operation.code {
        Code::Copy => sweep!(|a| a),
        Code::Neg => sweep!(|a| a * zero.constant(-1.0)),
        Code::Add => sweep!(|a, b| a + b),
        Code::Sub => sweep!(|a, b| a - b),
        Code::Mul => sweep!(|a, b| a * b),
        Code::Div => sweep!(|a, b| a / b),
        Code::MulMul => sweep!(|a, b, c| a * b * c),
        Code::MulAdd => sweep!(|a, b, c| a.mul_add(b, c)),
        Code::MulSub => sweep!(|a, b, c| a.mul_sub(b, c)),
        Code::NegMulAdd => sweep!(|a, b, c| a.neg_mul_add(b, c)),
        Code::Dot => sweep!(|a, b, c, d| a.mul_add(b, c * d)),
        Code::Cross => sweep!(|a, b, c, d| a.mul_sub(b, c * d)),
        Code::Select => sweep!(|test, yes, no| test.if_equal(zero, no, yes)),
        Code::Unary(Unary::Tanh) => sweep!(|a| functions::tanh(a)),
        Code::Unary(Unary::Exp) => sweep!(|a| functions::exp(a)),
        Code::Unary(Unary::Sin) => sweep!(|a| functions::sin(a)),
        Code::Unary(Unary::Cos) => sweep!(|a| functions::cos(a)),
        Code::Unary(Unary::Erf) => sweep!(|a| functions::erf(a)),
        Code::Unary(Unary::Sqrt) => sweep!(|a| a.sqrt()),
        Code::Binary(Binary::Less) => sweep!(|a, b| a.if_less(b, one, zero)),
        // SAFETY: the caller's promise.
        Code::Unary(unary) => unsafe {
            by_lanes(operation, bases, rows, V::LANES, |a, _| unary.eval(a))
        },
        // SAFETY: the caller's promise.
        Code::Binary(binary) => unsafe {
            by_lanes(operation, bases, rows, V::LANES, |a, b| binary.eval(a, b))
        },
    }
}

/// For functions that no activation uses, and that so run once a point and not once a neuron.
///
/// # Safety
/// Each of the operation's places has `rows` rows of `lanes`.
#[inline(never)]
unsafe fn by_lanes<T: Real>(
    operation: &Operation,
    bases: &Bases<T>,
    rows: usize,
    lanes: usize,
    function: impl Fn(f64, f64) -> f64,
) {
    let [a, b, ..] = &operation.operands;
    for row in 0..rows {
        for lane in 0..lanes {
            let entry =
                |place: &Place| bases.address(place).wrapping_add(row * place.stride + lane);
            // SAFETY: the caller's promise.
            unsafe {
                *entry(&operation.to) =
                    T::narrow(function((*entry(a)).widen(), (*entry(b)).widen()))
            };
        }
    }
}
