use std::f64::consts::PI;

use super::Scaling;
use crate::diagnostic::Source;
use crate::problem::{LoadOptions, load};

fn scaling(text: &str) -> Scaling {
    Scaling::choose(&load(&Source::new("test.pde", text), &LoadOptions::default()).unwrap())
        .unwrap()
}

#[track_caller]
fn near(value: f64, expected: f64, factor: f64) {
    assert!(
        value <= expected * factor && value >= expected / factor,
        "{value} is not near {expected}"
    );
}

#[test]
fn units_change_the_scales_and_nothing_else() {
    let heat = |length: f64, duration: f64, wall: f64, rise: f64| {
        scaling(&format!(
            "const L = {length}\nconst D = {duration}\nconst R = {rise}\ntime t in [0, D]\nspace x in [0, L]\nfield T
equation D*T_t = L^2*T_xx + 40*R\ninitial T = {wall} + R*sin(3*pi*x/L)\nboundary T = {wall}"
        ))
    };
    let (twin, si) = (heat(1.0, 1.0, 0.0, 1.0), heat(2e-3, 0.3, 600.0, 20.0));
    assert!((si.fields[0].offset - 600.0 - 20.0 * twin.fields[0].offset).abs() < 1e-9);
    near(si.fields[0].scale, 20.0 * twin.fields[0].scale, 1.0 + 1e-9);
    near(si.wavenumbers[1] * 2e-3, 3.0 * PI, 1.0 + 1e-9);
    si.terms
        .iter()
        .zip(&twin.terms)
        .for_each(|(si, twin)| near(*si, 20.0 * twin, 1.0 + 1e-9));
}

#[test]
fn a_source_and_a_neighbour_give_scales() {
    // The solution is 1e6·x·(1 − x)/2, whose peak is 125,000.
    near(
        scaling("space x in [0, 1]\nfield u\nequation -u_xx = 1e6\nboundary u = 0").fields[0].scale,
        1.25e5,
        2.0,
    );
    let flow = scaling(
        "space x, y in [0, 1]\nfield u, v, p\nequation 1000*(u*u_x + v*u_y) + p_x = laplacian(u)
equation 1000*(u*v_x + v*v_y) + p_y = laplacian(v)\nequation u_x + v_y = 0\nboundary [u, v] = [2*y, 0]",
    );
    near(flow.fields[1].scale, 1.0, 4.0);
    near(flow.fields[2].scale, 4000.0, 4.0);
}

#[test]
fn a_narrow_source_spreads_over_the_domain() {
    // The solution is a tent of height 1/4, and the source's root mean square is 6.3.
    for options in ["", "{ scale = 0.25 }"] {
        let found = scaling(&format!(
            "space x in [0, 1]\nfield u {options}\nboundary u = 0
equation -u_xx = exp(-(x - 0.5)^2/1e-4)/sqrt(pi*1e-4)"
        ));
        near(found.fields[0].scale, 0.25, 3.0);
        near(found.terms[1], 6.3, 3.0);
    }
}

#[test]
fn both_parts_of_a_complex_field_take_up_a_source() {
    let damped = scaling(
        "space x in [0, 1]\nfield f { complex }\nboundary f = 0
equation f - 1e-6*im*f_xx = 1 + sin(60*x)/2",
    );
    near(damped.fields[0].scale, 1.0, 4.0);
}

#[test]
fn a_nonlinear_reaction_holds_its_field_back() {
    let cubic = scaling("space x in [0, 1]\nfield u\nequation u^3 - u_xx = 1e6\nboundary u = 0");
    near(cubic.fields[0].scale, 100.0, 2.0);
    // In Robertson's kinetics, b peaks at 3.65e-5 and c reaches 0.28.
    let kinetics = scaling(
        "time t in [0, 40]\nfield a, b, c\nequation a_t = 1e4*b*c - 0.04*a\ninitial [a, b, c] = [1, 0, 0]
equation b_t = 0.04*a - 1e4*b*c - 3e7*b^2\nequation c_t = 3e7*b^2",
    );
    near(kinetics.fields[1].scale, 3.65e-5, 3.0);
    near(kinetics.fields[2].scale, 0.28, 5.0);
}

#[test]
fn the_nodes_at_a_kernels_pole_count_by_their_weight() {
    // The solution is t.
    let half = scaling(
        "time t in [0, 1]\nfield y\ninitial y = 0
equation integral(y_t(t = s)/sqrt(t - s), s in [0, t]) = 2*sqrt(t)",
    );
    near(half.fields[0].scale, 0.5, 5.0);
    near(half.terms[1], 1.4, 3.0);
}

#[test]
fn the_zero_field_misses_a_normalisation_by_much_of_its_scale() {
    let atom = scaling(
        "space r in [0, 60]\ncoordinates radial(r)\nfield u\ncondition integral(u^2) = 1
equation laplacian(u)/2 + u/r = u/2\nboundary u = 0\nguess u = exp(-r)",
    );
    near(atom.terms[0], 1.0, 5.0);
}

#[test]
fn wavenumbers_follow_the_data_and_the_dispersion_relation() {
    let line =
        "time t in [0, 1]\nspace x in [0, 1]\nfield u\ninitial u = sin(7*pi*x)\nboundary u = 0\n";
    near(
        scaling(&format!("{line}equation u_tt = 9*u_xx")).wavenumbers[0],
        21.0 * PI,
        1.001,
    );
    near(
        scaling(&format!("{line}equation u_t + 2*u_x = 0")).wavenumbers[0],
        14.0 * PI,
        1.001,
    );
    assert_eq!(
        scaling(&format!("{line}equation u_t = 1e-4*u_xx + 5*u")).wavenumbers[0],
        0.0
    );
    near(
        scaling("space x in [0, 1]\nfield u\nequation u_xx + 900*u = 0\nboundary u = x")
            .wavenumbers[0],
        30.0,
        1.001,
    );
    assert_eq!(
        scaling("space x in [0, 1]\nfield u\nequation u_xx = 900*u\nboundary u = x").wavenumbers[0],
        0.0
    );
    let turning = "time t in [0, 1]\nfield a, b\nequation a_t = -40*b\nequation b_t = 10*a\ninitial [a, b] = [1, 0]";
    near(scaling(turning).wavenumbers[0], 20.0, 1.001);
}

#[test]
fn jumps_kinks_and_inward_corners_are_found_and_nothing_else() {
    let places = |text: &str| {
        let found = scaling(text);
        let place = |point: &crate::analysis::SingularPoint| {
            point
                .at
                .iter()
                .map(|(_, at)| (at * 1e6).round() / 1e6)
                .collect::<Vec<_>>()
        };
        let mut places: Vec<_> = found
            .singular_points
            .iter()
            .map(|point| (place(point), found.sharp.contains(point)))
            .collect();
        places.sort_by(|a, b| a.partial_cmp(b).unwrap());
        places
    };
    let plate = "space x, y in [0, 1]\nfield u\nequation laplacian(u) = 0\n";
    let hot = places(&format!(
        "{plate}boundary u = 1 on y = 1\nboundary u = 0 on rest"
    ));
    assert_eq!(hot, [(vec![0.0, 1.0], true), (vec![1.0, 1.0], true)]);
    let patch = places(&format!(
        "{plate}boundary u = x/0.3 on y = 0 where x < 0.3\nboundary u = 0 on rest"
    ));
    assert_eq!(patch, [(vec![0.3, 0.0], true)]);
    assert_eq!(places(&format!("{plate}boundary u = tanh(40*(x - y))")), []);
    let notch = format!("{plate}domain box - rectangle([0.5, 0.4], [1, 1])\nboundary u = x");
    assert_eq!(places(&notch), [(vec![0.5, 0.4], true)]);
    assert_eq!(
        places(&format!(
            "{plate}domain box - disk([0.5, 0.5], 0.1)\nboundary u = x"
        )),
        []
    );

    let rod = "time t in [0, 1]\nspace x in [0, 1]\nfield u\nequation u_t = u_xx\nboundary u = 0\n";
    assert_eq!(
        places(&format!("{rod}initial u = min(x, (1 - x)/3)")),
        [(vec![0.25], false)]
    );
    assert_eq!(places(&format!("{rod}initial u = x")), [(vec![1.0], true)]);
    assert_eq!(places(&format!("{rod}initial u = sin(pi*x)")), []);
}

#[test]
fn a_field_without_data_takes_its_size_across_interfaces() {
    let layers = scaling(
        "space x in [0, 3]\nshape a = interval(0, 1)\nshape b = interval(1, 2)\nshape c = interval(2, 3)
field A in a\nfield B in b\nfield C in c\nequation A_xx = 1e-9\nequation B_xx = 0\nequation C_xx = 0
interface A = 2*B between a, b\ninterface dn(B) = 5*(C - B) between b, c\nboundary C = 600\nboundary dn(C) = 10",
    );
    let [a, b, c] = [0, 1, 2].map(|field| &layers.fields[field]);
    assert_eq!([a.offset, b.offset, c.offset], [1200.0, 600.0, 600.0]);
    near(a.scale, 2.0 * c.scale, 1.0 + 1e-9);
}

#[test]
fn observations_show_their_wave() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), crate::random::Random::new(3));
    let row = |_| {
        let (t, x) = (20.0 * random.uniform(), 3.0 * random.uniform());
        format!("{t},{x},{}\n", 5.0 + (1.1 * t - 4.0 * x).sin())
    };
    std::fs::write(
        folder.path().join("u.csv"),
        format!("t,x,u\n{}", (0..600).map(row).collect::<String>()),
    )
    .unwrap();
    let text = "time t in [0, 20]\nspace x in [0, 3]\nfield u\nequation u_t = u_xx\nobserve u from \"u.csv\"";
    let options = LoadOptions {
        folder: folder.path().to_owned(),
        ..LoadOptions::default()
    };
    let found = Scaling::choose(&load(&Source::new("test.pde", text), &options).unwrap()).unwrap();
    near(found.wavenumbers[0], 1.1, 1.1);
    near(found.wavenumbers[1], 4.0, 1.1);
}
