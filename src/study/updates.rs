//! The spectral norm of each layer's update, in a run's `updates.csv`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use candle_core::{DType, Device, Tensor};

use super::sweep::columns;
use crate::diagnostic::Result;
use crate::files::{unwritable, write_atomically};
use crate::network::Role;
use crate::random::Random;
use crate::train::Update;

pub const FILE: &str = "updates.csv";
const HEADER: &str = "step,layer,role,fan_out,fan_in,rate,norm,relative\n";
pub const ROLES: [&str; 3] = ["first", "hidden", "last"];
/// Below this share of the highest rate, an update in f32 is mostly rounding.
const LEAST_RATE: f64 = 0.1;

pub struct Log {
    path: PathBuf,
    file: Option<File>,
}

impl Log {
    pub fn new(folder: &Path) -> Self {
        Self {
            path: folder.join(FILE),
            file: None,
        }
    }

    pub fn write(&mut self, update: &Update) -> Result<()> {
        let wide = |weights: &Tensor| weights.to_device(&Device::Cpu)?.to_dtype(DType::F64);
        let change: Vec<f64> = (wide(&update.after)? - wide(&update.before)?)?.to_vec1()?;
        let mut rows = csv::Writer::from_writer(Vec::new());
        for block in &update.blocks {
            let role = match block.role {
                Role::Input | Role::Embedded => ROLES[0],
                Role::Hidden => ROLES[1],
                Role::Output => ROLES[2],
                Role::Bias | Role::Scalar => continue,
            };
            let norm = spectral_norm(&change[block.range()], block.columns);
            let relative = norm / (update.rate * (block.rows as f64 / block.columns as f64).sqrt());
            let numbers = [update.rate, norm, relative].map(|it| it.is_finite().then_some(it));
            let row = (
                update.step,
                &block.name,
                role,
                block.rows,
                block.columns,
                numbers,
            );
            rows.serialize(row)
                .map_err(|error| unwritable(&self.path, error))?;
        }
        let rows = rows
            .into_inner()
            .map_err(|error| unwritable(&self.path, error))?;
        let mut file = match self.file.take() {
            Some(file) => file,
            None => self.open(update.step)?,
        };
        file.write_all(&rows)
            .map_err(|error| unwritable(&self.path, error))?;
        self.file = Some(file);
        Ok(())
    }

    /// Keeps the rows before `step`: a killed run wrote some past its checkpoint.
    fn open(&self, step: usize) -> Result<File> {
        let old = fs::read_to_string(&self.path).unwrap_or_default();
        let is_earlier = |line: &&str| {
            let number = line.split(',').next().unwrap_or_default().parse();
            line.ends_with('\n') && number.is_ok_and(|number: usize| number < step)
        };
        let kept: String = old.split_inclusive('\n').filter(is_earlier).collect();
        write_atomically(&self.path, |file| write!(file, "{HEADER}{kept}"))?;
        File::options()
            .append(true)
            .open(&self.path)
            .map_err(|error| unwritable(&self.path, error))
    }
}

/// The largest singular value of a row-major matrix, by power iteration. It is good to about 0.1%.
pub fn spectral_norm(matrix: &[f64], columns: usize) -> f64 {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let mut random = Random::new(0);
    let mut vector: Vec<f64> = (0..columns).map(|_| random.normal()).collect();
    let mut square = 0.0;
    for _ in 0..500 {
        let length = dot(&vector, &vector).sqrt();
        let (mut next, last) = (vec![0.0; columns], std::mem::take(&mut square));
        for row in matrix.chunks(columns.max(1)) {
            let image = dot(row, &vector) / length;
            square += image * image;
            next.iter_mut()
                .zip(row)
                .for_each(|(sum, entry)| *sum += image * entry);
        }
        if !square.is_finite() || square - last <= 1e-6 * square {
            break;
        }
        vector = next;
    }
    square.sqrt()
}

pub struct Layer {
    pub role: String,
    /// The norm, and the norm over the rate and √(fan-out/fan-in). NaN where there is none.
    pub norms: [f64; 2],
}

/// Each layer's medians over the rows of a run before its rate has decayed.
pub fn typical(folder: &Path) -> Vec<Layer> {
    let rows = columns(
        &folder.join(FILE),
        ["layer", "role", "rate", "norm", "relative"],
    );
    let number = |text: &String| text.parse().unwrap_or(f64::NAN);
    let highest = rows.iter().map(|row| number(&row[2])).fold(0.0, f64::max);
    let mut layers = BTreeMap::<_, [Vec<f64>; 2]>::new();
    for [layer, role, rate, norms @ ..] in &rows {
        if number(rate) >= LEAST_RATE * highest {
            let lists = layers.entry((layer, role)).or_default();
            for (list, norm) in lists.iter_mut().zip(norms) {
                list.extend(Some(number(norm)).filter(|&norm| norm > 0.0));
            }
        }
    }
    let median = |mut list: Vec<f64>| {
        list.sort_by(f64::total_cmp);
        list.get(list.len() / 2).copied().unwrap_or(f64::NAN)
    };
    let layer = |((_, role), lists): ((_, &String), [Vec<f64>; 2])| Layer {
        role: role.clone(),
        norms: lists.map(median),
    };
    layers.into_iter().map(layer).collect()
}
