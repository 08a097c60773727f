//! The optimizers with a rate against their definitions, written out entry by entry.

use candle_core::DType;
use faer::{Mat, MatRef};

use super::{Dense, RATE, distance, stage, stiffness};
use crate::network::Role;
use crate::settings::{Optimizer as Kind, Stage};

/// Takes four steps with the optimizer, and four with `rule`, which is given a block's role, its
/// Nesterov momentum and Adam's direction for it.
fn check(stage: Stage, tolerance: f64, rule: impl Fn(Role, MatRef<f64>, MatRef<f64>) -> Mat<f64>) {
    let mut bowl = Dense::bowl(stiffness);
    let alpha = stage.momentum.unwrap_or(0.95);
    let [beta1, beta2] = stage.betas.unwrap_or([0.95, 0.999]);
    let mut expected = bowl.start.clone();
    let [mut momentum, mut ahead, mut m, mut v, mut adam] =
        [(); 5].map(|_| vec![0.0; expected.len()]);
    for t in 1..=4 {
        for i in 0..expected.len() {
            let g = stiffness(i) * expected[i];
            momentum[i] = alpha * momentum[i] + (1.0 - alpha) * g;
            ahead[i] = (1.0 - alpha) * g + alpha * momentum[i];
            m[i] = beta1 * m[i] + (1.0 - beta1) * g;
            v[i] = beta2 * v[i] + (1.0 - beta2) * g * g;
            adam[i] = m[i] / (1.0 - beta1.powi(t)) / ((v[i] / (1.0 - beta2.powi(t))).sqrt() + 1e-8);
        }
        for block in &bowl.blocks {
            let [ahead, adam] = [&ahead, &adam].map(|flat| {
                MatRef::from_row_major_slice(&flat[block.range()], block.rows, block.columns)
            });
            let direction = rule(block.role, ahead, adam);
            for (i, weight) in expected[block.range()].iter_mut().enumerate() {
                *weight -= RATE * direction[(i / block.columns, i % block.columns)];
            }
        }
    }
    for (dtype, rounding) in [(DType::F32, 1e-6), (DType::F64, 1e-13)] {
        for (i, (found, expected)) in bowl.run(&stage, dtype, 4).iter().zip(&expected).enumerate() {
            let allowed = 4.0 * RATE * tolerance + rounding;
            assert!(
                (found - expected).abs() < allowed,
                "{dtype:?}, weight {i}: {found} for {expected}"
            );
        }
    }
}

/// `U f(Σ) Vᵀ`, where `UΣVᵀ` is the matrix over its Frobenius norm.
fn map_singular_values(matrix: MatRef<f64>, f: impl Fn(f64) -> f64) -> Mat<f64> {
    let svd = matrix.thin_svd().unwrap();
    let scaled = |i, k| svd.U()[(i, k)] * f(svd.S()[k] / matrix.norm_l2());
    Mat::from_fn(matrix.nrows(), svd.U().ncols(), scaled) * svd.V().transpose()
}

fn algorithm_1(role: Role, g: MatRef<f64>, singular: &dyn Fn(f64) -> f64) -> Mat<f64> {
    let (m, n) = (g.nrows() as f64, g.ncols() as f64);
    let entries = |entry: &dyn Fn(usize, usize) -> f64| Mat::from_fn(g.nrows(), g.ncols(), entry);
    match role {
        Role::Input => entries(&|i, j| m.sqrt() * g[(i, j)] / g.col(j).norm_l2()),
        Role::Embedded => algorithm_1(Role::Input, g, singular) * faer::Scale((32.0 / n).min(1.0)),
        Role::Hidden => map_singular_values(g, singular),
        Role::Output => entries(&|i, j| g[(i, j)] / n.sqrt() / g.row(i).norm_l2()),
        Role::Bias => entries(&|i, j| g[(i, j)] / (g.squared_norm_l2() / m).sqrt()),
        Role::Scalar => entries(&|i, j| g[(i, j)].signum()),
    }
}

#[test]
fn scaled_muon_follows_algorithm_1() {
    check(stage(Kind::ScaledMuon), 1e-3, |role, g, _| {
        algorithm_1(role, g, &|_| 1.0)
    });
}

#[test]
fn as_published_fourier_features_take_the_whole_step_of_a_first_layer() {
    assert!(
        Dense::bowl(stiffness)
            .blocks
            .iter()
            .any(|it| it.role == Role::Embedded && it.columns > 32)
    );
    check(
        Stage {
            published: Some(true),
            ..stage(Kind::ScaledMuon)
        },
        1e-3,
        |role, g, _| {
            algorithm_1(
                if role == Role::Embedded {
                    Role::Input
                } else {
                    role
                },
                g,
                &|_| 1.0,
            )
        },
    );
}

#[test]
fn newton_schulz_steps_follow_algorithm_2() {
    for steps in [2, 30] {
        let stage = Stage {
            newton_schulz: Some(steps),
            momentum: Some(0.8),
            ..stage(Kind::ScaledMuon)
        };
        let iterate =
            |s| (0..steps).fold(s, |s: f64, _| 2.0 * s - 1.5 * s.powi(3) + 0.5 * s.powi(5));
        check(stage, 0.0, |role, g, _| algorithm_1(role, g, &iterate));
    }
}

#[test]
fn muon_orthogonalises_hidden_matrices_and_leaves_the_rest_to_adam() {
    let iterate = |s| {
        (0..5).fold(s, |s: f64, _| {
            3.4445 * s - 4.7750 * s.powi(3) + 2.0315 * s.powi(5)
        })
    };
    check(stage(Kind::Muon), 0.0, |role, g, adam| {
        let scale = (g.nrows() as f64 / g.ncols() as f64).max(1.0).sqrt();
        match role {
            Role::Hidden => map_singular_values(g, |s| scale * iterate(s)),
            _ => adam.to_owned(),
        }
    });
}

#[test]
fn adam_corrects_its_bias() {
    for betas in [None, Some([0.5, 0.9]), Some([0.0, 0.0])] {
        let mut stage = stage(Kind::Adam);
        stage.betas = betas;
        check(stage, 0.0, |_, _, adam| adam.to_owned());
    }
}

#[test]
fn soap_is_adam_on_vectors() {
    let mut bowl = Dense::bowl(stiffness);
    let [soap, adam] = [Kind::Soap, Kind::Adam].map(|kind| bowl.run(&stage(kind), DType::F64, 6));
    for block in &bowl.blocks {
        let same = distance(&soap[block.range()], &adam[block.range()]) < 1e-14;
        assert_eq!(same, block.columns == 1, "{block:?}");
    }
}

/// Where the gradient stays the same, Adam in its singular bases steps along its matrix sign.
#[test]
fn soap_finds_the_singular_bases() {
    let mut bowl = Dense::bowl(|_| 1.0);
    let stage = Stage {
        betas: Some([0.0, 0.5]),
        ..stage(Kind::Soap)
    };
    let mut optimizer = bowl.optimizer(&stage, DType::F64);
    let mut weights = bowl.weights(DType::F64);
    for rate in [0.0; 400].into_iter().chain([1.0]) {
        optimizer.step(&mut bowl, &mut weights, rate).unwrap();
    }
    let (block, weights) = (&bowl.blocks[5], super::numbers(&weights));
    let [before, after] = [&bowl.start, &weights]
        .map(|flat| MatRef::from_row_major_slice(&flat[block.range()], block.rows, block.columns));
    let miss = (before - after - map_singular_values(before, |_| 1.0)).norm_max();
    assert!(miss < 1e-3, "{miss}");
}

#[test]
fn soap_fits_a_layer() {
    for frequency in [1, 7] {
        let mut layer = Dense::layer(2, 0.5);
        let stage = Stage {
            frequency: Some(frequency),
            ..stage(Kind::Soap)
        };
        let mut optimizer = layer.optimizer(&stage, DType::F32);
        let mut weights = layer.weights(DType::F32);
        for step in 0..600 {
            let rate = 0.2 * 0.993_f64.powi(step);
            optimizer.step(&mut layer, &mut weights, rate).unwrap();
        }
        let miss = distance(&super::numbers(&weights), &layer.answer);
        assert!(miss < 1e-3, "{frequency}: {miss}");
    }
}
