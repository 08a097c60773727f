//! Tables from the spec to the model file, and outputs that must spare them.

use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

const LINE: &str = "space x in [0, 1]\nfield u\n";

/// A folder with the files given.
fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

/// The standard output of a command, or its standard error if it fails.
fn pdec(folder: &TempDir, line: &str) -> Result<String, String> {
    let output = Command::new(env!("CARGO_BIN_EXE_pdec"))
        .current_dir(folder)
        .args(line.split_whitespace())
        .output()
        .unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
    match output.status.code() {
        Some(0) => Ok(out),
        _ => Err(out + &err),
    }
}

#[test]
fn no_output_replaces_what_a_run_rests_on() {
    let spec = "space x in [0, 1]\nfield u\nequation u_x = 1\nobserve u from \"o.csv\"\n";
    let folder = folder(&[]);
    let write = |name, text| fs::write(folder.path().join(name), text).unwrap();
    write("a.pde", spec);
    write("o.csv", "x,u\n0,1\n");
    write("old.csv", "x,u\n0,2\n");
    pdec(&folder, "run a.pde --steps 1 --out r").unwrap();
    for line in [
        "eval r --grid 2 --output o.csv",
        "eval r --grid 2 --output r/history.csv",
        "export r --onnx a.pde",
        "export r --onnx r/report.html",
    ] {
        assert!(
            pdec(&folder, line).unwrap_err().contains("would replace"),
            "{line}"
        );
    }
    pdec(&folder, "eval r --grid 2 --output old.csv").unwrap();
}

#[test]
fn a_model_keeps_its_tables() {
    let spec = "table k(x) from \"k.csv\"\nequation diff(k*u_x, x) = 1\nboundary u = 0\n";
    let cubes = "x;K (W/m)\n0;1\n0,25;\n0,5;1,125\n1;2\n2;9\n";
    let folder = folder(&[("a.pde", &format!("{LINE}{spec}")), ("k.csv", cubes)]);
    pdec(&folder, "run a.pde --steps 2 --width 4 --points 16 --out r").unwrap();
    fs::remove_file(folder.path().join("k.csv")).unwrap();
    pdec(&folder, "resume r --steps 1").unwrap();

    let line = "eval r/model.safetensors --fix x=0.3 --expr k --expr k_xx --expr k_x(x=5*x) --json";
    let printed: Value = serde_json::from_str(&pdec(&folder, line).unwrap()).unwrap();
    for (name, expected) in [("k", 1.027), ("k_xx", 1.8), ("k_x(x=5*x)", 6.75)] {
        let found = printed["columns"][name][0].as_f64().unwrap();
        assert!((found - expected).abs() < 1e-12, "{name} is {found}");
    }
    let error = pdec(&folder, "eval r --fix x=0.3 --expr k(x=9*x)").unwrap_err();
    assert!(error.contains("outside its data"), "{error}");
}

#[test]
fn a_table_is_read_only_where_it_has_data() {
    for (condition, is_inside) in [
        ("equation u = k", false),
        ("equation u = k_x where x > 0.5", false),
        ("boundary u = k", false),
        ("equation u = integral(k(x = 2*x))", false),
        ("equation u = integral(k(x = s), s in [0, 2*x])", false),
        ("equation u = integral(u*k(x = 2*x))", false),
        ("equation u = 1\noutput m = k(x = 1)", false),
        ("equation u = integral(k(x = x/2))", true),
        ("equation u = k where x < 0.5", true),
        ("equation u = if(x < 0.5, k, 0)", true),
        ("boundary u = k on x = 0", true),
    ] {
        let spec = format!("{LINE}table k from \"k.csv\"\n{condition}");
        let folder = folder(&[("a.pde", &spec), ("k.csv", "x,k\n0,1\n0.99999,2\n")]);
        match pdec(&folder, "check a.pde --json") {
            Ok(_) => assert!(is_inside, "{condition}"),
            Err(error) => assert!(!is_inside && error.contains("outside its data"), "{error}"),
        }
    }
}

#[test]
fn faults_of_a_table_say_where_they_are() {
    for (table, data, expected) in [
        ("k(x)", "x,k\n0,1\n1,a\n", "`k.csv`: `a` in row 3"),
        ("k(x)", "x,c\n0,1\n1,2\n", "no column for `k`"),
        ("k(x)", "x,k\n0,1\n1,2\n0,3\n", "row 2 and row 4"),
        ("k(x)", "x,k\n0,\n1,\n", "every value of `k` is empty"),
        ("k(q)", "q,k\n0,1\n", "`q`"),
        ("k(u)", "u,k\n0,1\n", "2 to 512 rows"),
        ("k(x, x)", "x,k\n0,1\n", "named twice"),
        ("k[2](x)", "x,k[1]\n0,1\n", "no column for `k[2]`"),
    ] {
        let spec = format!("{LINE}table {table} from \"k.csv\"\nequation u = k");
        let folder = folder(&[("a.pde", &spec), ("k.csv", data)]);
        let error = pdec(&folder, "check a.pde --json").unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_list_maps_the_columns_of_a_vector() {
    let spec = |columns| {
        let table = format!("table w[2] from \"w.csv\" {{ columns = {{ w = {columns} }} }}");
        format!("{LINE}{table}\nequation u = dot(w, w_x)")
    };
    let (two, one) = (spec("[\"a\", 3]"), spec("2"));
    let data = ("w.csv", "x,a,b\n0,1,2\n1,2,3\n");
    let folder = folder(&[("two.pde", &two), ("one.pde", &one), data]);
    pdec(&folder, "check two.pde").unwrap();
    let error = pdec(&folder, "check one.pde --json").unwrap_err();
    assert!(error.contains("for each of `w[1]`, `w[2]`"), "{error}");
}

#[test]
fn a_first_row_without_a_value_still_starts_the_clock() {
    let spec = "time t in [0, 2]\nunknown k = 1\nfield y\nequation y_t = k\ninitial y = 0\nobserve y from \"y.csv\" { clock = { unit = hour } }";
    for first in ["", "NaN", "about 0"] {
        let rows = format!(
            "t,y\n2024-03-01 12:00,{first}\n2024-03-01 13:00,3\n2024-03-01 13:30,\n2024-03-01 14:00,6\n"
        );
        match pdec(
            &folder(&[("a.pde", spec), ("y.csv", &rows)]),
            "run a.pde --json",
        ) {
            Ok(out) => {
                let k = serde_json::from_str::<Value>(&out).unwrap()["unknowns"]["k"]
                    .as_f64()
                    .unwrap();
                assert!((k - 3.0).abs() < 1e-9 && first != "about 0", "{first}: {k}");
            }
            Err(error) => assert!(error.contains("`about 0` in row 2"), "{error}"),
        }
    }
}
