//! `balance`, `causal`, `windows` and `factorize` against their definitions, and `lm` across a stop.

use candle_core::{Device, Tensor};

use super::*;
use crate::compile;
use crate::engine::{Loss, Objective};
use crate::model::{Evaluation, Window};
use crate::plan::{Position, Spent};
use crate::settings::Precision;
use crate::train::trainer::Trainer;

const UNIT_WEIGHTS: &str = "terms: {equation: {weight: 1}, initial: {weight: 1}}";
const SPRING: &str = "time t in [0, 12]\nfield u\nequation u_tt = -u
initial u = 1\ninitial u_t = 0\nexact u = cos(t)\n";

fn plan(text: &str, yaml: &str) -> Result<Plan> {
    let job = job(text, yaml);
    Plan::new(&job.problem, &job.settings)
}

/// The trainer after its first step, and the window as it was before.
fn stepped(plan: &Plan) -> (Trainer, Window) {
    let mut window = plan.untrained().unwrap();
    let mut trainer = Trainer::new(plan, &plan.settings.stages[0], &[], &mut window).unwrap();
    trainer.step(&mut window.weights.clone(), 0, 1e-3).unwrap();
    (trainer, window)
}

/// The Jacobian by central differences, a column for each weight.
fn differences(loss: &mut Loss, weights: &Tensor) -> Vec<Vec<f64>> {
    let weights = weights.to_vec1::<f64>().unwrap();
    let mut moved = |index: usize, step: f64| {
        let mut weights = weights.clone();
        weights[index] += step;
        loss.residuals(&Tensor::new(weights, &Device::Cpu).unwrap())
            .unwrap()
    };
    let column = |index| {
        ((moved(index, 1e-6) - moved(index, -1e-6)).unwrap() / 2e-6)
            .unwrap()
            .to_vec1()
            .unwrap()
    };
    (0..weights.len()).map(column).collect()
}

fn inner(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[track_caller]
fn close(found: f64, expected: f64) {
    assert!(
        (found - expected).abs() < 1e-6 * (1.0 + expected.abs()),
        "{found} is not {expected}"
    );
}

#[test]
fn a_weight_moves_a_tenth_of_the_way_to_the_mean_over_its_own() {
    for measure in ["gradient", "ntk"] {
        let stage = format!("{{optimizer: adam, precision: f64, balance: {measure}}}");
        let terms = UNIT_WEIGHTS.replace("initial", "boundary: {weight: 1}, initial");
        let yaml = format!("{{{SMALL}, network: mlp, train: {stage}, {terms}}}");
        let (Trainer { mut loss, .. }, window) = stepped(&plan(HEAT, &yaml).unwrap());
        let found = loss.weights().to_vec();
        let sizes = [0, 1, 2].map(|term| {
            loss.set_weights(&[0, 1, 2].map(|other| f64::from(other == term)));
            let r = loss
                .residuals(&window.weights)
                .unwrap()
                .to_vec1::<f64>()
                .unwrap();
            let columns = differences(&mut loss, &window.weights).into_iter();
            match measure {
                "ntk" => columns.map(|column| inner(&column, &column)).sum(),
                _ => columns
                    .map(|column| (2.0 * inner(&column, &r)).powi(2))
                    .sum::<f64>()
                    .sqrt(),
            }
        });
        for (found, size) in found.into_iter().zip(sizes) {
            close(found, 0.9 + 0.1 * sizes.iter().sum::<f64>() / 3.0 / size);
        }
    }
}

#[test]
fn a_chunk_is_weighted_by_the_losses_before_it_times_the_adaptive_weights() {
    let stage = "{optimizer: lm, causal: {chunks: 4, tolerance: 0.5}}";
    let plan = plan(
        DECAY,
        &format!("{{{SMALL}, train: {stage}, {UNIT_WEIGHTS}}}"),
    )
    .unwrap();
    let (Trainer { mut loss, .. }, window) = stepped(&plan);
    let (times, drawn) = (
        loss.times(0).to_vec(),
        loss.drawn_weights(0).unwrap().to_vec(),
    );
    let (residuals, points) = (
        &plan.problem.terms[0].residuals,
        Points::new(vec![times.clone()]),
    );
    let r = Evaluation::new(&cpu_engines()[1])
        .evaluate(
            &plan.problem,
            std::slice::from_ref(&window),
            residuals,
            &points,
        )
        .unwrap()
        .remove(0);
    let (mut earlier, mut expected) = (0.0_f64, 0.0);
    for chunk in 0..4 {
        let members = || (0..r.len()).filter(|&i| (times[i] * 4.0) as usize == chunk);
        let sum: f64 = members().map(|i| drawn[i] * r[i] * r[i]).sum();
        expected += (-0.5 * earlier).exp() * sum / r.len() as f64;
        earlier += sum / members().map(|i| drawn[i]).sum::<f64>();
    }
    assert!(earlier > 0.1);
    loss.value(&window.weights).unwrap();
    close(loss.term_losses()[0], expected);
}

#[test]
fn factorizing_keeps_the_function_and_gives_the_right_jacobian() {
    for network in ["mlp", "pirate"] {
        let planned = |factorize: bool| {
            let network =
                format!("{{kind: {network}, width: 4, depth: 1, factorize: {factorize}}}");
            plan(
                HEAT,
                &format!("{{network: {network}, optimizer: lm, points: 9}}"),
            )
            .unwrap()
        };
        let (plan, points) = (
            planned(true),
            Points::new(vec![vec![0.2, 0.7], vec![0.4, 0.9]]),
        );
        let [plain, window] = [&planned(false), &plan].map(|plan| plan.untrained().unwrap());
        let program = compile::training(&plan.problem, &window.ansatz).unwrap();
        for engine in &cpu_engines() {
            let [with, without] = [&window, &plain].map(|window| {
                let (windows, r) = (
                    std::slice::from_ref(window),
                    &plan.problem.terms[0].residuals,
                );
                Evaluation::new(engine)
                    .evaluate(&plan.problem, windows, r, &points)
                    .unwrap()[0][1]
            });
            close(with, without);

            let mut loss = Loss::new(program.clone(), engine, Precision::F64).unwrap();
            (0..program.groups.len()).for_each(|group| loss.set_points(group, &points).unwrap());
            let weights = (&window.weights + 0.1).unwrap();
            let columns = differences(&mut loss, &weights);
            let (gram, kernel) = (
                loss.gram(&weights).unwrap().entries().unwrap(),
                loss.kernel(&weights).unwrap().entries().unwrap(),
            );
            for (i, column) in columns.iter().enumerate() {
                close(gram[i][i / 2], inner(column, &columns[i / 2]));
            }
            let along = loss
                .pushforward(&weights, &weights.ones_like().unwrap())
                .unwrap();
            for (row, along) in along.to_vec1::<f64>().unwrap().into_iter().enumerate() {
                close(along, columns.iter().map(|column| column[row]).sum());
                close(
                    kernel[row][0],
                    columns.iter().map(|column| column[row] * column[0]).sum(),
                );
            }
        }
    }
}

#[test]
fn windows_carry_value_and_velocity_into_one_model() {
    let root = tempfile::tempdir().unwrap();
    // The second equation holds in the first window alone.
    let text = format!("{SPRING}equation early: u^2 + u_t^2 = 1 where t < 1");
    let yaml = format!("{{{SMALL}, train: {{optimizer: lm, steps: 200, windows: 5}}}}");
    let summary = train(&job(&text, &yaml), root.path());
    assert_eq!(summary.steps, 200);
    assert!(summary.errors.0[0].1.rel_l2 < 1e-3, "{summary:?}");
    let times = [11.9, 0.5, 2.4, 2.41, 7.0];
    for (t, u) in times.iter().zip(values(
        &mut crate::run::load_model(root.path()).unwrap(),
        &[&times],
    )) {
        assert!((u - t.cos()).abs() < 2e-3, "u({t}) = {u}");
    }
}

#[test]
fn windows_share_the_time_that_is_left() {
    let settings = job(
        DECAY,
        "{time: 30, train: [{optimizer: adam, windows: 3}, lm]}",
    )
    .settings;
    let mut position = Position::default();
    assert_eq!(position.allowance(&settings).seconds, Some(5.0));
    position.now = Spent {
        steps: 9,
        seconds: 2.0,
    };
    position.next_window();
    assert_eq!(position.allowance(&settings).seconds, Some(7.0));
}

#[test]
fn options_without_a_meaning_are_refused() {
    let steady = "space x in [0, 1]\nfield u\nequation u = x";
    for (text, yaml, words) in [
        (steady, "train: {causal: true}", "`causal` needs"),
        (steady, "train: {windows: 2}", "`windows` needs"),
        (steady, "train: {balance: ntk}", "two terms"),
        (DECAY, "train: [{windows: 2}, {windows: 3}]", "2 and for 3"),
        (DECAY, "train: {windows: 4, steps: 3}", "cannot share"),
        #[cfg(target_os = "linux")]
        (
            DECAY,
            "{width: 1000, train: {optimizer: lm, solver: primal}}",
            "memory",
        ),
    ] {
        let error = plan(text, yaml).err().unwrap();
        assert!(error.message.contains(words), "{error}");
    }
}

/// Trains once unbroken, and once with a stop after every step and at every `cue`.
fn same_bits_after_stops(yaml: &str, cue: &str, root: &Path) -> Summary {
    let (job, whole, broken) = (job(HEAT, yaml), root.join("whole"), root.join("broken"));
    let summary = train(&job, &whole);
    let first = watched(Some(""), |control| run(&job, Some(&broken), false, control));
    assert_eq!(first.0.unwrap().status, Status::Interrupted);
    for cue in ["", "", cue, "", "", ""] {
        go_on(&broken, Some(cue), &Resumption::default());
    }
    go_on(&broken, None, &Resumption::default());
    assert!(
        fs::read(whole.join(MODEL)).unwrap() == fs::read(broken.join(MODEL)).unwrap(),
        "{yaml}"
    );
    summary
}

#[test]
fn every_method_ends_on_the_same_bits_after_a_stop() {
    for stage in [
        "optimizer: lm",
        "optimizer: lm, batch: 32, balance: ntk, causal: true, windows: 2",
        "optimizer: adam, balance: gradient, causal: true, windows: 2",
    ] {
        let rest = "network: {factorize: true}, terms: {initial: {sampler: sobol}}";
        let yaml = format!("{{{SMALL}, {rest}, train: {{{stage}, steps: 20}}}}");
        same_bits_after_stops(&yaml, "window 2", tempfile::tempdir().unwrap().path());
    }
}

#[test]
fn a_growing_run_survives_a_stop_and_repeats_from_its_config() {
    let root = tempfile::tempdir().unwrap();
    let (text, out) = (HEAT.replace("sin(pi*x)", "min(x, 1 - x)"), |name| {
        root.path().join(name)
    });
    let job_of = |yaml: &str| job(&text, yaml);
    let job = job_of("{steps: 130, depth: 1, threads: 2}");
    let first = Plan::new(&job.problem, &job.settings)
        .unwrap()
        .untrained()
        .unwrap();
    assert!(train(&job, &out("whole")).parameters > first.weights.elem_count());

    // The first note on the network comes before any step, and the second from its growth.
    let (interrupt, mut networks) = (AtomicBool::new(false), 0);
    let mut observer = |event| {
        networks += usize::from(matches!(event, Event::Note(note) if note.starts_with("network")));
        interrupt.store(networks == 2, Ordering::Relaxed);
    };
    let control = Control {
        interrupt: &interrupt,
        observer: &mut observer,
    };
    assert_eq!(
        run(&job, Some(&out("at")), false, control).unwrap().status,
        Status::Interrupted
    );
    watched(Some(""), |control| {
        run(&job, Some(&out("before")), false, control)
    })
    .0
    .unwrap();
    for name in ["at", "before"] {
        go_on(&out(name), Some(""), &Resumption::default());
        go_on(&out(name), None, &Resumption::default());
    }
    train(
        &job_of(&fs::read_to_string(out("whole").join(CONFIG)).unwrap()),
        &out("again"),
    );
    for name in ["at", "before", "again"] {
        assert!(weights(&out("whole")) == weights(&out(name)), "{name}");
    }
}
