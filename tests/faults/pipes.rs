//! Output that nobody reads.

use std::io::pipe;

use crate::support::*;

#[test]
fn a_closed_pipe_changes_no_status_and_raises_no_complaint() {
    let folder = Folder::trained();
    folder.write(
        "sweep.yaml",
        "spec: a.pde\nflags: {steps: 1, depth: 1}\ngrid: {width: [2]}\n",
    );
    let periodic = "time t in [0, 0.1]\nspace x in [0, 2*pi] periodic\nfield u\nequation u_t = u_xx\ninitial u = sin(x)\n";
    folder.write("periodic.pde", periodic);
    for (status, line) in [
        (0, "--help"),
        (0, &format!("{TINY} --steps 1")),
        (0, "resume run --json"),
        (0, "check a.pde --json"),
        (0, "explain a.pde"),
        (0, "eval run --grid 20000"),
        (0, "eval run --grid 20000 --json"),
        (0, "reference periodic.pde --output truth.npz"),
        (0, "sweep sweep.yaml --out sweep"),
        (0, "ntk a.pde --widths 2 --seeds 1 --points 4 --steps 1"),
        (0, "new"),
        (0, "fmt a.pde"),
        (0, "completions bash"),
        (1, "check absent.pde"),
        (2, "run --no-such-flag"),
    ] {
        // Both are closed, or standard error shows what a closed standard output makes it say.
        let closed = || pipe().unwrap().1;
        let mut command = folder.command("", line);
        let said = Said::of(line, command.stdout(closed()).output().unwrap());
        assert!(
            said.status == Some(status) && !said.err.contains("pipe"),
            "{said:?}"
        );
        if !said.err.is_empty() {
            let ended = command.stderr(closed()).status().unwrap();
            assert_eq!(ended.code(), Some(status), "{line}");
        }
    }
}
