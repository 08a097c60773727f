use super::*;
use crate::geometry::Points;
use crate::spec::fixtures::load_in;

/// Draws a model that is `u` of the last coordinate, and returns the picture's width and height.
fn picture(spec: &str, csv: &str, u: fn(f64) -> f64) -> [u32; 2] {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("u.csv"), csv).unwrap();
    let problem = load_in(&folder, spec).unwrap();
    let reference = Reference::load(&problem).unwrap();
    let mut model = |_: &[Expr], points: &Points| {
        let last = points.coordinates.last().unwrap();
        Ok(vec![last.iter().map(|&x| u(x)).collect()])
    };
    let bytes = solution(&problem, &reference, &mut model).unwrap();
    assert!(bytes.starts_with(b"\x89PNG"));
    [16, 20].map(|at| u32::from_be_bytes(bytes[at..at + 4].try_into().unwrap()))
}

#[test]
fn each_field_has_a_row_and_a_truth_adds_panels() {
    let line = "space x in [0, 1]\nfield u, v\nequation u_x = v_x\nexact u = 1/x";
    assert_eq!(picture(line, "", f64::sin), [1140, 940]);
    let cube = "space x, y, z in [0, 1]\nfield u\nequation u_x = 0\n";
    assert_eq!(picture(cube, "", |_| 600.0), [580, 470]);
    let scattered = format!("{cube}reference from \"u.csv\"");
    assert_eq!(
        picture(&scattered, "x,y,z,u\n0,0,0,1\n1,1,1,2", |_| f64::NAN),
        [1700, 470]
    );
}

fn labelled(axis: Axis, most: f64) -> String {
    let labels: Vec<_> = axis.ticks(most).into_iter().map(|tick| tick.1).collect();
    labels.join(" ")
}

#[test]
fn ticks_are_round_at_any_scale() {
    let labels = |lo, hi| labelled(Axis::spanning([lo, f64::NAN, hi].into_iter()), 5.0);
    assert_eq!(labels(0.0, 1.0), "0 0.2 0.4 0.6 0.8 1");
    assert_eq!(labels(-4.4e-7, 4.4e-7), "−4e−7 −2e−7 0 2e−7 4e−7");
    assert_eq!(
        labels(599.999, 600.001),
        "599.999 599.9995 600 600.0005 600.001"
    );
    assert_eq!(labels(0.0, 0.0), "−1 −0.5 0 0.5 1");
}

#[test]
fn logarithmic_ticks_suit_the_range() {
    let labels = |lo: f64, hi: f64| {
        let axis = Axis {
            log: true,
            ..Axis::spanning([lo.log10(), hi.log10()].into_iter())
        };
        labelled(axis, 7.0)
    };
    assert_eq!(labels(7.0, 150.0), "10 20 50 100");
    assert_eq!(labels(5e-13, 2.0), "1e−12 1e−10 1e−8 1e−6 1e−4 1e−2 1e0");
    assert_eq!(labels(7.5, 17.0), "8 10 12 14 16");
}
