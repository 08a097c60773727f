//! The one source of random numbers: xoshiro256++, whose whole state goes into a checkpoint.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Random {
    state: [u64; 4],
}

/// SplitMix64, which spreads nearby seeds over the whole state.
fn split_mix(counter: &mut u64) -> u64 {
    *counter = counter.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = *counter;
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

impl Random {
    pub fn new(mut seed: u64) -> Self {
        Self {
            state: std::array::from_fn(|_| split_mix(&mut seed)),
        }
    }

    /// One of many independent generators for a seed, so that one use does not shift another's draws.
    pub fn stream(mut seed: u64, id: u64) -> Self {
        let mut mixed = split_mix(&mut seed) ^ id;
        Self::new(split_mix(&mut mixed))
    }

    #[inline]
    fn bits(&mut self) -> u64 {
        let s = &mut self.state;
        let result = s[0].wrapping_add(s[3]).rotate_left(23).wrapping_add(s[0]);
        let shifted = s[1] << 17;
        s[2] ^= s[0];
        s[3] ^= s[1];
        s[1] ^= s[2];
        s[0] ^= s[3];
        s[2] ^= shifted;
        s[3] = s[3].rotate_left(45);
        result
    }

    /// Uniform strictly between 0 and 1.
    #[inline]
    pub fn uniform(&mut self) -> f64 {
        ((self.bits() >> 12) as i64 as f64 + 0.5) * f64::EPSILON
    }

    /// Standard normal, by Box and Muller. `libm` gives the same bits on every platform.
    pub fn normal(&mut self) -> f64 {
        let radius = (-2.0 * libm::log(self.uniform())).sqrt();
        radius * libm::cos(std::f64::consts::TAU * self.uniform())
    }

    /// A whole number in `0..n`, with a bias below `n / 2⁶⁴`.
    #[inline]
    pub fn below(&mut self, n: usize) -> usize {
        ((u128::from(self.bits()) * n as u128) >> 64) as usize
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_published_sequence() {
        let mut random = Random {
            state: [1, 2, 3, 4],
        };
        let expected = [41943041, 58720359, 3588806011781223, 3591011842654386];
        assert_eq!(expected.map(|_| random.bits()), expected);
    }

    #[test]
    fn normal_has_the_moments_of_a_gaussian() {
        let mut random = Random::new(0);
        let draws: Vec<f64> = (0..100_000).map(|_| random.normal()).collect();
        for (power, expected, tolerance) in [(1, 0.0, 0.02), (2, 1.0, 0.03), (4, 3.0, 0.15)] {
            let moment = draws.iter().map(|x| x.powi(power)).sum::<f64>() / draws.len() as f64;
            assert!(
                (moment - expected).abs() < tolerance,
                "moment {power} is {moment}"
            );
        }
    }

    #[test]
    fn streams_differ_and_resume_from_a_saved_state() {
        let mut random = Random::stream(1, 2);
        for other in [Random::stream(2, 1), Random::stream(1, 3), Random::new(1)] {
            assert_ne!(random, other);
        }
        let saved = serde_json::to_string(&random).unwrap();
        let mut restored: Random = serde_json::from_str(&saved).unwrap();
        assert_eq!(restored.uniform(), random.uniform());
    }
}
