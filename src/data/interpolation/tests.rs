use super::Interpolation::{Cubic, Linear, Nearest};
use super::neighbours::{Tree, squared_distance};
use super::*;
use crate::random::Random;

fn build(
    points: &[Vec<f64>],
    f: impl Fn(&[f64]) -> f64,
    method: Interpolation,
) -> Result<Interpolant> {
    let names = &["x", "y", "z", "t"].map(String::from)[..points[0].len()];
    let column = |axis| points.iter().map(|point: &Vec<f64>| point[axis]).collect();
    let table = Records {
        count: points.len(),
        coordinates: (0..names.len()).map(column).collect(),
        ..Records::default()
    };
    let values: Vec<f64> = points.iter().map(|point| f(point)).collect();
    Interpolant::new("k", names, &table, &values, method)
}

fn at(table: &Interpolant, point: &[f64], orders: &[usize]) -> f64 {
    let mut out = Vec::new();
    table.evaluate(&point.chunks(1).collect::<Vec<_>>(), orders, &mut out);
    out[0]
}

/// The points of a grid, shuffled.
fn grid(lines: &[&[f64]]) -> Vec<Vec<f64>> {
    let highest: Vec<usize> = lines.iter().map(|line| line.len() - 1).collect();
    let point = |index: &Vec<usize>| index.iter().zip(lines).map(|(&i, line)| line[i]).collect();
    let mut points: Vec<Vec<f64>> = series::up_to(&highest).iter().map(point).collect();
    Random::new(1).shuffle(&mut points);
    points
}

fn cloud(count: usize, dimension: usize, seed: u64) -> Vec<Vec<f64>> {
    let mut random = Random::new(seed);
    let point = |_| (0..dimension).map(|_| random.uniform()).collect();
    (0..count).map(point).collect()
}

#[track_caller]
fn close(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not {expected}"
    );
}

#[test]
fn a_spline_repeats_a_polynomial_of_its_degree() {
    let x = [0.0, 0.1, 0.15, 0.5, 0.6, 0.9, 1.0];
    let points = grid(&[&x, &[0.0, 0.3, 1.0], &[0.0, 1.0], &[0.0, 0.2, 0.7, 1.0]]);
    let f = |p: &[f64]| p[0].powi(3) * p[1] * p[1] + p[2] * p[3].powi(3);
    let table = build(&points, f, Cubic).unwrap();
    for p in cloud(20, 4, 2) {
        close(at(&table, &p, &[0; 4]), f(&p), 1e-12);
        close(at(&table, &p, &[2, 1, 0, 0]), 12.0 * p[0] * p[1], 1e-10);
        close(at(&table, &p, &[0, 0, 1, 3]), 6.0, 1e-10);
        close(at(&table, &p, &[4, 0, 0, 0]), 0.0, 0.0);
    }
}

#[test]
fn the_three_methods_on_a_line() {
    let points = grid(&[&[0.0, 1.0, 3.0, 4.0, 6.0]]);
    for (method, value, slope) in [(Nearest, 9.0, 0.0), (Linear, 7.0, 4.0), (Cubic, 6.25, 5.0)] {
        let table = build(&points, |p| p[0] * p[0], method).unwrap();
        close(at(&table, &[2.5], &[0]), value, 1e-12);
        close(at(&table, &[2.5], &[1]), slope, 1e-12);
        close(at(&table, &[6.0 + 1e-6], &[0]), 36.0, 1e-4);
        assert!(at(&table, &[6.001], &[0]).is_nan());
    }
}

#[test]
fn scattered_values_and_derivatives_converge_in_any_units() {
    let stretch = |p: &Vec<f64>| vec![1e-3 * p[0], 500.0 + 100.0 * p[1]];
    let f = |p: &[f64]| (2e3 * p[0]).sin() * (p[1] / 100.0 - 5.0).exp();
    let points: Vec<_> = cloud(800, 2, 3).iter().map(stretch).collect();
    let table = build(&points, f, Cubic).unwrap();
    for p in &points[..50] {
        close(at(&table, p, &[0, 0]), f(p), 1e-11);
    }
    for p in cloud(100, 2, 4)
        .iter()
        .chain(&grid(&[&[0.0, 1.0][..]; 2]))
        .map(stretch)
    {
        close(at(&table, &p, &[0, 0]), f(&p), 1e-4);
        close(100.0 * at(&table, &p, &[0, 1]), f(&p), 1e-2);
        close(at(&table, &p, &[2, 0]) / 4e6, -f(&p), 5e-2);
    }
    assert!(at(&table, &[1.1e-3, 550.0], &[0, 0]).is_nan());
}

#[test]
fn scattered_derivatives_are_those_of_the_values() {
    let rough = |p: &[f64]| (40.0 * p[0] * p[1]).sin();
    let table = build(&cloud(200, 2, 5), rough, Cubic).unwrap();
    for p in cloud(10, 2, 6) {
        for [i, j] in [[0, 0], [1, 0], [1, 1], [0, 2]] {
            let lower = |step: f64| at(&table, &[p[0], p[1] + step], &[i, j]);
            let found = at(&table, &p, &[i, j + 1]);
            close(
                found,
                (lower(1e-6) - lower(-1e-6)) / 2e-6,
                1e-3 * (1.0 + found.abs()),
            );
        }
    }
}

#[test]
fn a_mesh_at_few_times_and_probes_at_many_are_filled_in() {
    let f = |p: &[f64]| p[0] - 3.0 * p[1] + 2.0 * p[2];
    for (nodes, times) in [(300, 2), (30, 100)] {
        let mut points = Vec::new();
        for p in cloud(nodes, 2, 7) {
            points
                .extend((0..times).map(|t| vec![p[0], p[1], f64::from(t) / f64::from(times - 1)]));
        }
        let table = build(&points, f, Cubic).unwrap();
        for p in cloud(20, 3, 8) {
            let p = [0.2 + 0.6 * p[0], 0.2 + 0.6 * p[1], p[2]];
            close(at(&table, &p, &[0; 3]), f(&p), 1e-6);
        }
    }
}

#[test]
fn a_large_gap_is_outside_the_data() {
    let mut points = cloud(1500, 2, 9);
    points.retain(|p| p[0] < 0.5 || p[1] < 0.5);
    let table = build(&points, |p| p[0] - p[1], Linear).unwrap();
    close(at(&table, &[0.5, 0.7], &[0, 0]), -0.2, 1e-10);
    assert!(at(&table, &[0.9, 0.9], &[0, 0]).is_nan());
    assert!(table.outside(&[0.9, 0.9]).contains("none of its points"));
}

#[test]
fn the_tree_agrees_with_a_full_search() {
    let points = cloud(300, 3, 10);
    let tree = Tree::new(points.concat(), 3);
    for place in cloud(20, 3, 11) {
        let distances = points.iter().map(|p| squared_distance(p, &place));
        let mut all: Vec<_> = distances.zip(0..).collect();
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        assert_eq!(tree.nearest(&place, 7), all[..7]);
    }
}

#[test]
fn a_point_may_repeat_only_with_its_value() {
    let points = [vec![0.0], vec![0.3], vec![0.1 + 0.2], vec![1.0]];
    assert!(build(&points, |p| p[0], Cubic).is_ok());
    let error = build(&points, |p| f64::from(p[0] > 0.3), Cubic).unwrap_err();
    assert!(error.message.contains("point 2 and point 3 are the same"));
}
