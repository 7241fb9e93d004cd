//! A panic in any thread ends the process: half an exporter would go on calling its cards fine.

use super::{copy_to_log, exit_at_once};

/// Rust's own status for a panic. A worker that ends with it is no driver's crash.
pub const STATUS: i32 = 101;

pub fn end_the_process() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        copy_to_log(panic);
        exit_at_once(STATUS)
    }));
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    #[test]
    fn a_panic_in_another_thread_ends_the_process() {
        if std::env::var_os("PANIC_HERE").is_some() {
            super::end_the_process();
            assert!(std::thread::spawn(|| panic!("planted")).join().is_err());
            return;
        }
        let mut child = Command::new(std::env::current_exe().unwrap());
        child
            .args(["a_panic_in_another_thread", "--nocapture"])
            .env("PANIC_HERE", "1");
        let ended = child.output().unwrap();
        assert_eq!(ended.status.code(), Some(super::STATUS));
        assert!(String::from_utf8_lossy(&ended.stderr).contains("planted"));
    }
}
