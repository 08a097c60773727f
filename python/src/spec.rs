use std::panic::resume_unwind;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

use crate::run::Run;
use crate::{Fault, faults, raised};

/// How long a signal waits to be seen.
const POLL: Duration = Duration::from_millis(50);
/// As much as the main thread of the command has.
const STACK: usize = 8 << 20;

#[pyclass(frozen, module = "pdec._native")]
pub struct Spec(pdec::Spec);

#[derive(Default)]
struct Shared {
    stop: AtomicBool,
    has_ended: AtomicBool,
    progress: Mutex<Option<pdec::Progress>>,
}

impl Shared {
    fn swap(&self, progress: Option<pdec::Progress>) -> Option<pdec::Progress> {
        std::mem::replace(
            &mut self.progress.lock().unwrap_or_else(PoisonError::into_inner),
            progress,
        )
    }
}

#[pymethods]
impl Spec {
    #[staticmethod]
    fn load(path: PathBuf) -> PyResult<Self> {
        pdec::Spec::load(path).map(Self).map_err(raised)
    }

    #[staticmethod]
    fn from_text(text: &str) -> PyResult<Self> {
        pdec::Spec::from_text(text).map(Self).map_err(raised)
    }

    fn set(&self, name: &str, value: &str) -> Self {
        Self(self.0.clone().set(name, value))
    }

    fn option(&self, name: &str, value: &str) -> Self {
        Self(self.0.clone().option(name, value))
    }

    fn config(&self, yaml: &str) -> Self {
        Self(self.0.clone().config(yaml))
    }

    fn data(&self, name: &str, content: &[u8]) -> Self {
        Self(self.0.clone().data(name, content))
    }

    fn start_from(&self, py: Python, run: &Run) -> PyResult<Self> {
        Ok(Self(self.0.clone().start_from(
            run.with(py, |run| run.model()).map_err(raised)?,
        )))
    }

    fn out(&self, folder: PathBuf, force: bool) -> Self {
        Self(self.0.clone().out(folder, force))
    }

    fn check(&self, py: Python) -> PyResult<Vec<Fault>> {
        Ok(faults(&py.detach(|| self.0.check()).map_err(raised)?))
    }

    /// Solves on another thread, since only this one sees signals. A first Ctrl-C gives the run so far.
    fn solve(&self, py: Python, watch: &Bound<PyAny>) -> PyResult<Run> {
        let (spec, shared, caller) = (self.0.clone(), Arc::<Shared>::default(), thread::current());
        let own = shared.clone();
        let solver = thread::Builder::new().stack_size(STACK).spawn(move || {
            let run = spec.solve(&own.stop, |now| {
                own.swap(Some(*now));
            });
            own.has_ended.store(true, Ordering::Release);
            caller.unpark();
            run
        })?;
        while !shared.has_ended.load(Ordering::Acquire) && !solver.is_finished() {
            py.detach(|| thread::park_timeout(POLL));
            let shown = py.check_signals().and_then(|()| match shared.swap(None) {
                Some(now) => watch
                    .call1((now.step, now.seconds, now.fraction, now.loss, now.error))
                    .map(drop),
                None => Ok(()),
            });
            if let Err(error) = shown
                && (shared.stop.swap(true, Ordering::Relaxed)
                    || !error.is_instance_of::<PyKeyboardInterrupt>(py))
            {
                return Err(error);
            }
        }
        let run = py
            .detach(|| solver.join())
            .unwrap_or_else(|panic| resume_unwind(panic));
        run.map(Run::new).map_err(raised)
    }
}
