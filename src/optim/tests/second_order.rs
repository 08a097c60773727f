//! The optimizers without a rate, on problems with known answers.

use candle_core::DType::{F32, F64};
use candle_core::Tensor;
use faer::Mat;

use super::dense::inner;
use super::{Dense, distance, numbers, stage};
use crate::linalg::{dot, least_squares};
use crate::optim::wolfe::{Point, search};
use crate::settings::{Optimizer as Kind, Solver, Stage};

#[test]
fn rosenbrock() {
    let plain = Stage {
        geodesic: Some(false),
        ..stage(Kind::Lm)
    };
    for (stage, steps) in [
        (stage(Kind::Lm), 25),
        (plain, 50),
        (stage(Kind::Lbfgs), 60),
        (stage(Kind::Ssbroyden), 60),
        (stage(Kind::Kfac), 200),
    ] {
        let mut valley = Dense::rosenbrock();
        let found = valley.run(&stage, F64, steps);
        assert!(
            distance(&found, &valley.answer) < 1e-8,
            "{stage:?}: {found:?}"
        );
    }
}

#[test]
fn published_lm_only_doubles_and_thirds_its_damping() {
    let mut valley = Dense::rosenbrock();
    let mut optimizer = valley.optimizer(
        &Stage {
            published: Some(true),
            ..stage(Kind::Lm)
        },
        F64,
    );
    let (mut weights, mut last, mut most) = (valley.weights(F64), None, 0.0);
    for _ in 0..60 {
        let moved = optimizer
            .step(&mut valley, &mut weights, 0.0)
            .unwrap()
            .succeeded;
        let damping = optimizer.damping().unwrap();
        if let Some(last) = last.replace(damping).filter(|_| moved) {
            let doublings = (3.0 * damping / last).log2();
            assert!(
                (doublings - doublings.round()).abs() < 1e-9 && doublings > -0.5,
                "{doublings}"
            );
            most = doublings.max(most);
        }
    }
    assert!(most > 0.5 && distance(&numbers(&weights), &valley.answer) < 1e-8);
}

#[test]
fn a_nonlinear_layer_is_fitted_in_either_precision() {
    for kind in [Kind::Lm, Kind::Lbfgs, Kind::Ssbroyden, Kind::Kfac] {
        for (dtype, tolerance) in [(F64, 1e-10), (F32, 1e-4)] {
            let mut layer = Dense::layer(3, 0.5);
            let miss = distance(&layer.run(&stage(kind), dtype, 100), &layer.answer);
            assert!(miss < tolerance, "{kind} in {dtype:?}: {miss}");
        }
    }
}

#[test]
fn kfac_is_newtons_method_where_its_model_is_exact() {
    for sets in 1..=4 {
        let mut layer = Dense::layer(sets, 0.0);
        let miss = distance(&layer.run(&stage(Kind::Kfac), F64, 1), &layer.answer);
        assert!(miss < 1e-2, "{sets} sets: {miss}");
    }
}

#[test]
fn every_solver_of_lm_takes_the_step_of_a_direct_solve() {
    let mut layer = Dense::layer(2, 0.1);
    let (rows, size) = ((layer.model)(&layer.start), layer.start.len());
    let start = Point::new(&mut Dense::layer(2, 0.1), layer.weights(F64)).unwrap();
    let damping = 0.25 * dot(&start.gradient, &start.gradient).unwrap() / start.loss;
    // `J` over `√λ I`, by singular values.
    let mut matrix: Vec<f64> = rows.iter().flat_map(|row| row.slopes.clone()).collect();
    matrix.extend((0..size * size).map(|i| f64::from(i % (size + 1) == 0) * damping.sqrt()));
    let mut target: Vec<f64> = rows.iter().map(|row| row.value).collect();
    target.resize(rows.len() + size, 0.0);
    let step = least_squares(&matrix, size, &[target], 0.0)
        .unwrap()
        .concat();
    let expected: Vec<f64> = layer.start.iter().zip(step).map(|(w, s)| w - s).collect();

    let mut run = |solver, geodesic, steps| {
        let stage = Stage {
            solver: Some(solver),
            geodesic: Some(geodesic),
            ..stage(Kind::Lm)
        };
        layer.run(&stage, F64, steps)
    };
    let corrected = run(Solver::Primal, true, 4);
    for (solver, tolerance) in [
        (Solver::Primal, 1e-10),
        (Solver::Dual, 1e-10),
        (Solver::Lsmr, 1e-4),
    ] {
        let plain = distance(&run(solver, false, 1), &expected);
        let geodesic = distance(&run(solver, true, 4), &corrected);
        assert!(plain < tolerance && geodesic < tolerance, "{solver}");
    }
}

#[test]
fn the_line_search_meets_both_conditions_from_any_first_length() {
    let mut valley = Dense::rosenbrock();
    let origin = valley.weights(F64);
    let start = Point::new(&mut valley, origin.clone()).unwrap();
    for scale in [-1e-9, -1e-3, -1.0, -1e6, 1.0] {
        let direction = (&start.gradient * scale).unwrap();
        let mut weights = origin.clone();
        let moved = search(&mut valley, &start, &direction, &mut weights);
        let Some((moved, _)) = moved.unwrap() else {
            assert!(scale > 0.0 && weights.id() == origin.id());
            continue;
        };
        let end = Point::new(&mut valley, weights).unwrap();
        let promised = dot(&start.gradient, &moved.step).unwrap();
        assert!(end.loss <= start.loss + 1e-4 * promised, "{scale}");
        assert!(
            dot(&end.gradient, &moved.step).unwrap().abs() <= -0.9 * promised,
            "{scale}"
        );
    }
}

/// Equations 10 to 21 of Urbán, Stefanou and Pons, on whole matrices.
#[test]
fn ssbroyden_follows_the_dense_update() {
    let mut layer = Dense::layer(2, 0.5);
    let (n, mut weights) = (layer.start.len(), layer.weights(F64));
    let column = |values: &Tensor| {
        let values = numbers(values);
        Mat::from_fn(n, 1, |i, _| values[i])
    };
    let mut point = Point::new(&mut layer, weights.clone()).unwrap();
    let mut inverse = Mat::<f64>::identity(n, n) * point.natural_length();
    for _ in 0..12 {
        let direction = &inverse * column(&point.gradient) * -1.0;
        let direction = Tensor::new(direction.col_as_slice(0), weights.device()).unwrap();
        let found = search(&mut layer, &point, &direction, &mut weights);
        let (moved, _) = found.unwrap().unwrap();
        let (s, hy) = (column(&moved.step), &inverse * column(&moved.change));
        let [sy, yhy] = [&s, &hy].map(|x| inner(x.col_as_slice(0), &numbers(&moved.change)));
        let b = -moved.length * dot(&moved.step, &point.gradient).unwrap() / sy;
        let h = yhy / sy;
        let a = h * b - 1.0;
        let rho = f64::min(1.0, h * (1.0 - (a / (1.0 + a)).sqrt()));
        let theta = f64::max((rho - 1.0) / a, f64::min(1.0 / rho, (1.0 - b) / b));
        let (sigma, cap) = (1.0 + a * theta, f64::min(1.0, 1.0 / b));
        let root = sigma.powf(1.0 / (1.0 - n as f64));
        let tau = if theta > 0.0 {
            cap * root.min(1.0 / theta)
        } else {
            sigma.min(cap * root)
        };
        let v = &s / sy - &hy / yhy;
        let outer =
            |x: &Mat<f64>, factor: f64| Mat::from_fn(n, n, |i, j| factor * x[(i, 0)] * x[(j, 0)]);
        inverse = (inverse - outer(&hy, 1.0 / yhy) + outer(&v, yhy * (1.0 - theta) / sigma)) / tau
            + outer(&s, 1.0 / sy);
        point = Point::new(&mut layer, weights.clone()).unwrap();
    }
    let found = layer.run(&stage(Kind::Ssbroyden), F64, 12);
    assert!(distance(&found, &numbers(&weights)) < 1e-9);
}
