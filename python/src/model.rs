use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyDict};

use crate::{Fault, faults, raised};

#[pyclass(frozen, module = "pdec._native")]
pub struct Model(Mutex<pdec::Model>);

impl Model {
    pub fn new(model: pdec::Model) -> Self {
        Self(Mutex::new(model))
    }

    fn with<T: Send>(&self, py: Python, work: impl FnOnce(&mut pdec::Model) -> T + Send) -> T {
        py.detach(|| work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

#[pymethods]
impl Model {
    fn coordinates(&self, py: Python) -> Vec<(String, (f64, f64))> {
        self.with(py, |model| {
            model
                .coordinates()
                .into_iter()
                .map(|(name, range)| (name.into(), range.into_inner()))
                .collect()
        })
    }

    /// The names of the components, and their doubles one after the other. A coordinate is a float or a buffer.
    fn values<'py>(
        &self,
        py: Python<'py>,
        expression: &str,
        points: &Bound<PyDict>,
    ) -> PyResult<(Vec<String>, Bound<'py, PyByteArray>)> {
        let mut given = Vec::new();
        for (name, values) in points {
            let column = match values.cast::<pyo3::types::PyFloat>() {
                Ok(value) => vec![value.value()],
                Err(_) => PyBuffer::<f64>::get(&values)?.to_vec(py)?,
            };
            given.push((name.extract::<String>()?, column));
        }
        let points = Vec::from_iter(
            given
                .iter()
                .map(|(name, column)| (name.as_str(), column.as_slice())),
        );
        let (names, columns): (_, Vec<_>) = self
            .with(py, |model| model.components(expression, &points))
            .map_err(raised)?
            .into_iter()
            .unzip();
        let count: usize = columns.iter().map(Vec::len).sum();
        let bytes = PyByteArray::new_with(py, 8 * count, |bytes| {
            for (place, value) in bytes
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(columns.iter().flatten())
            {
                *place = value.to_ne_bytes();
            }
            Ok(())
        })?;
        Ok((names, bytes))
    }

    fn export_onnx(&self, py: Python, path: PathBuf, single: bool) -> PyResult<Vec<Fault>> {
        Ok(faults(
            &self
                .with(py, |model| model.export_onnx(path, single))
                .map_err(raised)?,
        ))
    }
}
