//! `pdec._native`: the Rust library's calls, one for one. `pdec/` makes them Pythonic.

mod model;
mod run;
mod spec;

use std::ffi::OsString;

use pyo3::prelude::*;

pyo3::import_exception!(pdec._errors, Error);

/// The code, the message, the help, the line and column, and the text that the command would print.
type Fault = (
    String,
    String,
    Option<String>,
    Option<(usize, usize)>,
    String,
);

fn faults(all: &[pdec::Warning]) -> Vec<Fault> {
    let parts = |it: &pdec::Warning| {
        (
            it.code().into(),
            it.message().into(),
            it.help().map(Into::into),
            it.place(),
            it.to_string(),
        )
    };
    all.iter().map(parts).collect()
}

fn raised(error: pdec::Error) -> PyErr {
    Error::new_err((faults(error.faults()),))
}

/// Runs the `pdec` command, and gives its exit status.
#[pyfunction]
fn command(py: Python, launcher: Vec<OsString>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| pdec::main_within(launcher, arguments))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(command, module)?)?;
    module.add_class::<model::Model>()?;
    module.add_class::<run::Run>()?;
    module.add_class::<spec::Spec>()
}
