use crate::lint::tests::Cases;

const RULE: Cases = Cases::of("uncovered-boundary");
const LINE: Cases = RULE.after("space x in [0, 1]; field u; ");
const ROD: Cases = RULE.after("time t in [0, 1]; space x in [0, 1]; field u; initial u = x; ");
const SQUARE: Cases = RULE.after("space x, y in [0, 1]; field u; ");
const DISK: Cases = RULE.after("space x, y in [-1, 1]; shape d = disk(0, 1); domain d; ");
const STOKES: Cases = RULE.after(
    "space x, y in [0, 1]; field w[2], p; equation grad(p) = laplacian(w); equation div(w) = 0; ",
);
const SOUND: &str =
    "field v; initial v = 0; equation u_t + 1e9*v_x = 0; equation v_t + 1e-3*u_x = 0; ";

#[test]
fn names_the_piece() {
    let hole = "shape hole = disk([0.5, 0.5], 0.001); domain box - hole; equation laplacian(u) = 1; boundary u = 0 on box";
    let warning = SQUARE.fires(hole, "equation");
    assert_eq!(
        warning.message,
        "`u` has no boundary condition on `hole` but needs 1"
    );
    let warning = ROD.fires(
        "equation u_t + u_x = 0; boundary u = 0 on x = 1",
        "equation",
    );
    assert_eq!(
        warning.message,
        "`u` has no boundary condition on `x = 0`, where the flow enters, but needs 1"
    );
}

#[test]
fn fires_for_too_few_conditions() {
    for rest in [
        "equation u_xx = 1; boundary u = 0 on x = 0",
        "equation u_xx = 1; boundary u = 0 on x = 0; boundary 2*u = 0 on x = 0",
        "equation u_xxxx = 1; boundary u = 0; boundary u_x = 0 on x = 0",
        "equation u_xxx + u*u_xx = 0; boundary u = x",
        "equation u_xx = 1; ansatz u = x*net(u)",
        "coordinates radial(x); equation laplacian(u) = 1; boundary dn(u) = 0 on x = 0",
        "unknown k = 1; equation u_xx + k*u = 0; boundary u = 0 on x = 0; condition integral(u^2) = 1",
    ] {
        LINE.fires(rest, "equation");
    }
    for rest in [
        "equation u_t + u*u_x = 1e-9*u_xx; boundary u = 0 on x = 0",
        "equation u_t = u_xx; boundary u = 0 where t < 0.5",
        "field q; equation u_t = q_x; equation q = u_x; boundary q = 0 on x = 0",
        &format!("{SOUND}boundary u = 0 on x = 0; boundary v = 0 on x = 0"),
    ] {
        ROD.fires(rest, "equation");
    }
    for rest in [
        "equation laplacian(u) = 1; boundary u = 0 where x < 0.7",
        "equation laplacian(laplacian(u)) = 1; boundary u = 0",
        "equation u_x + u_y = 0; boundary u = y on x = 0",
        "field q[2]; equation q = grad(u); equation div(q) = 1; boundary u = 0 on x = 0",
    ] {
        SQUARE.fires(rest, "equation");
    }
    for rest in [
        "boundary w[1] = y",
        "boundary w = 0 on x = 0, y = 0, y = 1; condition p(x = 1, y = 0) = 0",
    ] {
        STOKES.fires(rest, "equation");
    }
    DISK.fires(
        "field w[2]; equation laplacian(w) + grad(div(w)) = [1, 0]; boundary w[1] = 0",
        "equation",
    );
    RULE.fires(
        "space x[100] in [0, 1]; field u; equation laplacian(u) = 1; boundary u = 0 where x[77] < 1",
        "equation",
    );
}

#[test]
fn is_silent_for_enough() {
    LINE.silent([
        "equation u_xx = 1; boundary u = 0 on x = 0; boundary u_x = 0 on x = 0",
        "equation u_x = u; boundary u = 1 on x = 1",
        "equation u_xx = 1; condition u(x = 0.5) = 0; condition integral(u) = 0",
        "equation u_xx + u_x/x = 1; boundary u = 0 on x = 1",
        "equation u_xx + 2*u_x/x + u = 0; boundary u = 1 on x = 0",
        "coordinates radial(x); equation laplacian(u) = 1; boundary u = 0 on x = 1",
        "equation u_xxxx = 1; ansatz u = sin(pi*x)^2*net(u)",
    ]);
    ROD.silent([
        "equation u_t = x^2*u_xx + x*u_x; boundary u = 1 on x = 1",
        "equation u_t + u*u_x = 0",
        "equation u_t + x*u_x = 0",
        "equation u_t + u_x = 0; condition u(x = 0) = u(x = 1)",
        "equation u_t = u_xx; condition u(x = 0) = u(x = 1); condition u_x(x = 0) = u_x(x = 1)",
        "equation u_t = u_xx; boundary u = 0 on x = 0; condition integral(u) = t",
        &format!("{SOUND}boundary v = 0"),
        "field v; initial v = 0; equation u_t + 2*u_x + v_x = 0; equation v_t + 2*v_x + u_x = 0; boundary [u, v] = 0 on x = 0",
    ]);
    RULE.silent(["time t in [0, 1]; space x in [0, 1]; field u; equation u_t + u_x = 0; condition u(t = 1) = x; boundary u = 1 on x = 1"]);
    SQUARE.silent([
        "equation u_x + u_y = 0; boundary u = y on x = 0, y = 0",
        "equation u_y = u_xx; boundary u = x on x = 0, x = 1, y = 0",
        "equation u_yy = u_xx; boundary u = x on x = 0, x = 1, y = 0; boundary u_y = 0 on y = 0",
        "equation norm(grad(u)) = 1; boundary u = 0 on x = 0",
        "field m; equation laplacian(u) = m; equation laplacian(m) = 1; boundary u = 0; boundary dn(u) = 0",
    ]);
    STOKES.silent([
        "boundary w = [1, 0] on x = 0; boundary p = 0 on x = 1; boundary dot(w, n) = 0 on y = 0, y = 1",
        "boundary w = [1, 0] on x = 0, x = 1, y = 1; boundary w[2] = 0 on y = 0; boundary dn(w[1]) = 0 on y = 0",
    ]);
    DISK.silent([
        "field E[2]; equation curl(curl(E)) - E = [1, 0]; boundary cross(n, E) = 0",
        "field q[2], p; equation q + grad(p) = 0; equation div(q) = x; boundary dot(q, n) = 0",
        "time t in [0, 1]; field q[2], p; equation q_t + grad(p) = 0; equation p_t + div(q) = 0; initial p = x; initial q = 0; boundary dot(q, n) = 0",
    ]);
}

#[test]
fn a_parameter_may_pick_the_end() {
    let rays = "parameter m in [-1, 1]; equation m*u_x + u = integral(u, m in [-1, 1])/4; \
                boundary u = 1 on x = 0 where m > 0; ";
    LINE.silent([&format!("{rays}boundary u = 0 on x = 1 where m < 0")]);
    LINE.fires(rays, "equation");
}

#[test]
fn a_system_may_march_along_a_space_coordinate() {
    let beam =
        RULE.after("space x, y in [0, 1]; field A { complex }; equation 2*im*A_x + A_yy = 0; ");
    beam.silent(["boundary A = sin(pi*y) on x = 0, y = 0, y = 1"]);
    beam.fires("boundary A = x on y = 0, y = 1", "equation");
    beam.fires("boundary A = 1 on x = 0, y = 0", "equation");
    let reactor =
        "field v; equation u_x = u_yy + v; boundary [u, v] = [1, y] on x = 0, y = 0, y = 1; ";
    for rest in [
        "equation v_x = v_yy - u",
        "field w; equation v_x = v_yy - w; equation laplacian(w) = u; boundary w = 0",
    ] {
        SQUARE.silent([&format!("{reactor}{rest}")]);
    }
    let elliptic =
        "field v; equation v = u_x; equation v_x + u_yy = 1; boundary u = 0 on x = 0, y = 0, y = 1";
    SQUARE.fires(elliptic, "equation");
}
