//! Sobol's sequence in any dimension, with Matoušek's linear scrambling and a digital shift.

use std::sync::OnceLock;

use crate::random::Random;

/// The binary digits of a value, all of which an `f64` holds after half a unit is added.
const DIGITS: usize = 52;
/// There are 2^32 points, and millions of primitive polynomials below this degree.
const DEGREES: usize = 32;
/// Joe and Kuo's first direction numbers for axes 1 to 9. Later axes draw theirs from a fixed seed.
const STARTS: [&[u64]; 9] = [
    &[1],
    &[1, 3],
    &[1, 3, 1],
    &[1, 1, 1],
    &[1, 1, 3, 3],
    &[1, 3, 5, 13],
    &[1, 1, 5, 5, 17],
    &[1, 1, 5, 5, 5],
    &[1, 1, 7, 11, 19],
];

/// One axis of the first `count` points, strictly between 0 and 1.
pub fn column(axis: usize, count: usize, random: &mut Random) -> impl Iterator<Item = f64> + use<> {
    let length = count.next_power_of_two().ilog2() as usize + 1;
    // What each digit turns into: itself, and a random choice of the later ones.
    let images: Vec<u64> = (0..length)
        .map(|digit| 1 << (DIGITS - 1 - digit))
        .map(|own: usize| (own | random.below(own)) as u64)
        .collect();
    let scramble = |(k, number): (usize, u64)| {
        let digits = (0..=k).filter(|digit| number >> (k - digit) & 1 == 1);
        digits.fold(0, |sum, digit| sum ^ images[digit])
    };
    let numbers = direction_numbers(axis, length).into_iter();
    let directions: Vec<u64> = numbers.enumerate().map(scramble).collect();
    let mut state = random.below(1 << DIGITS) as u64;
    (0..count).map(move |index| {
        let value = (state as f64 + 0.5) * f64::EPSILON;
        state ^= directions[index.trailing_ones() as usize];
        value
    })
}

/// Number `k` is odd and has at most `k + 1` digits.
fn direction_numbers(axis: usize, length: usize) -> Vec<u64> {
    static PRIMITIVE: [OnceLock<Vec<u64>>; DEGREES] = [const { OnceLock::new() }; DEGREES];
    let mut polynomials =
        (1..DEGREES).flat_map(|degree| PRIMITIVE[degree].get_or_init(|| primitive(degree)));
    let Some(&polynomial) = axis.checked_sub(1).and_then(|index| polynomials.nth(index)) else {
        return vec![1; length];
    };
    let (degree, mut random) = (polynomial.ilog2() as usize, Random::new(axis as u64));
    let mut numbers: Vec<u64> = Vec::with_capacity(length);
    for k in 0..length {
        numbers.push(match STARTS.get(axis - 1) {
            _ if k >= degree => (1..=degree)
                .filter(|back| polynomial >> (degree - back) & 1 == 1)
                .fold(numbers[k - degree], |sum, back| {
                    sum ^ (numbers[k - back] << back)
                }),
            Some(start) => start[k],
            None => 2 * random.below(1 << k) as u64 + 1,
        });
    }
    numbers
}

/// The polynomials over GF(2), as bits, modulo which `x` has the full order `2^degree − 1`.
fn primitive(degree: usize) -> Vec<u64> {
    let order: u64 = (1 << degree) - 1;
    let divisors: Vec<u64> = (1..order).filter(|&d| order.is_multiple_of(d)).collect();
    let is_primitive = |&polynomial: &u64| {
        let times_x = |a: u64| (a << 1) ^ (polynomial * (a >> (degree - 1)));
        let square = |a: u64| {
            let digits = (0..degree).rev();
            digits.fold(0, |sum, digit| times_x(sum) ^ (a * (a >> digit & 1)))
        };
        let power = |exponent: u64| {
            (0..degree)
                .rev()
                .fold(1, |power, digit| match exponent >> digit & 1 {
                    1 => times_x(square(power)),
                    _ => square(power),
                })
        };
        power(order) == 1 && divisors.iter().all(|&divisor| power(divisor) != 1)
    };
    (order + 2..2 << degree)
        .step_by(2)
        .filter(is_primitive)
        .collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn cells(axis: usize, cuts: usize, seed: u64) -> Vec<usize> {
        let values = column(axis, 256, &mut Random::stream(seed, axis as u64));
        values.map(|value| (value * cuts as f64) as usize).collect()
    }

    #[test]
    fn polynomials_and_direction_numbers_are_the_published_ones() {
        let counts: Vec<usize> = (1..=10).map(|degree| primitive(degree).len()).collect();
        assert_eq!(counts, [1, 1, 2, 2, 6, 6, 18, 16, 48, 60]);
        assert_eq!(direction_numbers(1, 6), [1, 3, 5, 15, 17, 51]);
        assert_eq!(direction_numbers(2, 6), [1, 3, 3, 9, 29, 23]);
    }

    #[test]
    fn every_binary_box_holds_one_point_whatever_the_seed() {
        for seed in 0..3 {
            for across in (0..=8).map(|digits| 1 << digits) {
                let boxes = cells(0, across, seed)
                    .into_iter()
                    .zip(cells(1, 256 / across, seed));
                assert_eq!(boxes.collect::<HashSet<_>>().len(), 256);
            }
            for axis in [2, 9, 10, 99, 4096] {
                assert_eq!(
                    cells(axis, 256, seed).iter().collect::<HashSet<_>>().len(),
                    256
                );
            }
        }
        assert_ne!(cells(0, 256, 0), cells(0, 256, 1));
    }
}
