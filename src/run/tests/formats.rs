//! Stored files of format 2. They are never made again: every later release must read them.

use super::*;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures")
        .join(format!("{name}.safetensors"))
}

#[test]
fn a_model_of_format_2_still_solves_its_problem() {
    let (t, x) = ([0.1, 0.5, 0.9], [0.2, 0.5, 0.7]);
    let mut model = crate::run::load_model(&fixture("format2")).unwrap();
    for (i, u) in values(&mut model, &[&t, &x]).into_iter().enumerate() {
        let exact = (std::f64::consts::PI * x[i]).sin() * (-2.0 * t[i]).exp();
        assert!((u - exact).abs() < 5e-3, "{u} is not {exact}");
    }
}

/// `auto` holds `lm` on a clamped plate in polar coordinates, and the others `DECAY`.
#[test]
fn a_checkpoint_of_each_optimizer_still_resumes() {
    let changes = Resumption {
        steps: Some(5),
        device: Some(crate::settings::Device::Cpu),
        ..Resumption::default()
    };
    for (optimizer, steps) in [
        ("adam", 20_000),
        ("muon", 20_000),
        ("scaled-muon", 20_000),
        ("soap", 20_000),
        ("kfac", 200),
        ("lbfgs", 100),
        ("ssbroyden", 50),
        ("auto", 100),
    ] {
        let (run, name) = (
            tempfile::tempdir().unwrap(),
            format!("checkpoints2/{optimizer}"),
        );
        fs::copy(fixture(&name), run.path().join(CHECKPOINT)).unwrap();
        let summary = go_on(run.path(), None, &changes);
        assert_eq!(summary.steps, steps + 5, "{optimizer}");
        assert!(
            summary.errors.0[0].1.rel_l2 < 1e-3,
            "{optimizer}: {summary:?}"
        );
    }
}
