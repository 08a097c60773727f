//! Each optimizer against its definition, written out entry by entry.

use candle_core::{DType, Device, Tensor};
use faer::{Mat, MatRef};

use super::{Optimizer, build};
use crate::diagnostic::Result;
use crate::engine::Objective;
use crate::network::{Block, Role};
use crate::random::Random;
use crate::settings::{Optimizer as Kind, Stage};

const KINDS: [Kind; 3] = [Kind::ScaledMuon, Kind::Muon, Kind::Adam];
const RATE: f64 = 0.01;

/// `½ Σ stiffness · weight²`, over blocks of every role and shape.
struct Bowl {
    blocks: Vec<Block>,
    stiffness: Vec<f64>,
    start: Vec<f64>,
}

impl Bowl {
    fn new() -> Self {
        use Role::*;
        let shapes = [
            (Input, 6, 2),
            (Bias, 6, 1),
            (Hidden, 9, 6),
            (Scalar, 1, 1),
            (Hidden, 5, 9),
            (Hidden, 5, 5),
            (Output, 2, 5),
        ];
        let mut size = 0;
        let blocks = shapes.map(|(role, rows, columns)| {
            size += rows * columns;
            Block {
                name: String::new(),
                role,
                offset: size - rows * columns,
                rows,
                columns,
            }
        });
        let mut random = Random::new(1);
        let stiffness = (0..size).map(|_| 0.5 + random.uniform()).collect();
        Self {
            blocks: blocks.into(),
            stiffness,
            start: (0..size).map(|_| random.normal()).collect(),
        }
    }

    fn weights(&self, dtype: DType) -> Tensor {
        Tensor::new(&self.start[..], &Device::Cpu)
            .unwrap()
            .to_dtype(dtype)
            .unwrap()
    }

    fn descend(&mut self, optimizer: &mut dyn Optimizer, weights: &mut Tensor, steps: usize) {
        for _ in 0..steps {
            optimizer.step(self, weights, RATE).unwrap();
        }
    }
}

impl Objective for Bowl {
    fn rows(&self) -> usize {
        unimplemented!()
    }
    fn value(&mut self, _: &Tensor) -> Result<f64> {
        unimplemented!()
    }
    fn residuals(&mut self, _: &Tensor) -> Result<Tensor> {
        unimplemented!()
    }
    fn pullback(&mut self, _: &Tensor, _: &Tensor) -> Result<Tensor> {
        unimplemented!()
    }
    fn pushforward(&mut self, _: &Tensor, _: &Tensor) -> Result<Tensor> {
        unimplemented!()
    }
    fn gram(&mut self, _: &Tensor) -> Result<crate::linalg::Symmetric> {
        unimplemented!()
    }
    fn kernel(&mut self, _: &Tensor) -> Result<crate::linalg::Symmetric> {
        unimplemented!()
    }
    fn kernel_cost(&self) -> crate::engine::KernelCost {
        unimplemented!()
    }
    fn factors(&mut self, _: &Tensor, _: &mut crate::engine::FactorVisitor) -> Result<()> {
        unimplemented!()
    }

    fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    fn gradient(&mut self, weights: &Tensor) -> Result<(f64, Tensor)> {
        let stiffness =
            Tensor::new(&self.stiffness[..], &Device::Cpu)?.to_dtype(weights.dtype())?;
        let gradient = (weights * stiffness)?;
        Ok((
            0.5 * numbers(&(&gradient * weights)?).iter().sum::<f64>(),
            gradient,
        ))
    }
}

fn numbers(tensor: &Tensor) -> Vec<f64> {
    tensor.to_dtype(DType::F64).unwrap().to_vec1().unwrap()
}

fn stage(kind: Kind) -> Stage {
    Stage {
        optimizer: kind,
        ..Stage::default()
    }
}

/// Takes four steps with the optimizer, and four with `rule`, which is given a block's role, its
/// Nesterov momentum and Adam's direction for it.
fn check(stage: Stage, tolerance: f64, rule: impl Fn(Role, MatRef<f64>, MatRef<f64>) -> Mat<f64>) {
    let mut bowl = Bowl::new();
    let (alpha, [beta1, beta2]) = (
        stage.momentum.unwrap_or(0.95),
        stage.betas.unwrap_or([0.95, 0.999]),
    );
    let mut expected = bowl.start.clone();
    let [mut momentum, mut ahead, mut m, mut v, mut adam] =
        [(); 5].map(|_| vec![0.0; expected.len()]);
    for t in 1..=4 {
        for i in 0..expected.len() {
            let g = bowl.stiffness[i] * expected[i];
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
        let mut weights = bowl.weights(dtype);
        bowl.descend(&mut *build(&stage, &weights).unwrap(), &mut weights, 4);
        for (i, (found, expected)) in numbers(&weights).iter().zip(&expected).enumerate() {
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

fn algorithm_1(role: Role, g: MatRef<f64>, singular: impl Fn(f64) -> f64) -> Mat<f64> {
    let (m, n) = (g.nrows() as f64, g.ncols() as f64);
    let entries = |entry: &dyn Fn(usize, usize) -> f64| Mat::from_fn(g.nrows(), g.ncols(), entry);
    match role {
        Role::Input => entries(&|i, j| m.sqrt() * g[(i, j)] / g.col(j).norm_l2()),
        Role::Hidden => map_singular_values(g, singular),
        Role::Output => entries(&|i, j| g[(i, j)] / n.sqrt() / g.row(i).norm_l2()),
        Role::Bias => entries(&|i, j| g[(i, j)] / (g.squared_norm_l2() / m).sqrt()),
        Role::Scalar => entries(&|i, j| g[(i, j)].signum()),
    }
}

#[test]
fn scaled_muon_follows_algorithm_1() {
    check(stage(Kind::ScaledMuon), 1e-3, |role, g, _| {
        algorithm_1(role, g, |_| 1.0)
    });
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
        check(stage, 0.0, |role, g, _| algorithm_1(role, g, iterate));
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
        check(
            Stage {
                betas,
                ..stage(Kind::Adam)
            },
            0.0,
            |_, _, adam| adam.to_owned(),
        );
    }
}

#[test]
fn a_zero_gradient_moves_nothing() {
    for kind in KINDS {
        let mut bowl = Bowl::new();
        bowl.stiffness.fill(0.0);
        let mut weights = bowl.weights(DType::F64);
        bowl.descend(
            &mut *build(&stage(kind), &weights).unwrap(),
            &mut weights,
            2,
        );
        assert_eq!(numbers(&weights), bowl.start);
    }
}

#[test]
fn a_saved_state_continues_bit_for_bit() {
    for kind in KINDS {
        let mut bowl = Bowl::new();
        let mut weights = bowl.weights(DType::F32);
        let [mut first, mut second] = [(); 2].map(|_| build(&stage(kind), &weights).unwrap());
        bowl.descend(&mut *first, &mut weights, 3);
        let (state, mut resumed) = (first.save(), weights.clone());
        bowl.descend(&mut *first, &mut weights, 3);
        second.load(&state).unwrap();
        bowl.descend(&mut *second, &mut resumed, 3);
        assert_eq!(numbers(&weights), numbers(&resumed));
    }
}

#[test]
fn a_state_that_does_not_fit_is_refused() {
    let weights = Bowl::new().weights(DType::F32);
    for kind in KINDS {
        let mut optimizer = build(&stage(kind), &weights).unwrap();
        assert!(optimizer.load(&[]).is_err());
        for other in [
            weights.narrow(0, 0, 3).unwrap(),
            weights.to_dtype(DType::F64).unwrap(),
        ] {
            assert!(
                optimizer
                    .load(&build(&stage(kind), &other).unwrap().save())
                    .is_err()
            );
        }
    }
}
