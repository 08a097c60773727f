//! `pdec reference`, and the spec that reads the cylinder's data.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Both outputs of a command that ends with `status`. The folder is its cache home too.
fn pdec(folder: &TempDir, line: &str, status: i32) -> (String, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_pdec"))
        .current_dir(folder)
        .env("XDG_CACHE_HOME", folder.path())
        .args(line.split_whitespace())
        .output()
        .unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
    assert_eq!(output.status.code(), Some(status), "{line}\n{out}{err}");
    (out, err)
}

fn json(folder: &TempDir, line: &str) -> Value {
    serde_json::from_str(&pdec(folder, &format!("{line} --json"), 0).0).unwrap()
}

fn write(folder: &TempDir, name: &str, text: &str) {
    fs::write(folder.path().join(name), text).unwrap();
}

fn read(name: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(name)).unwrap()
}

#[test]
fn a_spectral_solution_reads_back_as_the_same_truth() {
    let folder = TempDir::new().unwrap();
    let spec = "time t in [0, 1]\nspace x in [0, 2*pi] periodic\nfield w[2]\nfield h { complex }\n\
        equation w_t = w_xx\nequation im*h_t + h_xx = w[1]*h\n\
        initial w = [sin(x), 1]/2\ninitial h = exp(im*x)\n";
    let statement = "reference spectral { modes = 8, points = 8, times = 3 }";
    write(&folder, "plain.pde", spec);
    write(&folder, "solved.pde", &format!("{spec}{statement}"));
    pdec(&folder, "check solved.pde kolmogorov", 0);
    assert!(!folder.path().join("pdec/references").exists());

    let run = |name| format!("run {name} --optimizer adam --steps 1 --width 4 --points 8 --json");
    let errors = |out: &str| serde_json::from_str::<Value>(out).unwrap()["errors"].clone();
    let (out, err) = pdec(&folder, &run("solved.pde"), 0);
    assert!(err.contains("not resolved"), "{err}");
    assert!(errors(&out)["w"]["rel_l2"].is_f64() && errors(&out)["h"]["rel_l2"].is_f64());
    for file in ["a.csv", "a.npz"] {
        let line = format!("reference plain.pde --modes 8 --points 8 --times 3 --output {file}");
        let report = json(&folder, &line);
        assert!(report["cached"] == true && report["resolved"] == false && report["points"] == 24);
        write(
            &folder,
            "read.pde",
            &format!("{spec}reference w, h from \"{file}\""),
        );
        pdec(&folder, "check read.pde", 0);
    }
    assert_eq!(errors(&pdec(&folder, &run("read.pde"), 0).0), errors(&out));

    assert_eq!(
        json(&folder, "reference solved.pde --modes 32")["resolved"],
        true
    );
    let (_, err) = pdec(&folder, "reference plain.pde --modes 2", 2);
    assert!(err.contains("from 8"), "{err}");
    let (_, err) = pdec(&folder, "reference burgers", 1);
    assert!(err.contains("not periodic"), "{err}");
}

/// The data are those of the potential flow around the cylinder, on scattered points.
#[test]
fn the_cylinder_reads_data_of_the_published_layout() {
    let folder = TempDir::new().unwrap();
    let row = |x: f64, y: f64| {
        let r4 = (x * x + y * y).powi(2);
        let (u, v) = (1.0 - (x * x - y * y) / r4 / 4.0, -x * y / r4 / 2.0);
        format!("{x},{y},{u},{v},{}\n", -(u * u + v * v) / 2.0)
    };
    let grid = (0..=40).flat_map(|i| (0..=20).map(move |j| [i, j].map(|k| k as f64 / 4.0 - 2.5)));
    let places: Vec<_> = grid.filter(|[x, y]| x.hypot(*y) >= 0.5).collect();
    let rows = |time: &str, least: f64| -> String {
        let kept = places.iter().filter(|[_, y]| y.abs() >= least);
        kept.map(|&[x, y]| format!("{time}{}", row(x, y))).collect()
    };
    let times = |least| format!("t,x,y,u,v,p\n{}{}", rows("0,", least), rows("7,", least));
    write(
        &folder,
        "cylinder_initial.csv",
        &format!("x,y,u,v,p\n{}", rows("", 0.0)),
    );
    write(&folder, "cylinder_sides.csv", &times(2.5));
    write(&folder, "cylinder.csv", &times(0.0));
    let page = read("docs/papers.md");
    let spec = page
        .split("```")
        .find_map(|block| block.strip_prefix("pde\n"));
    write(&folder, "a.pde", spec.unwrap());
    write(
        &folder,
        "a.yaml",
        &read("examples/papers/ntk_cylinder.yaml"),
    );

    let line = "run a.pde --config a.yaml --optimizer adam --depth 1 --steps 1 --width 4 --points 8 --out r";
    let summary = json(&folder, line);
    assert!(summary["losses"]["sides"].is_f64());
    for field in ["u", "v", "p"] {
        assert!(summary["errors"][field]["rel_l2"].is_f64(), "{field}");
    }
    let found = json(&folder, "eval r --fix t=0 --fix x=0 --fix y=1 --expr start");
    assert!((found["columns"]["start[1]"][0].as_f64().unwrap() - 1.25).abs() < 1e-9);
}

#[test]
fn the_papers_files_keep_their_algorithms_under_another_optimizer() {
    let folder = TempDir::new().unwrap();
    write(
        &folder,
        "a.yaml",
        &read("examples/papers/muon_burgers.yaml"),
    );
    json(
        &folder,
        "run burgers --config a.yaml --optimizer muon --steps 1 --width 4 --points 8 --out r",
    );
    let settings = fs::read_to_string(folder.path().join("r/config.yaml")).unwrap();
    for line in [
        "optimizer: muon",
        "newton_schulz: 30",
        "lr: 0.001",
        "momentum: 0.95",
        "published: true",
    ] {
        assert!(settings.contains(line), "{line}: {settings}");
    }
}

/// On points that stay, the loss that `lm` reports cannot rise. A batch of them is another loss at each step.
#[test]
fn published_lm_keeps_its_points() {
    let folder = TempDir::new().unwrap();
    for (options, rises) in [("", false), (", batch = 6", true)] {
        let spec = format!(
            "space x in [0, 1]\nfield u\nequation u_xx = sin(30*x) {{ points = 12, sampler = lhs{options} }}\nboundary u = 0\ntrain lm {{ published = true, geodesic = false }}"
        );
        write(&folder, "a.pde", &spec);
        json(
            &folder,
            "run a.pde --steps 12 --width 6 --depth 1 --out r --force",
        );
        let history = fs::read_to_string(folder.path().join("r/history.csv")).unwrap();
        let losses = Vec::from_iter(
            history
                .lines()
                .skip(1)
                .take(9)
                .map(|row| row.split(',').nth(3).unwrap().parse::<f64>().unwrap()),
        );
        assert_eq!(
            losses.windows(2).any(|pair| pair[1] > pair[0]),
            rises,
            "{losses:?}"
        );
    }
}
