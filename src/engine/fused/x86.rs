//! AVX2 and AVX-512 vectors.

use super::vector::Vector;
use std::arch::x86_64::*;
use std::ops::{Add, Div, Mul, Sub};

macro_rules! operator {
    ($vector:ident, $name:ident, $method:ident, $intrinsic:ident) => {
        impl $name for $vector {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                // SAFETY: `self` exists, so the processor has the instruction set.
                Self(unsafe { $intrinsic(self.0, other.0) })
            }
        }
    };
}

// SAFETY of every block in this macro: a method either takes `self`, which exists only where the processor has the
// instruction set, or is `unsafe` and has the caller's promise of that and of its pointer.
macro_rules! vector {
    (
        $vector:ident($register:ty): $real:ty, span $span:literal;
        $splat:ident $load:ident $store:ident $add:ident $sub:ident $mul:ident $div:ident;
        $mul_add:ident $mul_sub:ident $neg_mul_add:ident $sqrt:ident $min:ident $max:ident $compare:ident;
        blend |$mask:ident, $yes:ident, $no:ident| $blend:expr;
        bits |$bits_of:ident| $bits:expr;
        shift |$shifted:ident| $shift:expr;
        zip |$a:ident, $b:ident| $zip:expr;
    ) => {
        #[derive(Clone, Copy)]
        pub struct $vector($register);

        operator!($vector, Add, add, $add);
        operator!($vector, Sub, sub, $sub);
        operator!($vector, Mul, mul, $mul);
        operator!($vector, Div, div, $div);

        impl $vector {
            #[inline(always)]
            fn choose<const TEST: i32>(self, other: Self, yes: Self, no: Self) -> Self {
                unsafe {
                    let ($mask, $yes, $no) = ($compare::<TEST>(self.0, other.0), yes.0, no.0);
                    Self($blend)
                }
            }
        }

        impl Vector for $vector {
            type Real = $real;
            const WIDTH: usize = size_of::<$register>() / size_of::<$real>();
            const SPAN: usize = $span;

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
                Self(unsafe { $mul_add(self.0, b.0, c.0) })
            }
            #[inline(always)]
            fn mul_sub(self, b: Self, c: Self) -> Self {
                Self(unsafe { $mul_sub(self.0, b.0, c.0) })
            }
            #[inline(always)]
            fn neg_mul_add(self, b: Self, c: Self) -> Self {
                Self(unsafe { $neg_mul_add(self.0, b.0, c.0) })
            }
            #[inline(always)]
            fn sqrt(self) -> Self {
                Self(unsafe { $sqrt(self.0) })
            }
            #[inline(always)]
            fn at_most(self, limit: Self) -> Self {
                Self(unsafe { $min(limit.0, self.0) })
            }
            #[inline(always)]
            fn at_least(self, limit: Self) -> Self {
                Self(unsafe { $max(limit.0, self.0) })
            }
            #[inline(always)]
            fn if_less(self, other: Self, yes: Self, no: Self) -> Self {
                self.choose::<_CMP_LT_OQ>(other, yes, no)
            }
            #[inline(always)]
            fn if_equal(self, other: Self, yes: Self, no: Self) -> Self {
                self.choose::<_CMP_EQ_OQ>(other, yes, no)
            }
            #[inline(always)]
            fn any_less(self, other: Self) -> bool {
                unsafe {
                    let $bits_of = $compare::<_CMP_LT_OQ>(self.0, other.0);
                    $bits != 0
                }
            }
            #[inline(always)]
            fn shift_to_exponent(self) -> Self {
                let $shifted = self.0;
                Self(unsafe { $shift })
            }
            #[inline(always)]
            fn zip(self, other: Self) -> (Self, Self) {
                let ($a, $b) = (self.0, other.0);
                let (low, high) = unsafe { $zip };
                (Self(low), Self(high))
            }
        }
    };
}

vector! {
    F32x8(__m256): f32, span 2;
    _mm256_set1_ps _mm256_loadu_ps _mm256_storeu_ps _mm256_add_ps _mm256_sub_ps _mm256_mul_ps _mm256_div_ps;
    _mm256_fmadd_ps _mm256_fmsub_ps _mm256_fnmadd_ps _mm256_sqrt_ps _mm256_min_ps _mm256_max_ps _mm256_cmp_ps;
    blend |mask, yes, no| _mm256_blendv_ps(no, yes, mask);
    bits |mask| _mm256_movemask_ps(mask);
    shift |x| _mm256_castsi256_ps(_mm256_slli_epi32::<23>(_mm256_castps_si256(x)));
    zip |a, b| {
        let (low, high) = (_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
        (_mm256_permute2f128_ps::<0x20>(low, high), _mm256_permute2f128_ps::<0x31>(low, high))
    };
}

vector! {
    F64x4(__m256d): f64, span 2;
    _mm256_set1_pd _mm256_loadu_pd _mm256_storeu_pd _mm256_add_pd _mm256_sub_pd _mm256_mul_pd _mm256_div_pd;
    _mm256_fmadd_pd _mm256_fmsub_pd _mm256_fnmadd_pd _mm256_sqrt_pd _mm256_min_pd _mm256_max_pd _mm256_cmp_pd;
    blend |mask, yes, no| _mm256_blendv_pd(no, yes, mask);
    bits |mask| _mm256_movemask_pd(mask);
    shift |x| _mm256_castsi256_pd(_mm256_slli_epi64::<52>(_mm256_castpd_si256(x)));
    zip |a, b| {
        let (low, high) = (_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b));
        (_mm256_permute2f128_pd::<0x20>(low, high), _mm256_permute2f128_pd::<0x31>(low, high))
    };
}

vector! {
    F32x16(__m512): f32, span 4;
    _mm512_set1_ps _mm512_loadu_ps _mm512_storeu_ps _mm512_add_ps _mm512_sub_ps _mm512_mul_ps _mm512_div_ps;
    _mm512_fmadd_ps _mm512_fmsub_ps _mm512_fnmadd_ps _mm512_sqrt_ps _mm512_min_ps _mm512_max_ps _mm512_cmp_ps_mask;
    blend |mask, yes, no| _mm512_mask_blend_ps(mask, no, yes);
    bits |mask| mask;
    shift |x| _mm512_castsi512_ps(_mm512_slli_epi32::<23>(_mm512_castps_si512(x)));
    zip |a, b| {
        let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
        let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
        (_mm512_permutex2var_ps(a, low, b), _mm512_permutex2var_ps(a, high, b))
    };
}

vector! {
    F64x8(__m512d): f64, span 4;
    _mm512_set1_pd _mm512_loadu_pd _mm512_storeu_pd _mm512_add_pd _mm512_sub_pd _mm512_mul_pd _mm512_div_pd;
    _mm512_fmadd_pd _mm512_fmsub_pd _mm512_fnmadd_pd _mm512_sqrt_pd _mm512_min_pd _mm512_max_pd _mm512_cmp_pd_mask;
    blend |mask, yes, no| _mm512_mask_blend_pd(mask, no, yes);
    bits |mask| mask;
    shift |x| _mm512_castsi512_pd(_mm512_slli_epi64::<52>(_mm512_castpd_si512(x)));
    zip |a, b| {
        let low = _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11);
        let high = _mm512_add_epi64(low, _mm512_set1_epi64(4));
        (_mm512_permutex2var_pd(a, low, b), _mm512_permutex2var_pd(a, high, b))
    };
}
