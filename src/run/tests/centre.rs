//! Equations of fourth order around the axis of curvilinear coordinates.

use super::*;

const DISK: &str = "space r in [0, 1]\nspace a in [0, 2*pi] periodic\ncoordinates polar(r, a)\n";
const BALL: &str = "space r in [0, 1]\ncoordinates radial(r)\n";
const CLAMPED: &str = "boundary u = 0\nboundary u_r = 0\n";

#[test]
fn a_clamped_plate_carries_no_load_on_its_axis() {
    let third = DISK.replace("2*pi", "2*pi/3");
    for (domain, load, shape) in [
        (BALL, "120", "1"),
        (DISK, "64 + 384*r^2*cos(2*a)", "1 + r^2*cos(2*a)"),
        (&third, "64 + 640*r^3*sin(3*a)", "1 + r^3*sin(3*a)"),
    ] {
        let text = format!(
            "{domain}field u\nequation laplacian(laplacian(u)) = {load}\n{CLAMPED}\
             exact u = (1 - r^2)^2*({shape})\n"
        );
        let folder = tempfile::tempdir().unwrap();
        let job = job(&text, "{ steps: 60, points: 300, depth: 2, threads: 1 }");
        let summary = train(&job, folder.path());
        assert!(summary.errors.0[0].1.rel_l2 < 1e-3, "{text}{summary:?}");
        crate::run::load_model(folder.path()).unwrap();
    }
}

#[test]
fn only_scalars_of_fourth_order_are_made_smooth() {
    let centres = |domain: &str, rest: &str| -> Vec<(Vec<usize>, bool)> {
        let problem = job(&format!("{domain}{rest}\n{CLAMPED}"), "threads: 1").problem;
        let shares = problem.trial.groups.into_iter();
        shares.map(|it| (it.fields, it.centre.is_some())).collect()
    };
    let plate = "field u\nequation laplacian(laplacian(u)) + u^3 = 1";
    assert_eq!(centres(DISK, plate), [(vec![0], true)]);
    let (ring, wedge) = (
        DISK.replace("[0, 1]", "[1, 2]"),
        DISK.replace("2*pi] periodic", "1]"),
    );
    let mode = "field u(r)\nlet L(f) = laplacian(f) - f/r^2\nequation r^4*L(L(u)) = 1";
    for (domain, rest) in [
        (&*ring, plate),
        (&wedge, plate),
        (DISK, mode),
        (DISK, "field u\nequation laplacian(u) = 1"),
    ] {
        assert_eq!(centres(domain, rest), [(vec![0], false)], "{domain}{rest}");
    }
    let heated = "field v, u\nequation laplacian(laplacian(u)) = v\nequation laplacian(v) = 1";
    assert_eq!(centres(BALL, heated), [(vec![1], true), (vec![0], false)]);
}
