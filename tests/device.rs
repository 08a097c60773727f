//! `--device` from outside. With the feature `cuda` these need the test double: see `.ci/cuda`.

use std::process::Command;

use serde_json::Value;

/// Standard output and standard error of a few steps, which must end with `status`.
#[track_caller]
fn run(status: i32, flags: &str, environment: &[(&str, &str)]) -> (String, String) {
    let folder = tempfile::tempdir().unwrap();
    let optimizer = if flags.contains("--optimizer") {
        ""
    } else {
        "--optimizer adam"
    };
    let line =
        format!("run poisson1d --json --steps 3 --points 16 --network mlp {optimizer} {flags}");
    let output = Command::new(env!("CARGO_BIN_EXE_pdec"))
        .current_dir(folder.path())
        .args(line.split_whitespace())
        .envs(environment.iter().copied())
        .output()
        .unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{line}\n{out}{err}");
    assert_eq!(folder.path().join("runs").exists(), status == 0);
    (out, err)
}

#[test]
fn the_cpu_needs_no_remark_and_a_bad_name_is_a_usage_error() {
    let (out, err) = run(0, "--width 4 --device cpu", &[]);
    assert_eq!(
        serde_json::from_str::<Value>(&out).unwrap()["device"],
        "cpu"
    );
    assert!(!err.contains("device"), "{err}");
    assert!(run(2, "--device gpu", &[]).1.contains("`cuda:N`"));
}

#[test]
#[cfg(not(feature = "cuda"))]
fn a_build_without_cuda_names_the_feature() {
    for (status, device) in [(0, "auto"), (1, "cuda"), (1, "cuda:1")] {
        let (_, err) = run(status, &format!("--width 4 --device {device}"), &[]);
        assert!(err.contains("`--features cuda`"), "{err}");
    }
}

#[cfg(feature = "cuda")]
mod double {
    use super::*;

    #[test]
    fn auto_says_why_it_takes_no_gpu() {
        assert!(
            run(0, "--width 4", &[])
                .1
                .contains("device cpu: the network is too small")
        );
        let (out, err) = run(0, "--width 4 --device cuda --optimizer lm", &[]);
        assert_eq!(
            serde_json::from_str::<Value>(&out).unwrap()["device"],
            "cuda:0"
        );
        assert!(
            err.contains("device cuda:0: CUDA test double") && !err.contains("self-check"),
            "{err}"
        );
        let none = [("CUDA_DOUBLE_DEVICES", "0")];
        assert!(
            run(0, "--width 4", &none)
                .1
                .contains("device cpu: CUDA finds no GPU")
        );
        assert!(
            run(1, "--device cuda", &none)
                .1
                .contains("CUDA finds no GPU")
        );
    }

    #[test]
    fn a_gpu_is_chosen_by_its_number() {
        let two = [("CUDA_DOUBLE_DEVICES", "2")];
        assert!(
            run(0, "--width 4 --device cuda:1", &two)
                .1
                .contains("device cuda:1")
        );
        assert!(
            run(1, "--device cuda:2", &two)
                .1
                .contains("the last is cuda:1")
        );
    }

    #[test]
    fn a_wide_network_takes_the_gpu_and_too_little_memory_is_found_before_training() {
        let (_, err) = run(1, "--width 2000", &[("CUDA_DOUBLE_MEMORY", "200000000")]);
        assert!(
            err.contains("of GPU memory") && err.contains("`width`"),
            "{err}"
        );
    }

    #[test]
    fn a_wrong_gram_matrix_stops_the_run() {
        let (_, err) = run(
            1,
            "--width 4 --device cuda --optimizer lm",
            &[("CUDA_DOUBLE_FAULT", "cublasDsyrk_v2")],
        );
        assert!(err.contains("Gram"), "{err}");
    }

    #[test]
    fn wrong_numbers_turn_the_run_to_the_plain_engine() {
        for (routine, precision) in [("cublasSgemm_v2", "f32"), ("cublasDgemm_v2", "f64")] {
            let flags = format!("--width 4 --device cuda --precision {precision}");
            let (_, err) = run(0, &flags, &[("CUDA_DOUBLE_FAULT", routine)]);
            assert!(
                err.contains("self-check") && err.contains("plain engine"),
                "{err}"
            );
        }
    }
}
