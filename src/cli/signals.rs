//! Ctrl-C, SIGTERM and SIGHUP ask a command to stop.

use std::ffi::c_int;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

use super::{Exit, Result, console};
use crate::diagnostic::Diagnostic;
use crate::files::draft;

const POLL: Duration = Duration::from_millis(50);
/// `timeout` and some schedulers send each signal twice, so a second one counts only after this.
const PAUSE: Duration = Duration::from_secs(2);

/// While a command has nothing to save, what it says as a signal ends it.
static LAST_WORDS: Mutex<Option<String>> = Mutex::new(None);

fn last_words() -> MutexGuard<'static, Option<String>> {
    LAST_WORDS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A flag that the first signal sets. A later one ends the process at once.
pub fn catch() -> Result<Arc<AtomicBool>> {
    static CAUGHT: OnceLock<io::Result<Arc<AtomicBool>>> = OnceLock::new();
    CAUGHT
        .get_or_init(install)
        .as_ref()
        .cloned()
        .map_err(|cause| {
            Diagnostic::error("io", format!("cannot prepare for Ctrl-C: {cause}")).into()
        })
}

/// Until [`save_first`], the first signal removes all drafts and ends the process with this line.
pub fn end_at_once(line: String) -> Result<()> {
    *last_words() = Some(line);
    catch().map(drop)
}

/// From now on the command has work to save, and watches the flag itself.
pub fn save_first() {
    *last_words() = None;
}

/// Makes a write past `ulimit -f` fail as one to a full disk does, where it would kill the process.
pub fn survive_long_files() {
    #[cfg(unix)]
    let _ = flag::register(signal_hook::consts::SIGXFSZ, Arc::default());
}

fn install() -> io::Result<Arc<AtomicBool>> {
    let signals: Vec<c_int> = [SIGINT, SIGTERM].into_iter().chain(hangup()).collect();
    let (interrupt, status) = (Arc::new(AtomicBool::new(false)), Exit::Interrupted as c_int);
    for &signal in &signals {
        flag::register(signal, Arc::clone(&interrupt))?;
    }
    let raised = Arc::clone(&interrupt);
    thread::Builder::new().spawn(move || {
        while !raised.load(Ordering::Relaxed) {
            thread::sleep(POLL);
        }
        // The lock keeps the command from starting to write meanwhile.
        if let Some(line) = &*last_words() {
            console::note(line);
            draft::abandon_drafts(|| low_level::exit(status));
        }
        thread::sleep(PAUSE);
        for signal in [SIGINT, SIGTERM] {
            let _ = flag::register_conditional_shutdown(signal, status, Arc::clone(&raised));
        }
    })?;
    Ok(interrupt)
}

/// SIGHUP, unless `nohup` has it ignored. Only Linux tells, so elsewhere it is left alone.
#[cfg(target_os = "linux")]
fn hangup() -> Option<c_int> {
    use signal_hook::consts::SIGHUP;
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let mask = status
        .lines()
        .find_map(|line| line.strip_prefix("SigIgn:"))?;
    let ignored = u128::from_str_radix(mask.trim(), 16).ok()?;
    (ignored >> (SIGHUP - 1) & 1 == 0).then_some(SIGHUP)
}

#[cfg(not(target_os = "linux"))]
fn hangup() -> Option<c_int> {
    None
}
