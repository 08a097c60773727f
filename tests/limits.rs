//! Each limit of docs/limits.md from both sides. Every command runs under caps on memory and CPU
//! time that a cost of the square of the input would break.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::Write;
use std::process::Command;

use tempfile::TempDir;

const MIB: usize = 1 << 20;
const ROD: &str = "space x in [0, 1]\nfield u\nboundary u = 1\n";
const PLATE: &str = "space x, y in [0, 1]\nfield u\nequation laplacian(u) = 1\nboundary u = 0\n";
const RUN: &str = "run a.pde --steps 1 --optimizer adam --network mlp --width 2 --depth 1 --points 4 --threads 1 --device cpu";

/// Runs `line` among the files, and gives all that it printed.
#[track_caller]
fn ends(status: i32, line: &str, files: &[(&str, &[u8])]) -> String {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in files {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let output = Command::new("sh")
        .args([
            "-c",
            "ulimit -v 2000000 && ulimit -t 60 && exec \"$@\"",
            "sh",
        ])
        .arg(env!("CARGO_BIN_EXE_pdec"))
        .args(line.split_whitespace())
        // Each thread takes address space.
        .env("RAYON_NUM_THREADS", "1")
        .current_dir(folder.path())
        .output()
        .unwrap();
    let text = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{line}\n{text:.2000}");
    text
}

#[track_caller]
fn works(line: &str, spec: &str) -> String {
    ends(0, line, &[("a.pde", spec.as_bytes())])
}

#[track_caller]
fn accepted(spec: &str) {
    works("check a.pde", spec);
}

#[track_caller]
fn passes_every_command(spec: &str) {
    for command in [
        "check",
        "fmt",
        "explain",
        "explain --format latex",
        "explain --format dot",
    ] {
        works(&format!("{command} a.pde"), spec);
    }
    works(RUN, spec);
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in\n{text:.2000}");
    }
}

/// The error has a place, and names the value and the limit.
#[track_caller]
fn refused(spec: &str, value: &str, limit: &str) {
    let text = ends(1, "check a.pde", &[("a.pde", spec.as_bytes())]);
    assert_holds(&text, &["error[limit]", "[a.pde:", value, limit]);
}

fn joined(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    joined(count, "\n", line) + "\n"
}

fn rod(source: &str) -> String {
    format!("{ROD}equation u_xx = {source}\n")
}

fn cube(dimension: usize, lhs: &str) -> String {
    format!("space x[{dimension}] in [0, 1]\nfield u\nboundary u = 1\nequation {lhs} = 1\n")
}

/// `a1` is `u`, and `next` makes each further `let` from the one before.
fn chain(count: usize, next: &str) -> String {
    let link = |i| {
        format!(
            "let a{} = {}",
            i + 2,
            next.replace('@', &format!("a{}", i + 1))
        )
    };
    rod(&format!("a{count}")) + "let a1 = u\n" + &lines(count - 1, link)
}

#[test]
fn size_of_a_file() {
    let padded = |text: &str, size: usize| format!("{text}#{}", " ".repeat(size - text.len() - 1));
    accepted(&padded(&rod("1"), 16 * MIB));
    let (spec, long) = (rod("1"), padded("", 16 * MIB + 1));
    let files = [("a.pde", spec.as_bytes()), ("long", long.as_bytes())];
    for line in ["check long", "fmt long", "run a.pde --config long"] {
        let text = ends(1, line, &files);
        assert_holds(&text, &["`long`", "16777217 bytes", "16 MiB"]);
    }
}

#[test]
fn yaml_aliases_and_nesting() {
    let level = |i| format!("a{}: &a{} [{}]", i + 1, i + 1, format!("*a{i}, ").repeat(9));
    let bomb = format!("a0: &a0 {}\n{}", "x".repeat(4096), lines(30, level));
    let deep = format!("width: {}", "[".repeat(MIB));
    let spec = rod("1");
    let hidden = format!("seed: {}", "[\"]\\\"]\", ']', # ]\n".repeat(50_000));
    let long = format!("seed: [{}]", "1,".repeat(4_000_000));
    for (yaml, limit) in [
        (bomb, "16 MiB"),
        (deep, "20000"),
        (hidden, "20000"),
        (format!("width: {}", "[".repeat(200)), "128"),
        (long, "16 MiB"),
    ] {
        let files = [("a.pde", spec.as_bytes()), ("a.yaml", yaml.as_bytes())];
        let text = ends(1, "run a.pde --config a.yaml", &files);
        assert_holds(&text, &["[a.yaml:", limit]);
    }
}

#[test]
fn nesting() {
    for (open, close) in [("(", ")"), ("sin(", ")"), ("-", ""), ("x^", "")] {
        let nested = |depth| rod(&format!("{}x{}", open.repeat(depth), close.repeat(depth)));
        passes_every_command(&nested(256));
        refused(&nested(257), "257", "256");
        refused(&nested(20_000), "257", "256");
    }
}

#[test]
fn a_flat_sum_is_no_nesting() {
    passes_every_command(&rod(&joined(10_000, " + ", |_| "x".into())));
}

#[test]
fn chain_of_lets() {
    accepted(&chain(4096, "sin(@)"));
    refused(&chain(4097, "sin(@)"), "4097", "4096");
    let functions = |count: usize, body: &str| {
        let link = |i| {
            format!(
                "let f{}(s) = {}",
                i + 2,
                body.replace('@', &format!("f{}", i + 1))
            )
        };
        rod(&format!("f{count}(u)")) + "let f1(s) = sin(s)\n" + &lines(count - 1, link)
    };
    accepted(&functions(4096, "@(s)"));
    refused(&functions(4097, "@(s)"), "4097", "4096");
    accepted(&functions(60, "@(s)*@(s)/2"));
    refused(&functions(60, "@(@(s))"), "1000000", "50000");
    passes_every_command(&chain(60, "sin(@)*cos(@)"));
}

#[test]
fn arguments_of_a_function() {
    let taking =
        |count| rod("1") + &format!("let f({}) = 1", joined(count, ", ", |i| format!("a{i}")));
    accepted(&taking(1024));
    refused(&taking(1025), "1025", "1024");
}

#[test]
fn derivative_order_by_any_route() {
    let nested = |open: &str, close: &str, depth| open.repeat(depth) + "u" + &close.repeat(depth);
    let routes = |order: usize| {
        [
            rod(&format!("u_{}", "x".repeat(order))),
            rod(&format!("diff(u, x, {order})")),
            rod(&nested("diff(", ", x)", order)),
            rod(&format!(
                "diff({}, x, {})",
                nested("laplacian(", ")", 4),
                order - 8
            )),
            rod(&format!(
                "diff(integral(u(x = x*s), s in [0, 1]), x, {order})"
            )),
            rod(&nested("d(", ")", order)) + "let d(s) = diff(s, x)",
            chain(order + 1, "diff(@, x)"),
        ]
    };
    routes(8).iter().for_each(|spec| accepted(spec));
    (routes(9).iter()).for_each(|spec| refused(spec, "order 9", "is 8"));
    refused(
        &rod(&format!("u_{}", "x".repeat(100_000))),
        "order 100000",
        "is 8",
    );
}

#[test]
fn terms_of_sums() {
    refused(&rod("sum(i in 0..1000000, x)"), "1000001", "1 million");
    let cubed = "sum(i in 1..1000, sum(j in 1..1000, sum(k in 1..1000, sin(i*x + j)*k)))";
    refused(&rod(cubed), "1000000000", "1 million");
    let open = joined(40, "", |i| format!("sum(i{i} in 1..2, "));
    refused(
        &rod(&format!("{open}x{}", ")".repeat(40))),
        "1099511627776",
        "1 million",
    );
    // These ranges have 4,000 terms at first, and few in all.
    accepted(&rod(
        "sum(i in 1..4000, sum(j in 1..4000 - 1000*(i - 1), x))",
    ));
}

#[test]
fn operations() {
    for spec in [
        rod("sum(i in 1..1000000, sin(i*x)*cos(i*x)/(i + x))"),
        cube(4096, "laplacian(laplacian(u))"),
        cube(4096, "norm(grad(grad(u)))"),
        cube(2048, "div(norm(grad(u))*grad(u))"),
        cube(1000, "trace(identity*identity)*u"),
    ] {
        refused(&spec, "operations or more", "5 million");
    }
}

#[test]
fn dimensions_and_channels() {
    accepted(&cube(4096, "laplacian(u)"));
    refused(&cube(4097, "laplacian(u)"), "4097", "4096");
    // The Hessian takes (d + 1)(d + 2)/2 channels.
    accepted(&cube(179, "norm(grad(grad(u)))"));
    refused(&cube(180, "norm(grad(grad(u)))"), "16385", "16384");
}

#[test]
fn components_of_fields() {
    let system = |size: &str| format!("time t in [0, 1]\nfield u{size}\nequation u_t = -u\n");
    accepted(&system("[128][128]"));
    refused(&system("[16385]"), "16385", "16384");
    refused(&system("[100000][100000]"), "10000000000", "16384");
    let wide = system("[2048]");
    works("explain --format dot a.pde", &wide);
    let text = ends(1, "explain a.pde", &[("a.pde", wide.as_bytes())]);
    assert_holds(&text, &["[a.pde:3:", "25165824 bytes", "16 MiB"]);
}

#[test]
fn many_statements() {
    let field = |i| format!("field u{i}\nequation u{i}_x = {i}\nboundary u{i} = 0 on x = 0");
    works(
        "explain a.pde",
        &format!("space x in [0, 1]\n{}", lines(1000, field)),
    );
    accepted(&(rod("1") + &lines(5000, |i| format!("equation u_xx = {i}*x"))));
}

#[test]
fn shapes() {
    let doubled = |count: usize| {
        let link = |i| format!("shape s{} = s{i} + s{i}", i + 1);
        format!("{PLATE}shape s0 = disk(0, 1)\n{}", lines(count, link))
    };
    accepted(&doubled(12));
    refused(&doubled(13), "8192", "4096");
    let hole = |i| format!("disk([{}, {}]/40, 0.01)", i % 20 * 2 + 1, i / 20 * 2 + 1);
    accepted(&format!("{PLATE}domain box - {}", joined(400, " - ", hole)));
}

#[test]
fn nested_integrals() {
    let nested = |depth| rod(&("integral(x*".repeat(depth) + "u" + &")".repeat(depth)));
    accepted(&nested(3));
    refused(&nested(4), "4 nested", "is 3");
}

/// A NumPy header with no values after it.
fn npy(count: usize) -> Vec<u8> {
    let header = format!("{{'descr': '<f8', 'fortran_order': False, 'shape': ({count},), }}\n");
    let length = (header.len() as u16).to_le_bytes();
    [b"\x93NUMPY\x01\0", &length[..], header.as_bytes()].concat()
}

fn npz(count: usize) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for name in ["x.npy", "u.npy"] {
        let options = zip::write::SimpleFileOptions::default();
        archive.start_file(name, options).unwrap();
        archive.write_all(&npy(count)).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// A MATLAB file of compressed variables that state a size, and hold no values.
fn mat(count: usize) -> Vec<u8> {
    let mut file = [&[b' '; 124][..], b"\0\x01IM"].concat();
    for name in [b'x', b'u'] {
        let words = [
            14,
            48,
            6,
            8,
            6,
            0,
            5,
            8,
            count as u32,
            1,
            0x10001,
            name.into(),
            9,
            0,
        ];
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), Default::default());
        encoder
            .write_all(&words.map(u32::to_le_bytes).concat())
            .unwrap();
        let stream = encoder.finish().unwrap();
        file.extend([15, stream.len() as u32].map(u32::to_le_bytes).concat());
        file.extend(stream);
    }
    file
}

#[test]
fn data_values() {
    let spec = rod("1") + "reference from \"data\"";
    for format in [npy, npz, mat] {
        let complaint = |count| {
            let files = [("a.pde", spec.as_bytes()), ("data", &format(count))];
            ends(1, "check a.pde", &files)
        };
        assert_holds(
            &complaint(1_000_000_001),
            &["data`", "1000000001", "1 billion"],
        );
        // Inside the limit, no memory is taken on a header's word.
        assert_holds(&complaint(400_000_000), &["data`", "damaged"]);
    }
}

#[test]
fn runs_of_a_sweep() {
    let list = |count| joined(count, ", ", |i| (i + 1).to_string());
    let yaml = format!(
        "spec: wave\ngrid:\n  seed: [{}]\n  width: [{}]\n",
        list(9091),
        list(11)
    );
    let text = ends(1, "sweep a.yaml", &[("a.yaml", yaml.as_bytes())]);
    assert_holds(&text, &["[a.yaml:", "100001", "100000"]);
}

#[test]
fn diagnostics_shown() {
    for (count, rest) in [(100, None), (101, Some("1")), (10_100, Some("10000"))] {
        let spec = rod("1") + &lines(count, |i| format!("let a{i} = b{i}"));
        let text = ends(1, "check a.pde", &[("a.pde", spec.as_bytes())]);
        assert_eq!(text.matches("error[unknown-name]").count(), 100);
        let last = text.lines().last().unwrap().strip_prefix("... and ");
        assert_eq!(last.and_then(|last| last.strip_suffix(" more")), rest);
    }
}
