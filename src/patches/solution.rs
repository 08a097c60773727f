//! Patches with their weights.

use std::sync::Arc;

use candle_core::{Device, Tensor};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Setup;
use super::space::{Space, Volume};
use crate::compile::Ansatz;
use crate::geometry::implicit::{AXES, Point};
use crate::model::Window;
use crate::network::patches::{Degrees, Patches, Polynomial};

#[derive(Clone)]
pub struct Solution {
    pub patches: Arc<Patches>,
    /// The polynomials' coefficients, then the unknowns' weights.
    pub weights: Vec<f64>,
}

impl Solution {
    /// Its weights on another mesh.
    pub fn on(&self, setup: &Setup, space: &Space) -> Vec<f64> {
        let own = |field: usize, polynomial: &Polynomial, volume: &Volume| {
            let own = self.patches.polynomials
                [self.patches.polynomial_at(field, &volume.points[0])?]
            .as_ref()?;
            let is_same =
                |axis: usize| own.degrees[axis] == 0 || own.bounds[axis] == polynomial.bounds[axis];
            (own.modes == polynomial.modes && (0..AXES).all(is_same))
                .then(|| self.weights[own.range()].to_vec())
        };
        let read = |field: usize, points: &[Point]| self.values(field, points);
        [
            &space.fit_unless(setup, own, read),
            &self.weights[self.patches.size..],
        ]
        .concat()
    }

    /// Its weights on a mesh that reaches past its last time, from where it stays as it is.
    pub fn held_on(&self, setup: &Setup, space: &Space) -> Vec<f64> {
        let held = |point: &Point| {
            let mut point = *point;
            point[0] = point[0].min(self.patches.extent[0].hi);
            point
        };
        space.fit(setup, |field, points| {
            self.values(field, &Vec::from_iter(points.iter().map(held)))
        })
    }

    /// As a model, with as many of its unknowns as the ansatz has.
    pub fn window(&self, ansatz: &Ansatz) -> Window {
        let weights = &self.weights[..self.patches.size + ansatz.unknowns.len()];
        Window {
            ansatz: Ansatz {
                patches: Some(self.patches.clone()),
                ..ansatz.clone()
            },
            weights: Tensor::new(weights, &Device::Cpu).expect("a vector is a tensor"),
            until: None,
        }
    }

    /// With time mirrored, if that of the setup is.
    pub fn turned(&self, setup: &Setup) -> Option<Self> {
        let (mut weights, time) = (
            setup.problem.is_mirrored.then(|| self.weights.clone())?,
            setup.extent[0],
        );
        Some(Self {
            patches: self
                .patches
                .mirrored(&mut weights, time.lo + time.hi)
                .into(),
            weights,
        })
    }

    /// Whether one from a file has the problem's shape.
    pub fn fits(&self, setup: &Setup) -> bool {
        let Patches {
            fields,
            dimension,
            size,
            ..
        } = *self.patches;
        (fields, dimension, size + setup.ansatz.unknowns.len())
            == (setup.fields(), setup.dimension, self.weights.len())
    }

    pub fn values(&self, field: usize, points: &[Point]) -> Vec<f64> {
        self.patches
            .read(&self.weights, field, &[[0; AXES]], points)
            .concat()
    }

    /// Stretches of time in order, as one.
    pub fn stack(stretches: &[Self]) -> Self {
        let patches = Patches::stack(&Vec::from_iter(stretches.iter().map(|it| &*it.patches)));
        Self {
            patches: patches.into(),
            weights: stretches
                .iter()
                .flat_map(|it| &it.weights)
                .copied()
                .collect(),
        }
    }

    /// [`Patches::read`] on stretches of time in order. Each has its own last time.
    pub fn read_past(
        past: &[Self],
        field: usize,
        derivatives: &[Degrees],
        points: &[Point],
    ) -> Vec<Vec<f64>> {
        let stretch = |point: &Point| {
            past.partition_point(|it| it.patches.extent[0].hi < point[0])
                .min(past.len().saturating_sub(1))
        };
        let mut rows: Vec<(usize, usize)> = points.iter().map(stretch).zip(0..).collect();
        rows.sort_unstable();
        let mut columns = vec![vec![0.0; points.len()]; derivatives.len()];
        for run in rows.chunk_by(|a, b| a.0 == b.0) {
            let (own, at) = (
                &past[run[0].0],
                Vec::from_iter(run.iter().map(|it| points[it.1])),
            );
            for (column, values) in
                columns
                    .iter_mut()
                    .zip(own.patches.read(&own.weights, field, derivatives, &at))
            {
                run.iter()
                    .zip(values)
                    .for_each(|(it, value)| column[it.1] = value);
            }
        }
        columns
    }
}

impl Serialize for Solution {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.patches.stored(), &self.weights).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Solution {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let ((outline, tree, polynomials), weights): (_, Vec<f64>) =
            Deserialize::deserialize(deserializer)?;
        let patches = Patches::restored(outline, &tree, &polynomials, weights.len());
        Ok(Self {
            patches: patches
                .ok_or_else(|| D::Error::custom("not patches"))?
                .into(),
            weights,
        })
    }
}
