//! NEON vectors, which every 64-bit ARM has.

use std::arch::aarch64::*;
use std::ops::{Add, Div, Mul, Sub};

use super::vector::Vector;

// SAFETY of every block in these macros: the target has NEON, and the caller of `load` or `store` promises its pointer.
macro_rules! operator {
    ($vector:ident, $name:ident, $method:ident, $intrinsic:ident) => {
        impl $name for $vector {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(unsafe { $intrinsic(self.0, other.0) })
            }
        }
    };
}

macro_rules! vector {
    (
        $vector:ident($register:ty): $real:ty;
        $splat:ident $load:ident $store:ident $add:ident $sub:ident $mul:ident $div:ident;
        $plus_product:ident $minus_product:ident $negate:ident $sqrt:ident;
        $less:ident $equal:ident $select:ident $low:ident $high:ident;
        any |$mask:ident| $any:expr;
        shift |$shifted:ident| $shift:expr;
    ) => {
        #[derive(Clone, Copy)]
        pub struct $vector($register);

        operator!($vector, Add, add, $add);
        operator!($vector, Sub, sub, $sub);
        operator!($vector, Mul, mul, $mul);
        operator!($vector, Div, div, $div);

        impl Vector for $vector {
            type Real = $real;
            const WIDTH: usize = size_of::<$register>() / size_of::<$real>();
            // There are 32 registers, as with AVX-512.
            const SPAN: usize = 4;

            #[inline(always)]
            unsafe fn splat(value: $real) -> Self {
                Self(unsafe { $splat(value) })
            }

            #[inline(always)]
            unsafe fn load(from: *const $real) -> Self {
                Self(unsafe { $load(from) })
            }

            #[inline(always)]
            unsafe fn store(self, to: *mut $real) {
                unsafe { $store(to, self.0) }
            }

            #[inline(always)]
            fn mul_add(self, b: Self, c: Self) -> Self {
                Self(unsafe { $plus_product(c.0, self.0, b.0) })
            }

            #[inline(always)]
            fn mul_sub(self, b: Self, c: Self) -> Self {
                Self(unsafe { $plus_product($negate(c.0), self.0, b.0) })
            }

            #[inline(always)]
            fn neg_mul_add(self, b: Self, c: Self) -> Self {
                Self(unsafe { $minus_product(c.0, self.0, b.0) })
            }

            #[inline(always)]
            fn sqrt(self) -> Self {
                Self(unsafe { $sqrt(self.0) })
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
                Self(unsafe { $select($less(self.0, other.0), yes.0, no.0) })
            }

            #[inline(always)]
            fn if_equal(self, other: Self, yes: Self, no: Self) -> Self {
                Self(unsafe { $select($equal(self.0, other.0), yes.0, no.0) })
            }

            #[inline(always)]
            fn any_less(self, other: Self) -> bool {
                let $mask = unsafe { $less(self.0, other.0) };
                unsafe { $any != 0 }
            }

            #[inline(always)]
            fn shift_to_exponent(self) -> Self {
                let $shifted = self.0;
                Self(unsafe { $shift })
            }

            #[inline(always)]
            fn zip(self, other: Self) -> (Self, Self) {
                unsafe { (Self($low(self.0, other.0)), Self($high(self.0, other.0))) }
            }
        }
    };
}

vector! {
    F32x4(float32x4_t): f32;
    vdupq_n_f32 vld1q_f32 vst1q_f32 vaddq_f32 vsubq_f32 vmulq_f32 vdivq_f32;
    vfmaq_f32 vfmsq_f32 vnegq_f32 vsqrtq_f32;
    vcltq_f32 vceqq_f32 vbslq_f32 vzip1q_f32 vzip2q_f32;
    any |mask| vmaxvq_u32(mask);
    shift |x| vreinterpretq_f32_u32(vshlq_n_u32::<23>(vreinterpretq_u32_f32(x)));
}

vector! {
    F64x2(float64x2_t): f64;
    vdupq_n_f64 vld1q_f64 vst1q_f64 vaddq_f64 vsubq_f64 vmulq_f64 vdivq_f64;
    vfmaq_f64 vfmsq_f64 vnegq_f64 vsqrtq_f64;
    vcltq_f64 vceqq_f64 vbslq_f64 vzip1q_f64 vzip2q_f64;
    any |mask| vmaxvq_u32(vreinterpretq_u32_u64(mask));
    shift |x| vreinterpretq_f64_u64(vshlq_n_u64::<52>(vreinterpretq_u64_f64(x)));
}
