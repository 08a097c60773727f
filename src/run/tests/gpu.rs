//! Runs on a GPU, beside the same runs on the CPU.

use super::*;
use crate::device::cuda::tests::count;
use crate::settings::Device;
use crate::train::trainer::Trainer;

const TINY: &str =
    "network: {kind: mlp, width: 6, depth: 3}, points: 21, threads: 1, precision: f64";
const OPTIMIZERS: [&str; 8] = [
    "scaled-muon",
    "muon",
    "adam",
    "soap",
    "kfac",
    "lbfgs",
    "ssbroyden",
    "lm",
];

fn on(device: &str, text: &str, settings: &str, out: &Path) -> Summary {
    let job = job(text, &format!("{{{TINY}, device: {device}, {settings}}}"));
    let (summary, warnings) = watched(None, |control| run(&job, Some(out), true, control));
    assert_eq!(warnings, [""; 0], "{settings}");
    summary.unwrap()
}

/// The distance between two models' weights, over the length of the second's.
fn distance(a: &Path, b: &Path) -> f64 {
    let (a, b) = (weights(a), weights(b));
    let squares: f64 = a.iter().zip(&b).map(|(a, b)| (a - b).powi(2)).sum();
    (squares / b.iter().map(|b| b * b).sum::<f64>()).sqrt()
}

#[test]
fn every_optimizer_takes_the_steps_of_the_cpu_and_its_checkpoint_crosses_over() {
    let root = tempfile::tempdir().unwrap();
    let (gpu, cpu) = (root.path().join("gpu"), root.path().join("cpu"));
    for optimizer in OPTIMIZERS {
        // These two turn to directions that the gradient has hardly any of, where rounding decides.
        let tolerance = if matches!(optimizer, "scaled-muon" | "soap") {
            1e-2
        } else {
            1e-6
        };
        let settings = format!("optimizer: {optimizer}, steps: 5");
        on("cuda", HEAT, &settings, &gpu);
        on("cpu", HEAT, &settings, &cpu);
        assert!(
            distance(&gpu, &cpu) < tolerance,
            "{optimizer}: {}",
            distance(&gpu, &cpu)
        );

        // Each goes on from the fifth step on the other device, with the state that it has saved.
        for (out, device) in [(&gpu, Device::Cpu), (&cpu, Device::Cuda(0))] {
            let mut checkpoint = Checkpoint::load(out).unwrap();
            checkpoint.settings.stages[0].steps = Some(7);
            checkpoint.mark.ended = None;
            let changes = Resumption {
                device: Some(device),
                ..Resumption::default()
            };
            let summary = watched(None, |control| resume(checkpoint, &changes, control)).0;
            assert_eq!(summary.unwrap().steps, 7);
        }
        assert!(
            distance(&gpu, &cpu) < tolerance,
            "{optimizer}: {}",
            distance(&gpu, &cpu)
        );
    }
}

#[test]
fn integrals_unknowns_weighting_and_windows_agree_with_the_cpu() {
    let root = tempfile::tempdir().unwrap();
    let (gpu, cpu) = (root.path().join("gpu"), root.path().join("cpu"));
    let nonlocal = "space x in [0, 1]\nfield u\nunknown k = 2
        equation u_x + k*integral(u) = u(x = 0.5)\nboundary u = 1 + x";
    for (text, settings) in [
        (nonlocal, "optimizer: adam, steps: 6"),
        (nonlocal, "optimizer: lm, steps: 2"),
        (
            HEAT,
            "train: {optimizer: adam, steps: 10, windows: 2, causal: true, balance: ntk}",
        ),
        (HEAT, "optimizer: adam, steps: 5, engine: plain"),
    ] {
        let found = on("cuda", text, settings, &gpu).loss;
        let expected = on("cpu", text, settings, &cpu).loss;
        assert!(
            (found / expected - 1.0).abs() < 1e-6,
            "{settings}: {found}, not {expected}"
        );
    }
}

#[test]
fn auto_solves_on_patches_on_a_stated_gpu_too() {
    let folder = tempfile::tempdir().unwrap();
    let text = "space x in [0, 1]\nfield u\nequation u_xx = 2*u^3\nboundary u = 1/(1 + x)\nexact u = 1/(1 + x)";
    let job = job(text, "{device: cuda, steps: 3, threads: 1}");
    let summary = watched(None, |control| {
        run(&job, Some(folder.path()), true, control)
    })
    .0
    .unwrap();
    assert!(summary.errors.0[0].1.rel_l2 < 1e-8);
}

#[test]
fn a_step_of_lm_waits_less_than_twelve_times_and_uploads_nothing_again() {
    let names = [c"copies_to_host", c"syncs", c"copies_to_device"];
    let Some(_) = count(names[0]) else {
        return eprintln!("skipped: only the test double counts reads");
    };
    let job = job(HEAT, &format!("{{{TINY}, device: cuda, optimizer: lm}}"));
    let plan = Plan::new(&job.problem, &job.settings).unwrap();
    let mut window = plan.untrained().unwrap();
    let mut trainer = Trainer::new(&plan, &plan.settings.stages[0], &[], &mut window).unwrap();
    // The same step number keeps the same points.
    let counts = Vec::from_iter((0..12).map(|_| {
        trainer.step(&mut window.weights, 0, 0.0).unwrap();
        names.map(|name| count(name).unwrap())
    }));
    let each =
        |name: usize| Vec::from_iter(counts.windows(2).map(|pair| pair[1][name] - pair[0][name]));

    assert!(
        each(0)
            .iter()
            .zip(each(1))
            .all(|(reads, waits)| reads + waits < 12)
    );
    assert_eq!(each(2), [0; 11]);
}

#[test]
fn a_first_order_step_is_two_graphs_and_reads_nothing_back() {
    let names = [c"graph_launches", c"copies_to_host", c"syncs", c"launches"];
    let Some(_) = count(names[0]) else {
        return eprintln!("skipped: only the test double counts launches");
    };
    for optimizer in ["scaled-muon", "muon", "adam"] {
        let job = job(
            HEAT,
            &format!("{{{TINY}, device: cuda, optimizer: {optimizer}}}"),
        );
        let plan = Plan::new(&job.problem, &job.settings).unwrap();
        let mut window = plan.untrained().unwrap();
        let mut trainer = Trainer::new(&plan, &plan.settings.stages[0], &[], &mut window).unwrap();
        let mut counts_after = |step| {
            trainer.step(&mut window.weights, step, 1e-3).unwrap();
            names.map(|name| count(name).unwrap())
        };
        let [.., before, after] = [0, 1, 2, 3].map(&mut counts_after);
        // The one launch moves the weights.
        assert_eq!(
            [0, 1, 2, 3].map(|i| after[i] - before[i]),
            [2, 0, 0, 1],
            "{optimizer}"
        );
    }
}
