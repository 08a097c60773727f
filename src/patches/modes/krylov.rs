//! The eigenvalues nearest to a pencil's shift, by a block Krylov method with thick restarts.
//!
//! The block is as wide as the modes are many, so a multiple eigenvalue is found as often as it occurs.

use faer::Mat;

use super::pencil::Pencil;
use crate::diagnostic::Result;
use crate::linalg::lanes::{add_scaled, inner};
use crate::patches::Limits;
use crate::plan::tuning::design::*;
use crate::random::Random;

/// The real and imaginary parts of a value, and those of its vector.
type Ritz = ([f64; 2], [Vec<f64>; 2]);

pub struct Pair {
    /// The parts of μ.
    pub value: f64,
    pub imaginary: f64,
    pub weights: Vec<f64>,
    /// How far the iteration has left it from a mode of the mesh.
    pub residual: f64,
}

/// Weights, and their [`Pencil::coordinates`].
#[derive(Clone)]
struct Vector {
    weights: Vec<f64>,
    coordinates: Vec<f64>,
}

impl Vector {
    fn new(pencil: &Pencil, mut weights: Vec<f64>) -> Self {
        weights.truncate(pencil.size());
        Self {
            coordinates: pencil.coordinates(&weights),
            weights,
        }
    }

    fn length(&self) -> f64 {
        inner(&self.coordinates, &self.coordinates).sqrt()
    }

    fn add(&mut self, share: f64, other: &Self) {
        add_scaled(&mut self.weights, share, &other.weights);
        add_scaled(&mut self.coordinates, share, &other.coordinates);
    }

    fn times(mut self, factor: f64) -> Self {
        self.weights
            .iter_mut()
            .chain(&mut self.coordinates)
            .for_each(|it| *it *= factor);
        self
    }

    fn sum(all: &[Self], shares: &[f64]) -> Self {
        let mut sum = all[0].clone().times(0.0);
        all.iter()
            .zip(shares)
            .for_each(|(own, &share)| sum.add(share, own));
        sum
    }
}

/// Orthonormal vectors, their images, and the products of the two.
#[derive(Default)]
struct Basis {
    vectors: Vec<Vector>,
    images: Vec<Vector>,
    products: Vec<Vec<f64>>,
}

impl Basis {
    /// Adds what is new in a vector, whose image may be known.
    fn extend(
        &mut self,
        pencil: &mut Pencil,
        mut vector: Vector,
        mut image: Option<Vector>,
    ) -> Result<()> {
        let before = vector.length();
        for (own, its) in self
            .vectors
            .iter()
            .zip(&self.images)
            .cycle()
            .take(2 * self.vectors.len())
        {
            let share = inner(&own.coordinates, &vector.coordinates);
            vector.add(-share, own);
            image.iter_mut().for_each(|image| image.add(-share, its));
        }
        let length = vector.length();
        if !length.is_normal()
            || length <= before * if image.is_some() { CLUSTER } else { DEPENDENT }
        {
            return Ok(());
        }
        let vector = vector.times(length.recip());
        let image = match image {
            Some(image) => image.times(length.recip()),
            None => {
                let weights = pencil.apply(&vector.weights)?;
                Vector::new(pencil, weights)
            }
        };
        self.products
            .iter_mut()
            .zip(&self.vectors)
            .for_each(|(row, own)| row.push(inner(&own.coordinates, &image.coordinates)));
        self.images.push(image);
        self.products.push(
            self.images
                .iter()
                .map(|own| inner(&vector.coordinates, &own.coordinates))
                .collect(),
        );
        self.vectors.push(vector);
        Ok(())
    }

    /// The Ritz values from the largest in size, each with the parts of its vector in the basis. Of a conjugate
    /// pair, the first has the real part and the second the imaginary one.
    fn ritz(&self) -> Option<Vec<Ritz>> {
        let size = self.vectors.len();
        let matrix = Mat::from_fn(size, size, |row, column| self.products[row][column]);
        let eigen = (size > 0 && matrix.is_all_finite()).then(|| matrix.eigen().ok())??;
        let own = |k: usize| {
            let (value, vector) = (eigen.S()[k], eigen.U().col(k));
            let (re, im) = (
                Vec::from_iter(vector.iter().map(|it| it.re)),
                Vec::from_iter(vector.iter().map(|it| it.im)),
            );
            (
                [value.re, value.im],
                if value.im < 0.0 {
                    [im, re.iter().map(|it| -it).collect()]
                } else {
                    [re, im]
                },
            )
        };
        let mut all = Vec::from_iter((0..size).map(own));
        all.sort_by(|a, b| b.0[0].hypot(b.0[1]).total_cmp(&a.0[0].hypot(a.0[1])));
        Some(all)
    }
}

/// Up to `count` pairs, from some guesses and as much noise. There are none if it was stopped.
pub fn nearest(
    pencil: &mut Pencil,
    guesses: &[Vec<f64>],
    count: usize,
    (tolerance, most_restarts, limits): (f64, usize, &Limits),
) -> Result<Option<Vec<Pair>>> {
    let (mut basis, mut random, most) = (
        Basis::default(),
        Random::new(0),
        LEAST_BASIS.max(BASIS_PER_MODE * count),
    );
    let mut next = Vec::from_iter(guesses.iter().map(|it| Vector::new(pencil, it.clone())));
    // A mode that the last mesh missed has no part in the guesses.
    for _ in 0..count.saturating_sub(guesses.len()).max(SPARE_MODES) {
        let noise = pencil.noise(&mut random);
        let weights = pencil.apply(&noise)?;
        next.push(Vector::new(pencil, weights));
    }
    let (mut restarts, mut sweeps) = (0, 0);
    loop {
        let size = basis.vectors.len();
        for vector in std::mem::take(&mut next) {
            if limits.says_stop() {
                return Ok(None);
            }
            basis.extend(pencil, vector, None)?;
        }
        let Some(ritz) = basis.ritz() else {
            return Ok(None);
        };
        let mut pairs = Vec::new();
        for (index, ([re, im], [own, other])) in ritz.iter().enumerate().take(count + 1) {
            let (vector, mut residual) = (
                Vector::sum(&basis.vectors, own),
                Vector::sum(&basis.images, own),
            );
            // The image has less of the stiff modes, whose residuals are large.
            let weights = residual.weights.clone();
            residual.add(-re, &vector);
            if *im != 0.0 {
                residual.add(*im, &Vector::sum(&basis.vectors, other));
            }
            let (square, share) = (
                re * re + im * im,
                residual.length() / vector.length() / re.hypot(*im),
            );
            // The last few only show where the next eigenvalues lie.
            let allowed = if index + SPARE_MODES < count {
                tolerance
            } else {
                tolerance.sqrt()
            };
            next.extend(
                (share > allowed && (index < count || sweeps < SPARE_MODES)).then_some(residual),
            );
            pairs.extend((index < count && square.is_normal()).then(|| Pair {
                value: pencil.shift + re / square,
                imaginary: -im / square,
                weights,
                residual: share,
            }));
        }
        sweeps += 1;
        let is_full = basis.vectors.len() + next.len() > most;
        if next.is_empty() || basis.vectors.len() == size || is_full && restarts == most_restarts {
            return Ok(Some(pairs));
        }
        if is_full {
            let old = std::mem::take(&mut basis);
            for (_, [own, _]) in ritz.iter().take(most / 3) {
                basis.extend(
                    pencil,
                    Vector::sum(&old.vectors, own),
                    Some(Vector::sum(&old.images, own)),
                )?;
            }
            restarts += 1;
        }
    }
}
