use super::*;
use crate::diagnostic::Result;
use crate::random::Random;
use crate::settings::Sampler;
use crate::symbolic::{Binary, Expr, Graph};

const SAMPLERS: [Sampler; 3] = [Sampler::Uniform, Sampler::Lhs, Sampler::Grid];

fn axis(kind: Kind, lo: f64, hi: f64) -> Coordinate {
    Coordinate {
        name: "x".into(),
        kind,
        lo,
        hi,
        periodic: false,
        log: false,
        poles: [false; 2],
        values: Vec::new(),
    }
}

fn space(lengths: &[f64]) -> Vec<Coordinate> {
    lengths
        .iter()
        .map(|&length| axis(Kind::Space, 0.0, length))
        .collect()
}

fn boundary(coordinates: &[Coordinate]) -> Region {
    Region::boundary(coordinates, &Side::all(coordinates)).unwrap()
}

fn sample(region: &Region, count: usize, sampler: Sampler) -> Points {
    let points = region.sample(count, sampler, &mut Random::new(3)).unwrap();
    assert_eq!(points.count, count);
    assert!(
        points
            .coordinates
            .iter()
            .chain(&points.normals)
            .all(|column| column.len() == count)
    );
    points
}

/// The region where `left(x, y) < right`.
fn below(
    region: Region,
    left: impl Fn(&mut Graph, Expr, Expr) -> Expr,
    right: f64,
) -> Result<Region> {
    let mut graph = Graph::new();
    let (x, y, right) = (
        graph.coordinate(0),
        graph.coordinate(1),
        graph.number(right),
    );
    let left = left(&mut graph, x, y);
    let condition = graph.binary(Binary::Less, left, right);
    Ok(region.filtered(&graph, condition)?)
}

fn share(column: &[f64], test: impl Fn(f64) -> bool) -> f64 {
    column.iter().filter(|&&value| test(value)).count() as f64 / column.len() as f64
}

fn mean(column: &[f64]) -> f64 {
    column.iter().sum::<f64>() / column.len() as f64
}

#[test]
fn a_latin_hypercube_has_one_point_in_each_stratum() {
    let points = sample(&Region::interior(&space(&[50.0, 50.0])), 50, Sampler::Lhs);
    let strata: Vec<Vec<usize>> = points
        .coordinates
        .iter()
        .map(|column| column.iter().map(|&x| x as usize).collect())
        .collect();
    assert_ne!(strata[0], strata[1]);
    for mut column in strata {
        column.sort_unstable();
        assert!(column.into_iter().eq(0..50));
    }
}

#[test]
fn a_grid_is_the_midpoint_rule_for_any_count() {
    let region = Region::interior(&space(&[2.0, 4.0]));
    assert_eq!(
        sample(&region, 4, Sampler::Grid).coordinates,
        [[0.5, 0.5, 1.5, 1.5], [1.0, 3.0, 1.0, 3.0]]
    );
    for count in [5, 97, 1000] {
        let points = sample(&region, count, Sampler::Grid);
        assert!(
            (mean(&points.coordinates[0]) - 1.0).abs() + (mean(&points.coordinates[1]) - 2.0).abs()
                < 1e-12
        );
    }
    let many = Region::interior(&space(&[1.0; 100]));
    assert!(
        many.sample(1000, Sampler::Grid, &mut Random::new(0))
            .is_err()
    );
}

#[test]
fn boundary_points_follow_the_measure_and_avoid_corners() {
    let lengths = [1.0, 3.0];
    for sampler in SAMPLERS {
        let points = sample(&boundary(&space(&lengths)), 800, sampler);
        assert_eq!(share(&points.normals[0], |n| n == 1.0), 3.0 / 8.0);
        assert_eq!(share(&points.normals[1], |n| n == -1.0), 1.0 / 8.0);
        for row in 0..points.count {
            let ends = [0, 1].map(|axis| {
                let x = points.coordinates[axis][row];
                f64::from(x == lengths[axis]) - f64::from(x == 0.0)
            });
            assert_eq!(ends, [0, 1].map(|axis| points.normals[axis][row]));
            assert_eq!(ends[0].abs() + ends[1].abs(), 1.0);
        }
    }
}

#[test]
fn fewer_points_than_sides_still_follow_the_measure() {
    let (region, mut random) = (boundary(&space(&[1.0, 2.0, 4.0])), Random::new(0));
    let draws: Vec<Points> = (0..4000)
        .map(|_| region.sample(2, Sampler::Uniform, &mut random).unwrap())
        .collect();
    for (axis, expected) in [4.0 / 7.0, 2.0 / 7.0, 1.0 / 7.0].into_iter().enumerate() {
        let shares: Vec<f64> = draws
            .iter()
            .map(|points| share(&points.normals[axis], |n| n != 0.0))
            .collect();
        assert!((mean(&shares) - expected).abs() < 0.02);
    }
}

#[test]
fn the_boundary_of_an_interval_is_its_ends_and_time_has_only_a_start() {
    for sampler in SAMPLERS {
        assert_eq!(
            sample(&boundary(&space(&[2.0])), 2, sampler).coordinates,
            [[0.0, 2.0]]
        );
    }
    let coordinates = [axis(Kind::Time, 1.0, 2.0), axis(Kind::Space, -1.0, 1.0)];
    let start = sample(&Region::initial(&coordinates).unwrap(), 9, Sampler::Uniform);
    assert!(start.coordinates[0] == [1.0; 9] && start.normals.is_empty());
    assert_eq!(
        sample(&boundary(&coordinates), 9, Sampler::Uniform).normals[0],
        [0.0; 9]
    );
}

#[test]
fn thousands_of_dimensions_do_not_overflow_the_measure() {
    let points = sample(&boundary(&space(&[10.0; 4096])), 64, Sampler::Uniform);
    assert_eq!(
        points
            .normals
            .iter()
            .filter(|column| column.iter().any(|&n| n != 0.0))
            .count(),
        64
    );
}

#[test]
fn a_filter_keeps_the_count_and_the_distribution() {
    let triangle = below(
        Region::interior(&space(&[1.0, 1.0])),
        |graph, x, y| graph.sub(x, y),
        0.0,
    )
    .unwrap();
    for sampler in SAMPLERS {
        let points = sample(&triangle, 4001, sampler);
        assert!(
            points.coordinates[0]
                .iter()
                .zip(&points.coordinates[1])
                .all(|(x, y)| x < y)
        );
        assert!((mean(&points.coordinates[0]) - 1.0 / 3.0).abs() < 0.015);
        assert!((mean(&points.coordinates[1]) - 2.0 / 3.0).abs() < 0.015);
    }
}

#[test]
fn a_tiny_disk_is_found_and_filled() {
    let radius2 = |graph: &mut Graph, x, y| {
        let centre = graph.number(0.3);
        let (dx, dy) = (graph.sub(x, centre), graph.sub(centre, y));
        let (dx2, dy2) = (graph.powi(dx, 2), graph.powi(dy, 2));
        graph.add(dx2, dy2)
    };
    let disk = below(Region::interior(&space(&[1.0, 1.0])), radius2, 1e-12).unwrap();
    for column in sample(&disk, 4000, Sampler::Uniform).coordinates {
        let moments: Vec<f64> = column.iter().map(|x| (x - 0.3).powi(2) / 1e-12).collect();
        assert!((mean(&moments) - 0.25).abs() < 0.02);
    }
}

#[test]
fn rest_is_what_on_and_where_leave() {
    let coordinates = space(&[1.0, 1.0]);
    let left = Region::boundary(&coordinates, &[Side::at(&coordinates, 0, 0.0).unwrap()]).unwrap();
    let low = below(boundary(&coordinates), |_, _, y| y, 0.5).unwrap();
    let points = sample(
        &Region::rest(&coordinates, &[], &[&left, &low]).unwrap(),
        3000,
        Sampler::Uniform,
    );
    // The top, and the upper half of the right side.
    assert!(
        points.coordinates[1].iter().all(|&y| y >= 0.5)
            && points.coordinates[0].iter().all(|&x| x > 0.0)
    );
    assert!((share(&points.normals[1], |n| n == 1.0) - 2.0 / 3.0).abs() < 0.02);

    let named = Region::rest(&coordinates, left.sides(), &[&boundary(&coordinates)]).unwrap();
    assert_eq!(named, left);
}

#[test]
fn an_empty_region_is_an_error() {
    let coordinates = space(&[1.0, 1.0]);
    let periodic = [Coordinate {
        periodic: true,
        ..axis(Kind::Space, 0.0, 1.0)
    }];
    let halves = [(1.0, 0.6), (-1.0, -0.4)].map(|(sign, limit)| {
        below(
            boundary(&coordinates),
            |graph, x, _| graph.scale(sign, x),
            limit,
        )
        .unwrap()
    });
    let errors = [
        below(Region::interior(&coordinates), |_, x, _| x, 0.0).err(),
        below(
            Region::interior(&coordinates),
            |graph, x, y| graph.mul(x, y),
            -1.0,
        )
        .err(),
        Region::boundary(&periodic, &Side::all(&periodic)).err(),
        Region::rest(&coordinates, &[], &[&boundary(&coordinates)])
            .err()
            .map(Into::into),
        Region::rest(&coordinates, &[], &[&halves[0], &halves[1]])
            .err()
            .map(Into::into),
        Side::at(&coordinates, 0, 0.5).err(),
        Side::at(&periodic, 0, 1.0).err(),
    ];
    assert_eq!(
        errors.map(|error| error.map(|error| error.code)),
        [Some("empty-region"); 7]
    );
}
