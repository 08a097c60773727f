//! Vectors, complex numbers, special functions, curvilinear coordinates and parameters.

use std::f64::consts::PI;

use faer::c64;

use super::*;
use crate::geometry::Points;
use crate::reference::Reference;
use crate::symbolic::Evaluator;

fn problem(text: &str) -> Problem {
    try_load(text).unwrap_or_else(|errors| panic!("{text}\n{errors:?}"))
}

/// The parts of a known expression at one point.
fn at(problem: &mut Problem, expression: &str, point: &[f64]) -> Vec<f64> {
    let parts = problem.expression(expression).unwrap();
    let parts: Vec<Expr> = parts.into_iter().map(|part| part.1).collect();
    let points = Points::new(point.iter().map(|&x| vec![x]).collect());
    points
        .evaluate(&Evaluator::new(&problem.graph, &parts))
        .concat()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], what: &str) {
    let size = expected.iter().fold(0.0, |most: f64, x| most.max(x.abs()));
    let mut pairs = found.iter().zip(expected);
    assert!(
        found.len() == expected.len() && pairs.all(|(a, b)| (a - b).abs() <= 1e-11 * size),
        "{what}: {found:?}, not {expected:?}"
    );
}

fn sample(term: &Term) -> Points {
    let points = term.region.sample(64, Sampler::Lhs, &mut Random::new(1));
    points.unwrap()
}

#[test]
fn exact_solutions_of_the_examples_meet_their_conditions() {
    let kinds = [
        "basic",
        "complex",
        "coordinates",
        "vector",
        "order",
        "flux",
        "units",
        "shape",
        "interface",
    ];
    let names = kinds
        .iter()
        .flat_map(|kind| [kind.to_string(), format!("{kind}_2")]);
    for name in names.chain(["parameter_2", "random_start"].map(String::from)) {
        let path = format!("{}/examples/{name}.pde", env!("CARGO_MANIFEST_DIR"));
        let problem = problem(&std::fs::read_to_string(path).unwrap());
        let scales = crate::analysis::Scaling::choose(&problem).unwrap().terms;
        let mut graph = problem.graph.clone();
        for (term, scale) in problem.terms.iter().zip(scales) {
            let residuals = graph.substitute(&term.residuals, |graph, e| {
                let Node::Field(field, by) = graph.node(e).clone() else {
                    return None;
                };
                let Truth::Exact(exact) = &problem.truths[field] else {
                    return None;
                };
                Some(
                    by.axes()
                        .iter()
                        .fold(exact.value, |e, &axis| graph.diff(e, axis)),
                )
            });
            let misses = sample(term)
                .evaluate(&Evaluator::new(&graph, &residuals))
                .concat();
            let holds = misses.iter().all(|miss| miss.abs() < 1e-9 * scale);
            assert!(holds, "{name}, {}: {misses:?}", term.label);
        }
    }
}

#[test]
fn cartesian_operators_match_hand_derivatives() {
    let mut plate = problem(&format!("{PLATE}let w = [x^2*y, x + y^3]\nequation u = 0"));
    for (expression, expected) in [
        ("grad(w)", &[12.0, 4.0, 1.0, 27.0][..]),
        ("grad(w)*w", &[260.0, 795.0]),
        ("div(grad(w)) - 2*laplacian(w)", &[-6.0, -18.0]),
        (
            "[div(w), curl(w), cross(w, [1, 2]), trace(identity)]",
            &[39.0, -3.0, -5.0, 2.0],
        ),
        ("curl(x*y^2)", &[12.0, -9.0]),
        (
            "transpose([[1, 2, 3], [4, 5, 6]])",
            &[1.0, 4.0, 2.0, 5.0, 3.0, 6.0],
        ),
        ("cross([1, 2, 3], [4, 5, 7])", &[-1.0, 5.0, -3.0]),
        (
            "[norm([x + 1, 4*im]), dot([im, 1], [im, x])]",
            &[5.0, 0.0, 1.0, 0.0],
        ),
        ("grad(norm([x - 2, y - 3]))", &[0.0, 0.0]),
        (
            "laplacian(abs(x - 2 + im*(y - 3))^2) + diff(abs(x - 2)^2, x, 2)",
            &[6.0],
        ),
        ("if(1 - x - y + x <= 0, 0, sqrt(1 - x - y + x))^2", &[0.0]),
    ] {
        assert_close(
            &at(&mut plate, expression, &[2.0, 3.0]),
            expected,
            expression,
        );
    }
}

#[test]
fn curvilinear_operators_give_the_invariants_of_cartesian_ones() {
    const GENERAL: &str = "let f = X^2*Y + sin(Z + X)\nlet g = X*Z + Y^3";
    const AROUND: &str = "let f = (X^2 + Y^2)^2*Z\nlet g = sin(X^2 + Y^2) + Z^3";
    const CENTRAL: &str = "let f = (X^2 + Y^2 + Z^2)^2\nlet g = sin(X^2 + Y^2 + Z^2)";
    const FIELDS: &str = "field u\nequation u = 0\nlet w = g*grad(f) + grad(g)
        let S = g*grad(w)*transpose(grad(w)) + f*grad(w) + g*identity";
    const INVARIANTS: [&str; 6] = [
        "laplacian(f)",
        "div(w)",
        "dot(laplacian(w), grad(g))",
        "dot(div(S), grad(f))",
        "norm(S)",
        "trace(S)",
    ];
    let (ring, ball) = (
        "r*cos(a), r*sin(a), z",
        "r*sin(a)*cos(b), r*sin(a)*sin(b), r*cos(a)",
    );
    let twist = Some("dot(curl(w), grad(X + Y*Z))");
    for (space, system, place, functions, curl) in [
        (
            "r, a",
            "polar(r, a)",
            "r*cos(a), r*sin(a), 1",
            GENERAL,
            Some("curl(w) + curl(curl(f))*g + dot(curl(f), w)"),
        ),
        (
            "a, r",
            "polar(r, a)",
            "r*cos(a), r*sin(a), 1",
            GENERAL,
            Some("curl(w)"),
        ),
        ("r, a, z", "cylindrical(r, a, z)", ring, GENERAL, twist),
        ("r, z, a", "cylindrical(r, a, z)", ring, GENERAL, twist),
        ("r, a, b", "spherical(r, a, b)", ball, GENERAL, twist),
        (
            "z, r",
            "axisymmetric(r, z)",
            "r, 0, z",
            AROUND,
            Some("dot(curl(curl(w)), grad(g))"),
        ),
        ("r", "radial(r)", "r, 0, 0", CENTRAL, None),
    ] {
        let mut curved = problem(&format!(
            "space {space} in [0, 2]\ncoordinates {system}\nlet P = [{place}]
            let X = P[1]\nlet Y = P[2]\nlet Z = P[3]\n{functions}\n{FIELDS}"
        ));
        let flat = match system.starts_with("polar") {
            true => "space X, Y in [-2, 2]\nconst Z = 1",
            false => "space X, Y, Z in [-2, 2]",
        };
        let mut flat = problem(&format!("{flat}\n{functions}\n{FIELDS}"));
        let point = [0.7, 1.1, 0.4];
        let image = at(&mut curved, "P", &point);
        for expression in INVARIANTS.into_iter().chain(curl) {
            let expected = at(&mut flat, expression, &image);
            assert_close(
                &at(&mut curved, expression, &point),
                &expected,
                &format!("{system}, {expression}"),
            );
        }
    }
}

#[test]
fn the_axis_is_boundary_only_when_named_and_has_a_finite_flux() {
    let sector = problem(
        "space r, a in [0, 1]\ncoordinates polar(r, a)\nfield u\nboundary u = 0
        boundary dn(r*sin(a)) = 0 on r = 0\nboundary dn(r*sin(a)) = 0 on a = 1",
    );
    assert!(
        sample(&sector.terms[0]).coordinates[0]
            .iter()
            .all(|&r| r > 0.0)
    );
    for (term, flux) in [(1, (|a: f64| -a.sin()) as fn(f64) -> f64), (2, f64::cos)] {
        let (term, points) = (&sector.terms[term], sample(&sector.terms[term]));
        let found = points.evaluate(&Evaluator::new(&sector.graph, &term.residuals));
        let expected: Vec<f64> = points.coordinates[1].iter().map(|&a| flux(a)).collect();
        assert_close(&found[0], &expected, &term.label);
    }
}

#[test]
fn complex_functions_match_their_definitions_by_exponentials() {
    let mut plate = problem(&format!("{PLATE}let z = x + im*y\nequation u = 0"));
    let exp = |z: c64| c64::new(z.im.cos(), z.im.sin()) * z.re.exp();
    for z in [c64::new(0.3, 0.8), c64::new(-0.7, -0.4)] {
        let (i, log) = (c64::i(), c64::new(z.re.hypot(z.im).ln(), z.im.atan2(z.re)));
        let (sinh, cosh) = (
            |z: c64| (exp(z) - exp(-z)) / 2.0,
            |z: c64| (exp(z) + exp(-z)) / 2.0,
        );
        for (expression, expected) in [
            (
                "z^5/(2 - z) + z^-2",
                z * z * z * z * z / (2.0 - z) + 1.0 / (z * z),
            ),
            ("z^z + 2^z", exp(log * z) + exp(z * 2f64.ln())),
            ("sqrt(z) + 2*log(z)", exp(log / 2.0) + 2.0 * log),
            ("sin(z) + 2*cos(z)", sinh(i * z) / i + 2.0 * cosh(i * z)),
            ("tan(z)", sinh(i * z) / (i * cosh(i * z))),
            ("tanh(z) + 2*sech(z)", (sinh(z) + 2.0) / cosh(z)),
            ("sin(asin(z)) + 2*cos(acos(z)) + 4*tan(atan(z))", 7.0 * z),
            (
                "sign(z)*abs(z) + 2*conj(z) + imag(z)",
                z + 2.0 * z.conj() + z.im,
            ),
            ("diff(exp(z^2), y)", 2.0 * i * z * exp(z * z)),
            (
                "product(k in 1..2, z + k) + sum(k in 1..2, k*z)",
                (z + 1.0) * (z + 2.0) + 3.0 * z,
            ),
            ("sqrt(-4 - 0*z*x) + if(x < 1, 1, z)", 2.0 * i + 1.0),
        ] {
            let found = at(&mut plate, expression, &[z.re, z.im]);
            assert_close(&found, &[expected.re, expected.im], expression);
        }
    }
}

#[test]
fn special_functions_match_tables_and_their_own_equations() {
    const EULER: f64 = 0.577_215_664_901_532_9;
    let mut line = problem(&format!("{LINE}equation u = 0"));
    for (expression, x, expected) in [
        ("besselj(-1, x)", 1.0, -0.440_050_585_744_933_5),
        ("bessely(0, x)", 1.0, 0.088_256_964_215_676_96),
        ("besseli(0, x)", 1.0, 1.266_065_877_752_008_4),
        ("besselk(1, x)", 1.0, 0.601_907_230_197_234_6),
        ("gamma(x)", 0.5, PI.sqrt()),
        ("diff(gamma(x), x)", 1.0, -EULER),
        ("diff(gamma(x), x, 2)", 1.0, EULER * EULER + PI * PI / 6.0),
    ] {
        assert_close(&at(&mut line, expression, &[x]), &[expected], expression);
    }
    for x in [0.01, 0.7, 6.0, 90.0] {
        for (f, g, wronskian) in [
            ("besselj", "bessely", 2.0 / PI),
            ("besseli", "besselk", -1.0),
        ] {
            for n in [0, 1, 5] {
                let (f, g) = (format!("{f}({n}, x)"), format!("{g}({n}, x)"));
                let expression = format!("x*({f}*diff({g}, x) - {g}*diff({f}, x))");
                assert_close(&at(&mut line, &expression, &[x]), &[wronskian], &expression);
            }
        }
    }
    let reflected = at(&mut line, "diff(gamma(x)*gamma(1 - x), x, 5)", &[-2.3]);
    assert_close(
        &reflected,
        &at(&mut line, "diff(pi/sin(pi*x), x, 5)", &[-2.3]),
        "reflection",
    );
}

#[test]
fn random_fourier_follows_its_documented_formula() {
    let mut problem = problem("space x in [1, 3]\nspace y in [0, 1]\nfield u\nequation u = 0");
    let (mut random, [x, y]) = (Random::new(5), [0.3, 0.8]);
    let vectors = [
        [0.0, 1.0],
        [0.0, 2.0],
        [1.0, -1.0],
        [1.0, 0.0],
        [1.0, 1.0],
        [2.0, 0.0],
    ];
    let waves = vectors.map(|[k, l]| (2.0 * PI * (k * x + l * y + random.uniform())).cos());
    let expected = waves.iter().sum::<f64>() * (2.0f64 / 6.0).sqrt();
    let found = at(
        &mut problem,
        "random_fourier(modes = 2, seed = 5)",
        &[1.0 + 2.0 * x, y],
    );
    assert_close(&found, &[expected], "random_fourier");
}

#[test]
fn a_logarithmic_parameter_is_spread_by_its_logarithm() {
    let family = problem(&format!(
        "parameter k in [1e-2, 1e2] {{ log }}\n{LINE}equation u_k = 0\nboundary u = k"
    ));
    for term in &family.terms {
        let below = sample(term).coordinates[1]
            .iter()
            .filter(|&&k| k < 0.1)
            .count();
        assert_eq!(below, 16);
    }
    let wavy = problem(&format!(
        "parameter k in [1e-4, 1] {{ log }}\n{LINE}equation u = sin(log(k))"
    ));
    let radians = crate::analysis::Scaling::choose(&wavy).unwrap().wavenumbers[1] * (1.0 - 1e-4);
    assert_close(&[radians], &[1e4f64.ln()], "radians over the interval");
}

#[test]
fn errors_cover_all_the_components_of_a_field() {
    let problem = problem(
        "space x in [0, 1]\nfield w[2], z { complex }\nfield s[2][2]\nequation w = 0
        exact w = [3, 4*im] { up_to_sign }\nexact z = 5\nexact s = 0",
    );
    let names: Vec<&str> = problem
        .fields
        .iter()
        .map(|field| field.name.as_str())
        .collect();
    assert_eq!(
        names[2..8].join(" "),
        "real(w[2]) imag(w[2]) real(z) imag(z) s[1][1] s[1][2]"
    );
    let values = [3.0, 0.0, 0.0, -4.0, 5.0, 1.0, 0.0, 0.0, 0.0, 0.0];
    let mut model = |parts: &[Expr], points: &Points| match problem.graph.node(parts[0]) {
        Node::Field(field, _) => Ok(vec![vec![values[*field]; points.count]]),
        _ => unreachable!(),
    };
    let errors = Reference::load(&problem)
        .unwrap()
        .errors(&mut model)
        .unwrap();
    let (names, errors): (Vec<_>, Vec<_>) = errors
        .into_iter()
        .map(|(name, errors)| (name, errors.rel_l2))
        .unzip();
    assert_eq!(names, ["w", "z", "s"]);
    assert_close(&errors, &[1.2, 0.2, 0.0], "errors");
}

#[test]
fn mistakes() {
    assert_snapshot!(check(
        "space r, a in [0, 1]\nfield u, w[2]\n",
        &[
            "equation dot(w, grad(w)) = 0\nequation w*grad(w) = 0\nequation div(u) = 0\nequation grad(grad(w)) = 0",
            "equation trace(w) = 0\nequation curl([u, u, u]) = 0\nequation cross([u], [u]) = 0\nexact w = r",
            "equation u = if(im*r < 1, 1, 0)\nequation erf(im*u) = 0\nexact u = im\nequation u = 1/(0*im)",
            "equation u = besselj(r, 0)\nequation u = besselk(0.5, r)\nequation u = gamma(0)",
            "equation u = random_fourier(1)\nequation u = random_fourier(mode = 1)\nequation u = random_fourier(modes = 1000)",
            "field big[1e9]\nfield z { complex = 2 }\nparameter k in [0, 1] { log }\nparameter m in [0, 1] periodic",
            "coordinates polr(r, a)\ncoordinates polar(r, a)",
            "coordinates radial(r)",
            "space b in [0, 2*pi]\ncoordinates spherical(r, a, b)",
            "coordinates axisymmetric(r, a)\nequation div([[u, 0], [0, u]]) = 0\nequation grad(w) = [[1, 0], [0, 1]]",
        ]
    ));
}
