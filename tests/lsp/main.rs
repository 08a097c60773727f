//! `pdec lsp` through pipes, and through Neovim with the set-up that is shipped.

use std::fs;
use std::io::{BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use lsp_server::Message;
use serde_json::{Value, json};

const PDEC: &str = env!("CARGO_BIN_EXE_pdec");
const URI: &str = "untitled:Untitled-1";
const SPEC: &str = "space x in [0, 1]\nfield u\nequation u_xx = 1\nboundary u = 0\n";

struct Session {
    child: Child,
    output: BufReader<ChildStdout>,
}

fn frame(body: impl ToString) -> String {
    let body = body.to_string();
    format!("Content-Length: {}\r\n\r\n{body}", body.len())
}

fn notification(method: &str, params: Value) -> String {
    frame(json!({ "jsonrpc": "2.0", "method": method, "params": params }))
}

fn range(line: u32, start: u32, end: u32) -> Value {
    json!({ "start": { "line": line, "character": start }, "end": { "line": line, "character": end } })
}

impl Session {
    fn spawn() -> Self {
        let mut command = Command::new(PDEC);
        command
            .args(["lsp", "--stdio"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        Self { child, output }
    }

    fn start(mut capabilities: Value) -> Self {
        capabilities["textDocument"]["codeAction"] = json!({ "codeActionLiteralSupport": {} });
        let mut session = Self::spawn();
        session.ask("initialize", json!({ "capabilities": capabilities }));
        session.send(&notification("initialized", json!({})));
        session
    }

    fn send(&mut self, frames: &str) {
        self.child
            .stdin
            .as_ref()
            .unwrap()
            .write_all(frames.as_bytes())
            .unwrap();
    }

    fn next(&mut self) -> Value {
        json!(Message::read(&mut self.output).unwrap().unwrap())
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(&frame(
            json!({ "jsonrpc": "2.0", "id": "a", "method": method, "params": params }),
        ));
        let response = self.next();
        assert_eq!(response["id"], "a", "{response}");
        response
    }

    fn at(&mut self, method: &str, line: u32, character: u32) -> Value {
        let position = json!({ "line": line, "character": character });
        let params = json!({
            "textDocument": { "uri": URI },
            "position": position,
            "range": { "start": position, "end": position },
        });
        let response = self.ask(&format!("textDocument/{method}"), params);
        response.get("result").expect("no error").clone()
    }

    /// Gives the diagnostics.
    fn open(&mut self, uri: &str, text: &str) -> Value {
        let params = json!({ "textDocument": { "uri": uri, "version": 1, "text": text } });
        self.send(&notification("textDocument/didOpen", params));
        let report = self.next();
        assert_eq!(report["params"]["uri"], uri);
        report["params"]["diagnostics"].clone()
    }

    fn exit(mut self) -> Option<i32> {
        self.send(&notification("exit", Value::Null));
        self.child.wait().unwrap().code()
    }
}

#[test]
fn a_session_follows_the_protocol() {
    let mut session = Session::spawn();
    let code = |response: Value| response["error"]["code"].clone();
    assert_eq!(code(session.ask("shutdown", Value::Null)), -32002);
    let started = session.ask("initialize", json!({}));
    assert_eq!(
        started["result"]["capabilities"]["positionEncoding"],
        "utf-16"
    );
    assert_eq!(code(session.ask("initialize", json!({}))), -32600);
    session.send(&notification("$/unknown", json!([])));
    assert_eq!(code(session.ask("unknown", json!({}))), -32601);
    session.open(URI, SPEC);
    for params in [
        json!(3),
        json!({ "textDocument": { "uri": URI }, "position": { "line": -1, "character": 0 } }),
        json!({ "textDocument": { "uri": "other:" }, "position": { "line": 0, "character": 0 } }),
    ] {
        assert_eq!(code(session.ask("textDocument/hover", params)), -32602);
    }
    session.send(&notification("textDocument/didOpen", json!("text")));
    assert_eq!(session.next()["method"], "window/logMessage");
    session.send(&frame("{ not JSON"));
    let refusal = Message::read(&mut session.output).unwrap_err();
    assert!(refusal.to_string().contains("-32700"), "{refusal}");
    session.send(&notification(
        "textDocument/didClose",
        json!({ "textDocument": { "uri": URI } }),
    ));
    assert_eq!(session.next()["params"]["diagnostics"], json!([]));
    assert_eq!(
        session.ask("shutdown", Value::Null).get("result"),
        Some(&Value::Null)
    );
    assert_eq!(code(session.ask("textDocument/hover", json!({}))), -32600);
    assert_eq!(session.exit(), Some(0));

    assert_eq!(Session::start(json!({})).exit(), Some(1));
    let abandoned = Session::start(json!({})).child.wait().unwrap();
    assert_eq!(abandoned.code(), Some(1));
}

#[test]
fn positions_count_in_the_agreed_unit_whatever_ends_a_line() {
    // The widths of the byte-order mark and of `𝜈`.
    for (encoding, mark, wide) in [("utf-16", 1, 2), ("utf-8", 3, 4)] {
        let mut session = Session::start(json!({ "general": { "positionEncodings": [encoding] } }));
        for end in ["\n", "\r\n", "\r"] {
            let text = format!("\u{feff}const 𝜈 = 2\nlet f = 𝜈*sinn(𝜈)\nlet g = 𝜈\n{SPEC}");
            let found = session.open(URI, &text.replace('\n', end));
            let misspelt = range(1, 9 + wide, 13 + wide);
            assert_eq!(found[0]["range"], misspelt);
            let declared = range(0, mark + 6, mark + 6 + wide);
            for (line, character) in [(1, 14 + wide), (1, 9), (2, 999)] {
                assert_eq!(session.at("definition", line, character)["range"], declared);
            }
            let hover = session.at("hover", 2, 8);
            assert!(
                hover["contents"]["value"]
                    .as_str()
                    .unwrap()
                    .ends_with("= 2")
            );
            assert_eq!(session.at("hover", 999, 999), Value::Null);
            assert_eq!(
                session.at("completion", 999, 0)["items"][0]["label"],
                "const"
            );
            assert_eq!(
                session.at("codeAction", 1, 0)[0]["edit"]["changes"][URI],
                json!([{ "range": misspelt, "newText": "sin" }])
            );
            session.open(URI, &"const a=1\nconst b=2\n".replace('\n', end));
            let edit = &session.at("formatting", 0, 0)[0];
            assert_eq!(edit["newText"], format!(" = 1{end}const b = "));
            assert_eq!(edit["range"]["start"], json!({ "line": 0, "character": 7 }));
        }
        session.open(URI, "const  a = (");
        assert_eq!(session.at("formatting", 0, 0), json!([]));
        session.exit();
    }
}

#[test]
fn a_burst_of_changes_is_checked_once() {
    let mut session = Session::start(json!({}));
    assert_eq!(session.open(URI, SPEC), json!([]));
    let change = |version| {
        let changes = [json!({ "range": range(2, 16, 16), "text": "(" })];
        let document = json!({ "uri": URI, "version": version });
        let params = json!({ "textDocument": document, "contentChanges": changes });
        notification("textDocument/didChange", params)
    };
    session.send(&(2..=9).map(change).collect::<String>());
    let report = session.next();
    assert_eq!(report["params"]["version"], 9);
    assert_eq!(report["params"]["diagnostics"][0]["severity"], 1);
    session.ask("shutdown", Value::Null);
    session.exit();
}

#[test]
fn a_client_without_action_literals_gets_none() {
    let mut session = Session::spawn();
    let started = session.ask("initialize", json!({ "capabilities": {} }));
    assert_eq!(
        started["result"]["capabilities"]["codeActionProvider"],
        false
    );
    session.open(URI, &format!("{SPEC}equation u = 0 where x > 2"));
    assert_eq!(session.at("codeAction", 4, 0), json!([]));
    session.exit();
}

#[test]
fn a_warning_can_be_allowed() {
    let mut session = Session::start(json!({}));
    let text = format!("{SPEC}equation u = 0 where x > 2");
    let found = session.open(URI, &text);
    assert_eq!(
        (&found[0]["code"], &found[0]["severity"]),
        (&json!("empty-region"), &json!(2))
    );
    let actions = session.at("codeAction", 4, 0);
    let edit = &actions.as_array().unwrap().last().unwrap()["edit"]["changes"][URI][0];
    assert_eq!(edit["range"], range(4, 26, 26));
    let allowed = text + edit["newText"].as_str().unwrap();
    assert_eq!(session.open(URI, &allowed), json!([]));
    session.exit();
}

#[test]
fn data_files_lie_beside_the_document() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("é 100%");
    fs::create_dir(&folder).unwrap();
    let uri = format!("file://{}/%C3%a9%20100%25/a.pde", root.path().display());
    let mut session = Session::start(json!({}));
    let text = format!("table k(x) from \"k.csv\"\n{}", SPEC.replace("= 1", "= k"));
    assert_eq!(session.open(&uri, &text)[0]["range"], range(0, 16, 23));
    fs::write(folder.join("k.csv"), "x,k\n0,1\n0.3,1\n0.6,1\n1,1\n").unwrap();
    session.send(&notification(
        "textDocument/didSave",
        json!({ "textDocument": { "uri": uri } }),
    ));
    assert_eq!(session.next()["params"]["diagnostics"], json!([]));
    session.exit();
}

#[test]
fn neovim_works_with_the_shipped_set_up() {
    if Command::new("nvim").arg("--version").output().is_err() {
        // The test harness would swallow `eprintln`.
        writeln!(std::io::stderr(), "SKIPPED: the Neovim test needs `nvim`").unwrap();
        return;
    }
    let (root, folder) = (
        Path::new(env!("CARGO_MANIFEST_DIR")),
        tempfile::tempdir().unwrap(),
    );
    let text = "const ν = 1/4 # a comment\nspace x in [0, 1]\nfield u\n\
        equation ν*u_xx=sinn(x)\nboundary u = sin(pi)\n";
    fs::write(folder.path().join("a b.pde"), text.replace('\n', "\r\n")).unwrap();
    let homes = [
        "XDG_CONFIG_HOME",
        "XDG_DATA_HOME",
        "XDG_STATE_HOME",
        "XDG_CACHE_HOME",
    ];
    let output = Command::new("nvim")
        .args(["--headless", "-n", "-i", "NONE", "-u"])
        .arg(root.join("tests/lsp/neovim.lua"))
        .arg("a b.pde")
        .current_dir(&folder)
        .envs(homes.map(|name| (name, folder.path())))
        .env("PDEC", PDEC)
        .env("PDEC_PLUGIN", root.join("editors/nvim"))
        .output()
        .unwrap();
    assert!(
        output.status.success() && output.stdout == b"passed",
        "{output:?}"
    );
}
