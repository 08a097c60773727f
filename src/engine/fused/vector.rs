//! The SIMD operations that the engine is written in, and a portable form of them.

use std::fmt::Debug;
use std::ops::{Add, AddAssign, Div, Mul, Sub};

/// `f32` or `f64`.
pub trait Real:
    Copy
    + Debug
    + Default
    + PartialOrd
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + AddAssign
    + 'static
{
    const DOUBLE: bool;
    type Portable: Vector<Real = Self>;
    #[cfg(target_arch = "x86_64")]
    type Avx2: Vector<Real = Self>;
    #[cfg(target_arch = "x86_64")]
    type Avx512: Vector<Real = Self>;
    #[cfg(target_arch = "aarch64")]
    type Neon: Vector<Real = Self>;

    fn narrow(value: f64) -> Self;
    fn widen(self) -> f64;
    /// Shifts the lowest bits of the mantissa into the exponent's place.
    fn shift_to_exponent(self) -> Self;
}

macro_rules! real {
    ($real:ident, $avx2:ident, $avx512:ident, $neon:ident) => {
        impl Real for $real {
            const DOUBLE: bool = size_of::<$real>() == 8;
            type Portable = Portable<$real, { 16 / size_of::<$real>() }>;
            #[cfg(target_arch = "x86_64")]
            type Avx2 = super::x86::$avx2;
            #[cfg(target_arch = "x86_64")]
            type Avx512 = super::x86::$avx512;
            #[cfg(target_arch = "aarch64")]
            type Neon = super::neon::$neon;

            #[inline(always)]
            fn narrow(value: f64) -> Self {
                value as $real
            }
            #[inline(always)]
            fn widen(self) -> f64 {
                self as f64
            }
            #[inline(always)]
            fn shift_to_exponent(self) -> Self {
                $real::from_bits(self.to_bits() << ($real::MANTISSA_DIGITS - 1))
            }
        }
    };
}
real!(f32, F32x8, F32x16, F32x4);
real!(f64, F64x4, F64x8, F64x2);

/// The most lanes that any vector has.
pub const MAX_WIDTH: usize = 16;
/// The most vectors that a row of a block has.
pub const MAX_SPAN: usize = 4;

/// One SIMD register.
///
/// Making a vector is `unsafe`, and the caller promises that the processor has its instruction set. So a value is
/// proof of that, and arithmetic on values is safe. Everything generic over `Vector` is `inline(always)`, to be
/// compiled inside a function that enables the instruction set; a closure would not be.
pub trait Vector:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    type Real: Real;
    /// Lanes in the register.
    const WIDTH: usize;
    /// Vectors in a row of a block: as many as leave registers for six rows of sums.
    const SPAN: usize;
    /// Points in a block.
    const LANES: usize = Self::WIDTH * Self::SPAN;

    /// # Safety
    /// The processor has the instruction set.
    unsafe fn splat(value: Self::Real) -> Self;
    /// # Safety
    /// The processor has the instruction set, and `WIDTH` values are readable at `from`.
    unsafe fn load(from: *const Self::Real) -> Self;
    /// # Safety
    /// `WIDTH` values are writable at `to`.
    unsafe fn store(self, to: *mut Self::Real);

    /// `self·b + c`
    fn mul_add(self, b: Self, c: Self) -> Self;
    /// `self·b − c`
    fn mul_sub(self, b: Self, c: Self) -> Self;
    /// `c − self·b`
    fn neg_mul_add(self, b: Self, c: Self) -> Self;
    fn sqrt(self) -> Self;
    /// The smaller; NaN in `self` stays.
    fn at_most(self, limit: Self) -> Self;
    /// The larger; NaN in `self` stays.
    fn at_least(self, limit: Self) -> Self;
    /// `yes` where `self < other`, else `no`.
    fn if_less(self, other: Self, yes: Self, no: Self) -> Self;
    /// `yes` where `self == other`, else `no`.
    fn if_equal(self, other: Self, yes: Self, no: Self) -> Self;
    fn any_less(self, other: Self) -> bool;
    /// See [`Real::shift_to_exponent`].
    fn shift_to_exponent(self) -> Self;
    /// Interleaves the lanes: `a₀ b₀ a₁ b₁ …`, the first half and then the second.
    fn zip(self, other: Self) -> (Self, Self);

    /// A vector of the same kind with `value` in every lane.
    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        // SAFETY: `self` exists, so the processor has the instruction set.
        unsafe { Self::splat(Self::Real::narrow(value)) }
    }

    /// The lanes, then zeros.
    #[inline(always)]
    fn to_array(self) -> [Self::Real; MAX_WIDTH] {
        let mut lanes = [Self::Real::default(); MAX_WIDTH];
        // SAFETY: no vector is wider than the array.
        unsafe { self.store(lanes.as_mut_ptr()) };
        lanes
    }

    #[inline(always)]
    fn sum(self) -> Self::Real {
        let mut folded = self;
        for _ in 0..Self::WIDTH.ilog2() {
            let (low, high) = folded.zip(folded);
            folded = low + high;
        }
        folded.to_array()[0]
    }

    /// Applies a scalar function lane by lane.
    #[inline(always)]
    fn map(self, function: impl Fn(f64) -> f64) -> Self {
        let mut lanes = self.to_array();
        for lane in &mut lanes[..Self::WIDTH] {
            *lane = Self::Real::narrow(function(lane.widen()));
        }
        // SAFETY: `self` exists, and no vector is wider than the array.
        unsafe { Self::load(lanes.as_ptr()) }
    }
}

/// An array of 16 bytes, which the compiler maps to whatever the target has.
#[derive(Clone, Copy)]
pub struct Portable<T, const N: usize>([T; N]);

macro_rules! lanewise {
    (|$lane:ident| $value:expr) => {{
        let mut lanes = [T::default(); N];
        for $lane in 0..N {
            lanes[$lane] = $value;
        }
        Portable(lanes)
    }};
}

macro_rules! portable_operator {
    ($($name:ident $method:ident),*) => {$(
        impl<T: Real, const N: usize> $name for Portable<T, N> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                lanewise!(|i| self.0[i].$method(other.0[i]))
            }
        }
    )*};
}
portable_operator!(Add add, Sub sub, Mul mul, Div div);

impl<T: Real, const N: usize> Vector for Portable<T, N> {
    type Real = T;
    const WIDTH: usize = N;
    const SPAN: usize = 2;

    #[inline(always)]
    unsafe fn splat(value: T) -> Self {
        Self([value; N])
    }
    #[inline(always)]
    unsafe fn load(from: *const T) -> Self {
        // SAFETY: the caller promises `N` values, and an array is aligned as its elements are.
        Self(unsafe { from.cast::<[T; N]>().read() })
    }
    #[inline(always)]
    unsafe fn store(self, to: *mut T) {
        // SAFETY: as in `load`.
        unsafe { to.cast::<[T; N]>().write(self.0) }
    }
    #[inline(always)]
    fn mul_add(self, b: Self, c: Self) -> Self {
        self * b + c
    }
    #[inline(always)]
    fn mul_sub(self, b: Self, c: Self) -> Self {
        self * b - c
    }
    #[inline(always)]
    fn neg_mul_add(self, b: Self, c: Self) -> Self {
        c - self * b
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        self.map(f64::sqrt)
    }
    #[inline(always)]
    fn at_most(self, limit: Self) -> Self {
        limit.if_less(self, limit, self)
    }
    #[inline(always)]
    fn at_least(self, limit: Self) -> Self {
        self.if_less(limit, limit, self)
    }
    #[inline(always)]
    fn if_less(self, other: Self, yes: Self, no: Self) -> Self {
        lanewise!(|i| if self.0[i] < other.0[i] {
            yes.0[i]
        } else {
            no.0[i]
        })
    }
    #[inline(always)]
    fn if_equal(self, other: Self, yes: Self, no: Self) -> Self {
        lanewise!(|i| if self.0[i] == other.0[i] {
            yes.0[i]
        } else {
            no.0[i]
        })
    }
    #[inline(always)]
    fn any_less(self, other: Self) -> bool {
        (0..N).any(|i| self.0[i] < other.0[i])
    }
    #[inline(always)]
    fn shift_to_exponent(self) -> Self {
        lanewise!(|i| self.0[i].shift_to_exponent())
    }
    #[inline(always)]
    fn zip(self, other: Self) -> (Self, Self) {
        let pair = [self.0, other.0];
        (
            lanewise!(|i| pair[i % 2][i / 2]),
            lanewise!(|i| pair[i % 2][(N + i) / 2]),
        )
    }
}
