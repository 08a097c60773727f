use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;

use crate::model::Model;
use crate::{Fault, faults, raised};

#[pyclass(frozen, module = "pdec._native")]
pub struct Run(Mutex<pdec::Run>);

impl Run {
    pub fn new(run: pdec::Run) -> Self {
        Self(Mutex::new(run))
    }

    /// Other Python threads go on meanwhile.
    pub fn with<T: Send>(&self, py: Python, work: impl FnOnce(&mut pdec::Run) -> T + Send) -> T {
        py.detach(|| work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

#[pymethods]
impl Run {
    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        py.detach(|| pdec::Run::load(path))
            .map(Self::new)
            .map_err(raised)
    }

    #[staticmethod]
    fn from_bytes(bytes: &[u8]) -> PyResult<Self> {
        pdec::Run::from_bytes(bytes).map(Self::new).map_err(raised)
    }

    fn to_bytes(&self, py: Python) -> Vec<u8> {
        self.with(py, pdec::Run::to_bytes)
    }

    fn save(&self, py: Python, folder: PathBuf, force: bool) -> PyResult<()> {
        self.with(py, |run| run.save(folder, force)).map_err(raised)
    }

    fn json(&self, py: Python) -> String {
        self.with(py, |run| run.json())
    }

    fn warnings(&self, py: Python) -> Vec<Fault> {
        self.with(py, |run| faults(&run.summary().warnings))
    }

    fn history(&self, py: Python) -> Option<String> {
        self.with(py, |run| run.history().map(Into::into))
    }

    fn report(&self, py: Python) -> Option<String> {
        self.with(py, |run| run.report().map(Into::into))
    }

    fn model(&self, py: Python, mode: Option<usize>) -> PyResult<Model> {
        self.with(py, |run| {
            mode.map_or_else(|| run.model(), |number| run.mode(number))
        })
        .map(Model::new)
        .map_err(raised)
    }
}
