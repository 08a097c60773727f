//! Solves the heat equation from Rust: `cargo run --release --example library`.

use std::ops::ControlFlow;

use pdec::{Model, Spec};

const HEAT: &str = "
const k = 1
time  t in [0, 1]
space x in [0, 1]
field u

equation u_t = k*u_xx
initial  u = sin(pi*x)
boundary u = 0
";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let spec = Spec::from_text(HEAT)?.set("k", 0.1).option("steps", 200);
    for warning in spec.check()? {
        eprintln!("{warning}");
    }

    let folder = tempfile::tempdir()?;
    let summary = spec.train(&folder, |progress| {
        eprintln!("step {}: loss {:.1e}", progress.step, progress.loss);
        match progress.loss < 1e-10 {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    })?;

    let mut model = Model::load(&summary.folder)?;
    let times = [0.0, 0.5, 1.0];
    let slopes = model.evaluate("u_x", &[("t", &times), ("x", &[0.0])])?;
    for (t, slope) in times.iter().zip(slopes) {
        println!("u_x(t = {t}, x = 0) = {slope:.4}");
    }
    Ok(())
}
