//! Arithmetic on points of the plane and of space.

use std::array::from_fn;

pub fn array<const D: usize>(point: &[f64]) -> [f64; D] {
    from_fn(|axis| point[axis])
}

pub fn minus<const D: usize>(a: [f64; D], b: [f64; D]) -> [f64; D] {
    from_fn(|axis| a[axis] - b[axis])
}

pub fn times<const D: usize>(factor: f64, a: [f64; D]) -> [f64; D] {
    a.map(|component| factor * component)
}

/// `start + distance * direction`
pub fn along<const D: usize>(start: [f64; D], distance: f64, direction: [f64; D]) -> [f64; D] {
    from_fn(|axis| start[axis] + distance * direction[axis])
}

pub fn dot<const D: usize>(a: [f64; D], b: [f64; D]) -> f64 {
    (0..D).map(|axis| a[axis] * b[axis]).sum()
}

pub fn norm(a: &[f64]) -> f64 {
    a.iter().map(|x| x * x).sum::<f64>().sqrt()
}

pub fn unit<const D: usize>(a: [f64; D]) -> [f64; D] {
    let length = norm(&a);
    a.map(|component| component / length)
}

pub fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    from_fn(|i| a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3])
}

/// The cross product in the plane.
pub fn wedge(a: [f64; 2], b: [f64; 2]) -> f64 {
    a[0] * b[1] - a[1] * b[0]
}
