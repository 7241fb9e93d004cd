//! Headless Chromium, driven through its debugging pipe.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use serde_json::{Value, json};

use crate::rig::{Host, Process, until};

const FLAGS: &str = "--headless --remote-debugging-pipe --user-data-dir=chromium --no-first-run \
    --disable-gpu --disable-quic --disable-dev-shm-usage --disable-background-networking \
    --disable-component-update --disable-sync --no-proxy-server";

pub struct Browser {
    pipe: BufReader<UnixStream>,
    session: Option<Value>,
    process: Process,
}

impl Browser {
    pub fn start(host: &Host) -> Self {
        let (ours, theirs) = UnixStream::pair().unwrap();
        ours.set_read_timeout(Some(Duration::from_secs(90)))
            .unwrap();
        // It reads descriptor 3 and writes descriptor 4.
        let mut command = host.program("sh");
        command.args(["-c", r#"exec chromium "$@" 3<&0 4<&0"#, "sh"]);
        command.args(FLAGS.split_whitespace());
        // Its sandbox refuses to run as root.
        command.args(
            rustix::process::geteuid()
                .is_root()
                .then_some("--no-sandbox"),
        );
        let mut browser = Self {
            pipe: BufReader::new(ours),
            session: None,
            process: Process::spawn_reading(&mut command, OwnedFd::from(theirs)),
        };
        let tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let target = json!({ "targetId": tab["targetId"], "flatten": true });
        browser.session = Some(browser.call("Target.attachToTarget", target)["sessionId"].take());
        browser
    }

    /// `scheme` is `light` or `dark`.
    pub fn open(&mut self, url: &str, width: u32, scheme: &str) {
        let screen =
            json!({ "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", screen);
        let features = json!([{ "name": "prefers-color-scheme", "value": scheme }]);
        self.call(
            "Emulation.setEmulatedMedia",
            json!({ "features": features }),
        );
        self.evaluate("window.isOld = true");
        self.call("Page.navigate", json!({ "url": url }));
        until("the page has loaded", || {
            self.evaluate("!window.isOld && document.readyState == 'complete'") == true
        });
    }

    pub fn evaluate(&mut self, script: &str) -> Value {
        let request = json!({ "expression": script, "returnByValue": true });
        let mut answer = self.call("Runtime.evaluate", request);
        assert!(answer["exceptionDetails"].is_null(), "{script}: {answer}");
        answer["result"]["value"].take()
    }

    /// What a reader sees of each element that matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let script =
            format!("[...document.querySelectorAll('{selector}')].map(it => it.innerText)");
        serde_json::from_value(self.evaluate(&script)).unwrap()
    }

    fn call(&mut self, method: &str, parameters: Value) -> Value {
        let mut message = json!({ "id": 1, "method": method, "params": parameters });
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        write!(self.pipe.get_mut(), "{message}\0").unwrap();
        loop {
            let mut bytes = Vec::new();
            self.pipe.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "Chromium has ended");
            let mut answer: Value = serde_json::from_slice(&bytes).unwrap();
            if answer["id"] == 1 {
                assert!(answer["error"].is_null(), "{method}: {answer}");
                return answer["result"].take();
            }
        }
    }
}

/// Closed this way it takes its helper processes along, which a kill would leave behind.
impl Drop for Browser {
    fn drop(&mut self) {
        let _ = write!(
            self.pipe.get_mut(),
            "{}\0",
            json!({ "id": 2, "method": "Browser.close" })
        );
        if !std::thread::panicking() {
            until("Chromium has ended", || !self.process.is_running());
        }
    }
}
