//! Whole runs of small problems.

mod centre;
mod formats;
#[cfg(feature = "cuda")]
mod gpu;
mod methods;
mod nonlocal;
mod papers;
mod trial;

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use super::folder::{CHECKPOINT, CONFIG, HISTORY, MODEL};
use super::storage::Stored;
use super::*;
use crate::diagnostic::{Result, Source};
use crate::engine::Engine;
use crate::geometry::Points;
use crate::model::{self, Model};
use crate::plan::Plan;
use crate::problem::{self, Inputs, LoadOptions};
use crate::settings::{EngineKind, NetworkKind, Overrides};
use crate::train::growth;

const HEAT: &str = "const k = 1
time t in [0, 1]
space x in [0, 1]
field u
equation u_t = k*u_xx/pi^2
initial u = sin(pi*x)
boundary u = 0
";
const HEAT_TRUTH: &str = "exact u = sin(pi*x)*exp(-k*t)\n";
const DECAY: &str =
    "time t in [0, 1]\nfield u\nequation u_t = -u\ninitial u = 1\nexact u = exp(-t)\n";
const SMALL: &str = "width: 8, depth: 1, points: 64, threads: 2";

fn cpu_engines() -> [Engine; 2] {
    [EngineKind::Fused, EngineKind::Plain].map(|kind| Engine {
        kind,
        ..Engine::on_cpu()
    })
}

fn job(text: &str, yaml: &str) -> Job {
    let overrides = Overrides::from_yaml(&Source::new("config.yaml", yaml)).unwrap();
    let set = overrides.set().clone().into_iter().collect();
    let spec = SpecText {
        peaks: Default::default(),
        name: "test.pde".into(),
        text: text.into(),
        set,
        built_in: false,
        folder: PathBuf::new(),
        inputs: Inputs::new(),
    };
    let problem = spec.load(&[]).unwrap();
    let mut settings = problem.settings.clone();
    settings.device = Some(crate::settings::Device::Cpu);
    overrides.apply(&mut settings).unwrap();
    Job {
        config: None,
        start: None,
        warnings: Vec::new(),
        spec,
        problem,
        settings,
    }
}

/// Interrupts at the first note that holds `cue`, or at the first progress if `cue` is empty.
fn watched(
    cue: Option<&str>,
    work: impl FnOnce(Control) -> Result<Summary>,
) -> (Result<Summary>, Vec<String>) {
    let (interrupt, mut warnings) = (AtomicBool::new(false), Vec::new());
    let mut observer = |event| match event {
        Event::Warning(warning) => warnings.push(warning.message),
        Event::Progress(_) if cue == Some("") => interrupt.store(true, Ordering::Relaxed),
        Event::Note(note) if cue.is_some_and(|cue| !cue.is_empty() && note.contains(cue)) => {
            interrupt.store(true, Ordering::Relaxed);
        }
        _ => {}
    };
    let summary = work(Control {
        interrupt: &interrupt,
        observer: &mut observer,
    });
    (summary, warnings)
}

fn train(job: &Job, out: &Path) -> Summary {
    watched(None, |control| run(job, Some(out), false, control))
        .0
        .unwrap()
}

fn go_on(out: &Path, cue: Option<&str>, changes: &Resumption) -> Summary {
    watched(cue, |control| {
        resume(Checkpoint::load(out)?, changes, control)
    })
    .0
    .unwrap()
}

fn weights(out: &Path) -> Vec<f64> {
    Stored::read(&out.join(MODEL)).unwrap().0.windows[0]
        .weights
        .to_vec1()
        .unwrap()
}

fn values(model: &mut Model, coordinates: &[&[f64]]) -> Vec<f64> {
    let u = model.problem.expression("u").unwrap()[0].1;
    let points = Points::new(coordinates.iter().map(|column| column.to_vec()).collect());
    model.evaluate(&[u], &points).unwrap().remove(0)
}

#[test]
fn the_stored_model_solves_the_problem() {
    let root = tempfile::tempdir().unwrap();
    let summary = train(
        &job(
            DECAY,
            &format!("{{{SMALL}, optimizer: scaled-muon, steps: 600}}"),
        ),
        root.path(),
    );
    assert_eq!((summary.status, summary.steps), (Status::Finished, 600));
    assert!(summary.errors.0[0].1.rel_l2 < 1e-2, "{summary:?}");
    let times = [0.0, 0.3, 1.0];
    for (t, u) in times.iter().zip(values(
        &mut crate::run::load_model(root.path()).unwrap(),
        &[&times],
    )) {
        assert!((u - (-t).exp()).abs() < 2e-2, "u({t}) = {u}");
    }
}

#[test]
fn neither_the_truth_nor_the_resolved_config_changes_a_bit() {
    let root = tempfile::tempdir().unwrap();
    let out = |name| root.path().join(name);
    let yaml = "{optimizer: lm, steps: 8, seed: 5, set: {k: 2}}";
    train(&job(HEAT, yaml), &out("plain"));
    train(&job(&[HEAT, HEAT_TRUTH].concat(), yaml), &out("truth"));
    assert_eq!(weights(&out("plain")), weights(&out("truth")));
    train(
        &job(
            HEAT,
            &fs::read_to_string(out("plain").join(CONFIG)).unwrap(),
        ),
        &out("again"),
    );
    assert!(
        fs::read(out("plain").join(MODEL)).unwrap() == fs::read(out("again").join(MODEL)).unwrap()
    );
    train(&job(HEAT, &yaml.replace('5', "6")), &out("other"));
    assert_ne!(weights(&out("plain")), weights(&out("other")));
}

#[test]
fn a_run_stopped_within_and_between_stages_ends_on_the_same_bits() {
    let root = tempfile::tempdir().unwrap();
    let (whole, broken) = (root.path().join("whole"), root.path().join("broken"));
    let stages =
        "[{optimizer: adam, steps: 5}, {optimizer: muon, steps: 5, precision: f64}, {steps: 5}]";
    let job = job(
        HEAT,
        &format!("{{{SMALL}, train: {stages}, terms: {{initial: {{sampler: grid}}}}}}"),
    );
    let unbroken = train(&job, &whole);

    let first = watched(Some(""), |control| run(&job, Some(&broken), false, control))
        .0
        .unwrap();
    assert_eq!((first.status, first.steps), (Status::Interrupted, 1));
    // Going back to this checkpoint later is what a killed run does.
    let early = fs::read(broken.join(CHECKPOINT)).unwrap();
    go_on(&broken, None, &Resumption::default());
    fs::write(broken.join(CHECKPOINT), early).unwrap();
    assert_eq!(
        go_on(&broken, Some("train muon"), &Resumption::default()).steps,
        5
    );
    while go_on(&broken, Some(""), &Resumption::default()).status == Status::Interrupted {}

    assert_eq!(weights(&whole), weights(&broken));
    assert_eq!(
        go_on(&broken, None, &Resumption::default()).loss,
        unbroken.loss
    );
    let history = |out: &Path| -> Vec<String> {
        let text = fs::read_to_string(out.join(HISTORY)).unwrap();
        let without_seconds = |line: &str| {
            let cells: Vec<_> = line.split(',').collect();
            [&cells[..1], &cells[2..]].concat().join(",")
        };
        text.lines().map(without_seconds).collect()
    };
    assert_eq!(history(&whole), history(&broken));
    assert_eq!(
        go_on(
            &broken,
            None,
            &Resumption {
                steps: Some(3),
                ..Default::default()
            }
        )
        .steps,
        18
    );
}

#[test]
fn sizes_follow_budget_and_problem_but_never_replace_what_is_stated() {
    let design = |text: &str, yaml: &str| {
        let job = job(text, yaml);
        Plan::new(&job.problem, &job.settings).map(|plan| plan.design)
    };
    let widths = ["1s", "1m", "1h"]
        .map(|time| format!("{{optimizer: scaled-muon, threads: 2, time: {time}}}"))
        .map(|yaml| design(HEAT, &yaml).unwrap().width);
    assert!(widths[0] < widths[1] && widths[1] < widths[2], "{widths:?}");
    assert_eq!(design(HEAT, "{time: 1s, width: 200}").unwrap().width, 200);
    let wide = "space x[20] in [0, 1]\nfield u\nequation laplacian(u) = 1\nboundary u = 0";
    let chosen = design(wide, "{time: 1s}").unwrap();
    assert_eq!(
        (chosen.kind, chosen.width, chosen.depth),
        (NetworkKind::Mlp, 64, 1)
    );
    for huge in ["width: 100000", "width: 1e15", "depth: 1e15"] {
        assert_eq!(design(HEAT, huge).unwrap_err().code, "limit");
    }
}

#[test]
fn each_time_is_answered_by_its_window() {
    let root = tempfile::tempdir().unwrap();
    let untrained = |seed| {
        let job = job(DECAY, &format!("{{{SMALL}, network: mlp, seed: {seed}}}"));
        Plan::new(&job.problem, &job.settings)
            .unwrap()
            .untrained()
            .unwrap()
    };
    let answers = |windows, times: &[f64]| {
        let (Job { spec, settings, .. }, path) = (job(DECAY, "{}"), root.path().join(MODEL));
        Stored {
            spec,
            settings,
            windows,
            assessment: None,
        }
        .packed(None)
        .unwrap()
        .draft(&path)
        .unwrap()
        .publish()
        .unwrap();
        values(&mut crate::run::load_model(&path).unwrap(), &[times])
    };
    // Each window stretches its own times over the network's input.
    let early = answers(vec![untrained(1)], &[0.25, 1.0]);
    let late = answers(vec![untrained(2)], &[0.5]);
    let first = model::Window {
        until: Some(0.5),
        ..untrained(1)
    };
    assert_eq!(
        answers(vec![first, untrained(2)], &[0.75, 0.125, 0.5]),
        [late[0], early[0], early[1]]
    );
}
