//! The state of one session, and what each message does to it.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::answers;
use super::document::{Document, Encoding, Range, path_of};
use crate::diagnostic::{Diagnostic, MAX_DIAGNOSTICS};
use crate::editor;

/// How long typing must pause before the text is checked.
const PAUSE: Duration = Duration::from_millis(100);

type Outcome<T> = Result<T, (ErrorCode, String)>;

#[derive(Default)]
pub struct Server {
    pub outgoing: Vec<Message>,
    pub check_due: Option<Instant>,
    pub is_shut_down: bool,
    /// None before `initialize`.
    client: Option<Client>,
    /// By URI, as the client spells it.
    documents: BTreeMap<String, Document>,
}

struct Client {
    encoding: Encoding,
    markdown: bool,
    /// Whether it takes code actions that hold their edits.
    has_actions: bool,
    /// Where the data files of a document without a folder are.
    root: PathBuf,
}

#[derive(Deserialize)]
struct Change {
    range: Option<Range>,
    text: String,
}

impl Server {
    pub fn answer(&mut self, Request { id, method, params }: Request) {
        let response = match guarded(|| self.request(&method, &params)) {
            Ok(result) => Response::new_ok(id, result),
            Err((code, message)) => Response::new_err(id, code as i32, message),
        };
        self.outgoing.push(response.into());
    }

    pub fn notice(&mut self, Notification { method, params }: Notification) {
        if let Err((_, reason)) = guarded(|| self.notification(&method, &params)) {
            let message = format!("`{method}` was dropped: {reason}");
            self.notify(
                "window/logMessage",
                json!({ "type": 1, "message": message }),
            );
        }
    }

    fn request(&mut self, method: &str, params: &Value) -> Outcome<Value> {
        let refuse = |code, why: &str| Err((code, why.to_owned()));
        let markdown = match (&self.client, method) {
            _ if self.is_shut_down => {
                return refuse(ErrorCode::InvalidRequest, "the server is shut down");
            }
            (None, "initialize") => return Ok(self.initialize(params)),
            (None, _) => return refuse(ErrorCode::ServerNotInitialized, "send `initialize` first"),
            (_, "initialize") => return refuse(ErrorCode::InvalidRequest, "already initialized"),
            (Some(client), _) => client.markdown,
        };
        let position = || read(params, "/position");
        Ok(match method {
            "shutdown" => {
                self.check_changed();
                self.is_shut_down = true;
                Value::Null
            }
            "textDocument/hover" => answers::hover(self.open(params)?.1, position()?, markdown),
            "textDocument/completion" => answers::completion(self.open(params)?.1, position()?),
            "textDocument/formatting" => answers::formatting(self.open(params)?.1),
            "textDocument/definition" => {
                let (uri, document) = self.open(params)?;
                answers::definition(&uri, document, position()?)
            }
            "textDocument/codeAction" => {
                let range = read(params, "/range")?;
                let only: Option<Vec<String>> = read(params, "/context/only")?;
                if self.client.as_ref().is_some_and(|it| !it.has_actions)
                    || only.is_some_and(|kinds| kinds.iter().all(|kind| kind != "quickfix"))
                {
                    return Ok(json!([]));
                }
                self.check_changed();
                let (uri, document) = self.open(params)?;
                answers::code_actions(&uri, document, range)
            }
            _ => return refuse(ErrorCode::MethodNotFound, &format!("no method `{method}`")),
        })
    }

    fn initialize(&mut self, params: &Value) -> Value {
        let offers = |pointer, word: &str| {
            let offered = params["capabilities"]
                .pointer(pointer)
                .and_then(Value::as_array);
            offered.is_some_and(|all| all.iter().any(|it| it == word))
        };
        let (encoding, name) = match offers("/general/positionEncodings", "utf-8") {
            true => (Encoding::Utf8, "utf-8"),
            false => (Encoding::Utf16, "utf-16"),
        };
        let has_actions = params["capabilities"]
            .pointer("/textDocument/codeAction/codeActionLiteralSupport")
            .is_some_and(Value::is_object);
        self.client = Some(Client {
            encoding,
            has_actions,
            markdown: offers("/textDocument/hover/contentFormat", "markdown"),
            root: params["rootUri"]
                .as_str()
                .and_then(path_of)
                .unwrap_or_default(),
        });
        json!({
            "serverInfo": { "name": "pdec", "version": env!("CARGO_PKG_VERSION") },
            "capabilities": {
                "positionEncoding": name,
                "textDocumentSync": { "openClose": true, "change": 1, "save": true },
                "hoverProvider": true,
                "definitionProvider": true,
                "completionProvider": {},
                "documentFormattingProvider": true,
                "codeActionProvider": if has_actions { json!({ "codeActionKinds": ["quickfix"] }) } else { json!(false) },
            },
        })
    }

    fn notification(&mut self, method: &str, params: &Value) -> Outcome<()> {
        let Some(client) = self.client.as_ref().filter(|_| !self.is_shut_down) else {
            return Ok(());
        };
        match method {
            "textDocument/didOpen" => {
                let uri: String = read(params, "/textDocument/uri")?;
                let path = path_of(&uri);
                let folder = path.as_deref().and_then(|path| path.parent());
                let folder = folder.unwrap_or(&client.root).to_owned();
                let name = uri.rsplit('/').next().unwrap_or_default();
                let mut document = Document::new(name, folder, client.encoding);
                document.change(None, &read::<String>(params, "/textDocument/text")?);
                document.version = params["textDocument"]["version"].as_i64();
                self.documents.insert(uri, document);
                self.check_changed();
            }
            "textDocument/didChange" => {
                let changes: Vec<Change> = read(params, "/contentChanges")?;
                let document = self.open(params)?.1;
                for Change { range, text } in changes {
                    document.change(range, &text);
                }
                document.version = params["textDocument"]["version"].as_i64();
                self.check_due = Some(Instant::now() + PAUSE);
            }
            // A data file may have changed since the last check.
            "textDocument/didSave" => {
                self.open(params)?.1.diagnostics = None;
                self.check_due = Some(Instant::now());
            }
            "textDocument/didClose" => {
                let (uri, _) = self.open(params)?;
                self.documents.remove(&uri);
                self.publish(json!({ "uri": uri, "diagnostics": [] }));
            }
            _ => {}
        }
        Ok(())
    }

    /// The document that `params` names, and its URI.
    fn open(&mut self, params: &Value) -> Outcome<(String, &mut Document)> {
        let uri: String = read(params, "/textDocument/uri")?;
        match self.documents.get_mut(&uri) {
            Some(document) => Ok((uri, document)),
            None => Err((ErrorCode::InvalidParams, format!("`{uri}` is not open"))),
        }
    }

    /// Publishes the diagnostics of each document that has none for its present text.
    pub fn check_changed(&mut self) {
        self.check_due = None;
        let mut reports = Vec::new();
        let documents = self.documents.iter_mut();
        for (uri, document) in documents.filter(|it| it.1.diagnostics.is_none()) {
            let checked = guarded(|| Ok(editor::diagnostics(&document.source, &document.options)));
            let found = checked.unwrap_or_else(|(_, why)| vec![Diagnostic::error("internal", why)]);
            let shown = found.iter().take(MAX_DIAGNOSTICS);
            let shown: Vec<_> = shown.map(|it| answers::diagnostic(document, it)).collect();
            let mut report = json!({ "uri": uri, "diagnostics": shown });
            if let Some(version) = document.version {
                report["version"] = version.into();
            }
            reports.push(report);
            document.diagnostics = Some(found);
        }
        reports.into_iter().for_each(|report| self.publish(report));
    }

    fn publish(&mut self, report: Value) {
        self.notify("textDocument/publishDiagnostics", report);
    }

    fn notify(&mut self, method: &str, params: Value) {
        (self.outgoing).push(Notification::new(method.to_owned(), params).into());
    }
}

/// A parameter. One that is absent reads as `null`.
fn read<T: DeserializeOwned>(params: &Value, pointer: &str) -> Outcome<T> {
    T::deserialize(params.pointer(pointer).unwrap_or(&Value::Null))
        .map_err(|error| (ErrorCode::InvalidParams, format!("`{pointer}`: {error}")))
}

/// Turns a panic into an error, so that one bad text does not end the session.
fn guarded<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let cause = formatted.or(panic.downcast_ref::<&str>().copied());
        let message = format!("this is a bug in pdec: {}", cause.unwrap_or("a panic"));
        Err((ErrorCode::InternalError, message))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        let (code, message) = guarded::<()>(|| panic!("index {}", 3)).unwrap_err();
        assert_eq!(code as i32, -32603);
        assert_eq!(message, "this is a bug in pdec: index 3");
    }
}
