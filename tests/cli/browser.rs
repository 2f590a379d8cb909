//! Headless Chromium, driven by its DevTools protocol over a pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, skip};

pub struct Browser {
    child: Child,
    answers: BufReader<ChildStdout>,
    session: Option<Value>,
    pub events: Vec<Value>,
}

impl Browser {
    /// With the page loaded, and no host name that resolves.
    pub fn open(sandbox: &Sandbox, page: &Path) -> Option<Self> {
        if !sandbox
            .program("chromium", "--version")
            .output()
            .is_ok_and(|output| output.status.success())
        {
            return skip("`make test` installs Chromium");
        }
        let flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --no-first-run --no-proxy-server \
                     --host-resolver-rules=\"MAP * ~NOTFOUND\" --user-data-dir=profile --remote-debugging-pipe";
        let mut command =
            sandbox.program("sh", &format!("-c 'exec chromium {flags} 3<&0 4>&1 >/dev/null 2>&1'"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        let mut browser = Self { child, answers, session: None, events: Vec::new() };
        let target =
            browser.call("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        browser.session =
            Some(
                browser
                    .call("Target.attachToTarget", json!({ "targetId": target, "flatten": true }))
                    ["sessionId"]
                    .take(),
            );
        for domain in ["Runtime", "Log", "Network", "Page"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.events.clear();
        browser.call("Page.navigate", json!({ "url": format!("file://{}", page.display()) }));
        while browser.evaluate("location.protocol + document.readyState") != "file:complete" {}
        Some(browser)
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        self.call("Runtime.evaluate", json!({ "expression": expression, "returnByValue": true }))["result"]["value"].take()
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let mut message = json!({ "id": 1, "method": method, "params": params });
        self.session.iter().for_each(|session| message["sessionId"] = session.clone());
        write!(self.child.stdin.as_ref().unwrap(), "{message}\0").unwrap();
        loop {
            let mut bytes = Vec::new();
            self.answers.read_until(0, &mut bytes).unwrap();
            let mut answer: Value =
                serde_json::from_slice(bytes.strip_suffix(&[0]).expect("Chromium ended")).unwrap();
            if answer["id"] == 1 {
                return answer["result"].take();
            }
            self.events.push(answer);
        }
    }
}

impl Drop for Browser {
    /// It ends when its pipe does.
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}
