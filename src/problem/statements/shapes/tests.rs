//! Regions from a few lines of a spec, against measures known in closed form.

use std::f64::consts::{PI, SQRT_2, TAU};
use std::fmt::Write;

use crate::diagnostic::{Diagnostic, Source};
use crate::geometry::{Points, Region};
use crate::problem::{LoadOptions, Problem, load};
use crate::random::Random;
use crate::settings::Sampler;

const LINE: &str = "space x in [0, 1]\n";
const PLANE: &str = "space x, y in [-1, 1]\n";
const SPACE: &str = "space x, y, z in [-1, 1]\n";

/// The spec may read `mesh` as `part.stl`.
fn try_load(text: &str, mesh: &[u8]) -> Result<Problem, Vec<Diagnostic>> {
    let options = LoadOptions {
        inputs: [("part.stl".to_owned(), mesh.into())].into(),
        ..LoadOptions::default()
    };
    load(&Source::new("test.pde", text), &options)
}

fn regions(text: &str, mesh: &[u8]) -> Vec<Region> {
    let problem = try_load(text, mesh).unwrap_or_else(|errors| panic!("{text}\n{errors:?}"));
    problem.terms.into_iter().map(|term| term.region).collect()
}

fn integral((points, weights): &(Points, Vec<f64>), f: impl Fn(&Points, usize) -> f64) -> f64 {
    (0..points.count)
        .map(|row| weights[row] * f(points, row))
        .sum()
}

fn assert_near(found: f64, expected: f64, tolerance: f64, what: &str) {
    assert!(
        (found - expected).abs() <= tolerance * expected.abs(),
        "{what}: {found}, not {expected}"
    );
}

/// The measure is right, and points are spread as the quadrature's weights are.
fn check_measure(region: &Region, measure: f64, tolerance: f64, what: &str) {
    let rule = region.quadrature(16).unwrap();
    let total = integral(&rule, |_, _| 1.0);
    assert_near(total, measure, tolerance, what);
    let f = |points: &Points, row: usize| {
        let columns = points.coordinates.iter().chain(&points.normals).enumerate();
        columns
            .map(|(k, column)| (1.0 + 2.0 * column[row] + k as f64).cos())
            .sum::<f64>()
    };
    for sampler in [
        Sampler::Uniform,
        Sampler::Lhs,
        Sampler::Sobol,
        Sampler::Grid,
    ] {
        let points = region.sample(3000, sampler, &mut Random::new(1)).unwrap();
        assert_eq!(points.count, 3000);
        assert!(!region.contains(&points).contains(&false), "{what}");
        let mean = (0..points.count).map(|row| f(&points, row)).sum::<f64>() / 3000.0;
        let miss = (mean - integral(&rule, f) / total).abs();
        assert!(miss < 0.08, "{what}, {sampler:?}: a mean is off by {miss}");
    }
}

/// The domain's volume and surface, and by the divergence theorem its normals.
fn check_domain(
    space: &str,
    shape: &str,
    mesh: &[u8],
    [volume, surface]: [f64; 2],
    tolerance: f64,
) {
    let text = format!("{space}domain {shape}\nfield u\nequation u = 0\nboundary u = 0");
    let both = regions(&text, mesh);
    check_measure(&both[0], volume, tolerance, shape);
    check_measure(&both[1], surface, tolerance, shape);
    let rule = both[1].quadrature(16).unwrap();
    for axis in 0..rule.0.coordinates.len() {
        let flux = integral(&rule, |at, row| {
            at.coordinates[axis][row] * at.normals[axis][row]
        });
        assert_near(flux, volume, tolerance, shape);
    }
    let on_surface = both[1]
        .sample(200, Sampler::Uniform, &mut Random::new(2))
        .unwrap();
    assert!(!both[0].contains(&on_surface).contains(&false), "{shape}");
}

#[test]
fn shapes_of_the_line_and_the_plane_have_their_measures() {
    check_domain(
        LINE,
        "box - interval(0.2, 0.5) - ball([1], 0.1)",
        &[],
        [0.6, 4.0],
        1e-12,
    );
    let lens = 0.25 * (2.0 * PI / 3.0 - 0.75f64.sqrt());
    for (shape, measures) in [
        ("box", [4.0, 8.0]),
        ("disk(0, 1)", [PI, TAU]),
        (
            "box - disk([0.3, 0.1], 0.001)",
            [4.0 - 1e-6 * PI, 8.0 + 1e-3 * TAU],
        ),
        ("disk([1, 1], 1)", [PI / 4.0, 2.0 + PI / 2.0]),
        ("disk(0, 0.9) - disk(0, 0.89)", [PI * 0.0179, TAU * 1.79]),
        ("disk(0, 0.5) & disk([0.5, 0], 0.5)", [lens, TAU / 3.0]),
        (
            "disk(0, 0.5) + disk([0.5, 0], 0.5)",
            [PI / 2.0 - lens, TAU * 2.0 / 3.0],
        ),
        ("ellipse(0, [1, 0.5])", [PI / 2.0, 4.844_224_110_273_838]),
        ("box - rectangle([0, 0], [1, 0.1 + 0.2 + 0.7])", [3.0, 8.0]),
        (
            "rectangle([-1, 0], [0.3, 1]) + rectangle([0.1 + 0.2, 0], [1, 1])",
            [2.0, 6.0],
        ),
        (
            "polygon([[-1, -1], [-1, 1], [1, -1]])",
            [2.0, 4.0 + 2.0 * SQRT_2],
        ),
        (
            "box - polygon([[0, 0], [1, 1], [1, -1], [0, 0]])",
            [3.0, 6.0 + 2.0 * SQRT_2],
        ),
    ] {
        check_domain(PLANE, shape, &[], measures, 1e-5);
    }
}

#[test]
fn shapes_of_space_have_their_measures() {
    let tilted = 0.75f64.sqrt();
    for (shape, measures) in [
        ("box - cuboid(0, [1, 1, 1])", [7.0, 24.0]),
        ("ball([0, 0, 1], 0.5)", [PI / 12.0, 0.75 * PI]),
        ("ball([0.1, 0, 0], 0.5)", [PI / 6.0, PI]),
        (
            "box - cylinder([0, 0, -2], [0, 0, 2], 0.5)",
            [8.0 - PI / 2.0, 24.0 + 1.5 * PI],
        ),
        (
            "cylinder(0, [0.5, 0.5, 0.5], 0.2)",
            [0.04 * PI * tilted, 0.08 * PI + 0.4 * PI * tilted],
        ),
        (
            "ellipse(0, [0.5, 0.5, 1])",
            [PI / 3.0, PI / 2.0 + PI * PI / 3.0 / tilted],
        ),
    ] {
        check_domain(SPACE, shape, &[], measures, 1e-4);
    }
}

#[test]
fn a_ball_is_filled_in_many_dimensions() {
    let text = "space x[20] in [-1, 1]\ndomain ball(0, 1)\nfield u\nequation u = 0\nboundary u = 0";
    let volume = PI.powi(10) / 3_628_800.0;
    for (region, (measure, square)) in regions(text, &[])
        .iter()
        .zip([(volume, 20.0 / 22.0), (20.0 * volume, 1.0)])
    {
        let rule = region.quadrature(8).unwrap();
        let found = integral(&rule, |at, row| {
            at.coordinates.iter().map(|x| x[row] * x[row]).sum()
        });
        assert_near(found, measure * square, 1e-3, "the second moment");
    }
}

/// The octahedron |x| + |y| + |z| = 1, with each face cut into `cuts²` triangles.
fn octahedron(cuts: usize, consistent: bool) -> Vec<[[f64; 3]; 3]> {
    let mut triangles = Vec::new();
    for signs in 0..8u32 {
        let vertex = |(i, j): (usize, usize)| {
            let sign = |axis: usize| if signs >> axis & 1 == 1 { -1.0 } else { 1.0 };
            std::array::from_fn(|axis| sign(axis) * [i, j, cuts - i - j][axis] as f64 / cuts as f64)
        };
        for (i, j) in (0..cuts).flat_map(|i| (0..cuts - i).map(move |j| (i, j))) {
            let pair = [
                [(i, j), (i + 1, j), (i, j + 1)],
                [(i + 1, j), (i + 1, j + 1), (i, j + 1)],
            ];
            for corners in &pair[..if i + j + 1 < cuts { 2 } else { 1 }] {
                let [a, b, c] = corners.map(vertex);
                triangles.push(if consistent && signs.count_ones() % 2 == 0 {
                    [a, c, b]
                } else {
                    [a, b, c]
                });
            }
        }
    }
    triangles
}

fn as_text(triangles: &[[[f64; 3]; 3]]) -> Vec<u8> {
    let mut text = "solid part\n".to_owned();
    for triangle in triangles {
        text += "facet normal 0 0 0\nouter loop\n";
        for [x, y, z] in triangle {
            writeln!(text, "vertex {x:e} {y:e} {z:e}").unwrap();
        }
        text += "endloop\nendfacet\n";
    }
    (text + "endsolid part\n").into_bytes()
}

fn as_binary(triangles: &[[[f64; 3]; 3]]) -> Vec<u8> {
    let mut bytes = format!("{:80}", "solid part").into_bytes();
    bytes.extend((triangles.len() as u32).to_le_bytes());
    for triangle in triangles {
        bytes.extend([0; 12]);
        bytes.extend(
            triangle
                .iter()
                .flatten()
                .flat_map(|&x| (x as f32).to_le_bytes()),
        );
        bytes.extend([0; 2]);
    }
    bytes
}

#[test]
fn meshes_have_their_measures_whichever_way_their_triangles_face() {
    let (part, area) = ("stl(\"part.stl\")", 4.0 * 3f64.sqrt());
    check_domain(
        SPACE,
        part,
        &as_text(&octahedron(1, false)),
        [4.0 / 3.0, area],
        1e-6,
    );
    // Quadrature does not follow the creases of so many triangles.
    check_domain(
        SPACE,
        part,
        &as_binary(&octahedron(4, true)),
        [4.0 / 3.0, area],
        1e-2,
    );
    let half = format!("{part} & cuboid([-1, -1, 0.5], [1, 1, 1])");
    check_domain(
        SPACE,
        &half,
        &as_text(&octahedron(1, true)),
        [1.0 / 12.0, area / 8.0 + 0.5],
        1e-4,
    );

    let text = format!("{SPACE}domain {part}\nfield u\nequation u = 0");
    let whole = as_binary(&octahedron(1, true));
    for (mesh, fault) in [
        (as_text(&octahedron(1, true)[1..]), "not closed"),
        (whole[..200].to_vec(), "no triangles"),
        (b"solid\nvertex 1 2".to_vec(), "row 2"),
    ] {
        let errors = try_load(&text, &mesh).err().unwrap();
        assert!(
            errors.len() == 1 && errors[0].message.contains(fault),
            "{errors:?}"
        );
    }
}

#[test]
fn a_polygon_may_have_thousands_of_vertices() {
    let (count, mut vertices) = (2000.0, Vec::new());
    for k in 0..count as usize {
        let (sin, cos) = (TAU * k as f64 / count).sin_cos();
        vertices.push(format!("[{cos}, {sin}]"));
    }
    let measures = [
        count / 2.0 * (TAU / count).sin(),
        2.0 * count * (PI / count).sin(),
    ];
    let space = format!("{PLANE}shape round = polygon([{}])\n", vertices.join(", "));
    check_domain(&space, "round", &[], measures, 1e-6);
}

#[test]
fn on_rest_in_and_between_pick_their_parts() {
    let text = format!(
        "{PLANE}domain section - hole
        shape section = polygon([[-1, -1], [0, -1], [1, -1], [1, 0], [0, 0], [0, 1], [-1, 1]])
        shape hole = disk([-0.5, -0.5], 0.25)
        shape left = rectangle([-1, -1], [-0.5, 1])
        field u, v
        field T in left
        boundary u = 0 on hole
        boundary u = 0 on section[2]
        boundary u = 0 on x = 0, y = 0
        boundary u = 0 on rest
        boundary v = 0 on section
        boundary T = 0
        equation T = u
        equation u = 0 in box - left
        interface dn(T) = dn(u) between left, box - left"
    );
    let found = regions(&text, &[]);
    let measures = [
        PI / 2.0,
        1.0,
        2.0,
        5.0,
        8.0,
        3.0 + PI / 4.0,
        1.0 - PI / 32.0,
        2.0 - PI / 32.0,
        1.5,
    ];
    for (index, (region, measure)) in found.iter().zip(measures).enumerate() {
        check_measure(region, measure, 1e-5, &format!("term {}", index + 1));
    }
    let interface = found[8]
        .sample(9, Sampler::Lhs, &mut Random::new(0))
        .unwrap();
    assert_eq!(interface.normals, [[1.0; 9], [0.0; 9]]);
}

#[test]
fn where_time_and_parameters_combine_with_shapes() {
    let text = format!(
        "time t in [2, 3]\n{PLANE}parameter k in [1, 100] {{ log }}\ndomain disk(0, 1)\nfield u
        initial u = 0 where x > 0.999
        boundary u = 0 where n[2] > 0
        boundary u = 1 on rest"
    );
    let draw = |region: &Region| {
        region
            .sample(400, Sampler::Lhs, &mut Random::new(0))
            .unwrap()
    };
    let found: Vec<Points> = regions(&text, &[]).iter().map(draw).collect();
    for row in 0..400 {
        let [start, upper, lower] =
            [0, 1, 2].map(|term| [0, 1, 2].map(|axis| found[term].coordinates[axis][row]));
        assert!(start[0] == 2.0 && start[1] > 0.999 && start[1].hypot(start[2]) <= 1.0);
        assert!(upper[2] > 0.0 && lower[2] < 0.0 && (2.0..3.0).contains(&lower[0]));
        assert_near(found[2].normals[1][row], lower[1], 1e-12, "the normal");
    }
    let small = found[2].coordinates[3]
        .iter()
        .filter(|&&k| (1.0..10.0).contains(&k));
    assert!((160..240).contains(&small.count()));
}

#[test]
fn a_rounded_point_is_inside_but_one_on_a_removed_side_is_not() {
    let text = format!(
        "{PLANE}domain box - polygon([[0, 0], [1, 0], [1, 1], [0, 1]])\nfield u\nequation u = 0"
    );
    let points = Points::new(vec![
        vec![1e-6, 1e-4, 0.5, 1.0, 0.0, -1.1],
        vec![0.5, 0.5, 1.0, 0.5, 1.0, 0.0],
    ]);
    assert_eq!(
        regions(&text, &[])[0].contains(&points),
        [true, false, false, false, true, false]
    );
}

#[test]
fn a_wrong_shape_is_one_error_at_its_place() {
    for (lines, code, place) in [
        ("shape a = disk([0, 0], -1)", "shape", "disk([0, 0], -1)"),
        ("shape a = disk([0, x], 1)", "not-constant", "[0, x]"),
        ("shape a = disk([0, 0, 0], 1)", "rank", "[0, 0, 0]"),
        ("shape a = disk(1)", "arguments", "disk(1)"),
        ("shape a = disc(0, 1)", "shape", "disc"),
        ("shape a = interval(0, 1)", "shape", "interval"),
        (
            "shape a = polygon([[0, 0], [1, 1], [1, 0], [0, 1]])",
            "shape",
            "polygon([[0, 0], [1, 1], [1, 0], [0, 1]])",
        ),
        ("shape a = b\nshape b = box - a\ndomain b", "cycle", "a"),
        ("shape a = box\nequation u = a", "type", "a"),
        ("domain disk([5, 5], 1)", "empty-region", "disk([5, 5], 1)"),
        ("domain box\ndomain box", "duplicate", "domain"),
        ("domain box - hole", "unknown-name", "hole"),
        (
            "domain disk(0, 1)\nboundary u = 0 on x = 1",
            "empty-region",
            "x = 1",
        ),
        (
            "shape a = disk([5, 5], 1)\ndomain box - a\nboundary u = 0 on x = 1, a",
            "empty-region",
            "a",
        ),
        (
            "domain disk(0, 1)\nboundary u = 0 on disk(0, 1)\nboundary u = 1 on rest",
            "empty-region",
            "rest",
        ),
        (
            "shape a = polygon([[0, 0], [1, 0], [0, 1]])\nboundary u = 0 on a[4]",
            "index",
            "4",
        ),
        (
            "shape a = disk(0, 0.5)\ninterface u = 0 between a, box",
            "empty-region",
            "between a, box",
        ),
        ("interface u = 0", "region", "interface"),
        (
            "shape a = disk(0, 0.5)\nfield T in a\nequation T = 0 in box - a",
            "empty-region",
            "in box - a",
        ),
    ] {
        let text = format!("{PLANE}field u\nequation u = 0\n{lines}");
        let errors = match try_load(&text, &[]) {
            Ok(problem) => problem.omitted.into_iter().map(|it| it.finding).collect(),
            Err(errors) => errors,
        };
        let found = errors.iter().map(|error| {
            (
                error.code,
                error.span.map(|span| &text[span.start..span.end]),
                error.help.is_some(),
            )
        });
        assert_eq!(
            found.collect::<Vec<_>>(),
            [(code, Some(place), true)],
            "{lines}"
        );
    }
}

#[test]
fn shapes_of_many_solids_have_their_measures() {
    // The outer holes are cut by the box: 16 whole ones are left in all.
    let hole = |i: i32| format!(" - disk([{}, {}]/2, 0.1)", i % 5 - 2, i / 5 - 2);
    let perforated = format!("box{}", String::from_iter((0..25).map(hole)));
    let measures = [4.0 - 0.16 * PI, 8.0 - 3.2 + 1.6 * TAU];
    check_domain(PLANE, &perforated, &[], measures, 1e-6);

    let tread = |i: i32| format!("rectangle([{i}, 0]/25, [{}, {}]/25)", i + 2, 20 - i);
    let stairs = Vec::from_iter((0..20).map(tread)).join(" + ");
    check_domain(PLANE, &stairs, &[], [230.0 / 625.0, 82.0 / 25.0], 1e-6);
}
