//! Chromium, driven through WebDriver. Its calls block, so serve from other threads.

use std::{
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};
use tempfile::TempDir;

pub(super) const TAB: &str = "\u{e004}";
pub(super) const ENTER: &str = "\u{e007}";

/// The only name that resolves, and to this machine: it plays another site.
pub(super) const OTHER_SITE: &str = "other.test";

pub(super) struct Chromium {
    driver: Child,
    agent: ureq::Agent,
    session: String,
    /// The driver is killed before it can remove the browser's profile, so that is kept in here.
    _temporary: TempDir,
}

/// Answers with its process and its port, unless it exits at once.
fn start_driver(temporary: &Path) -> Option<(Child, u16)> {
    let mut driver = Command::new("chromedriver")
        .arg("--port=0")
        .env("TMPDIR", temporary)
        .stdout(Stdio::piped())
        .spawn()
        .expect("chromedriver is on PATH");
    let mut lines = BufReader::new(driver.stdout.take().unwrap()).lines();
    let port = lines.find_map(|line| {
        let (_, port) = line.as_ref().ok()?.split_once("successfully on port ")?;
        port.trim_end_matches('.').parse().ok()
    });
    let Some(port) = port else {
        driver.wait().unwrap();
        return None;
    };
    thread::spawn(move || lines.count());
    Some((driver, port))
}

impl Chromium {
    pub(super) fn start() -> Self {
        let temporary = tempfile::tempdir().unwrap();
        // It takes a port that is free on IPv6, and exits if that one is in use on IPv4.
        let (driver, port) = (0..10)
            .find_map(|_| start_driver(temporary.path()))
            .expect("chromedriver finds a free port");
        let config = ureq::Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false);
        let mut chromium = Self {
            driver,
            agent: config
                .timeout_global(Some(Duration::from_secs(120)))
                .build()
                .into(),
            session: format!("http://127.0.0.1:{port}/session"),
            _temporary: temporary,
        };
        let options = json!({
            "goog:chromeOptions": {"args": flags()},
            "goog:loggingPrefs": {"browser": "SEVERE"},
            "unhandledPromptBehavior": "dismiss and notify",
        });
        let session = chromium.call("", json!({"capabilities": {"alwaysMatch": options}}));
        chromium.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        chromium.resize(1280, 800);
        chromium
    }

    #[track_caller]
    pub(super) fn open(&self, url: &str) {
        self.call("/url", json!({"url": url}));
    }

    /// The value of a JavaScript expression, in which `$` finds one element and `$$` all.
    #[track_caller]
    pub(super) fn eval(&self, expression: &str) -> Value {
        self.try_eval(expression).unwrap()
    }

    /// Waits until `condition` holds, across any navigation.
    #[track_caller]
    pub(super) fn until(&self, condition: &str) {
        let deadline = Instant::now() + Duration::from_secs(60);
        let condition = format!("document.readyState === 'complete' && Boolean({condition})");
        while self.try_eval(&condition) != Ok(json!(true)) {
            assert!(
                Instant::now() < deadline,
                "never {condition} in {}",
                self.text()
            );
            thread::sleep(Duration::from_millis(50));
        }
    }

    #[track_caller]
    pub(super) fn until_it_says(&self, text: &str) {
        self.until(&format!(
            "document.body.innerText.includes({})",
            json!(text)
        ));
    }

    pub(super) fn text(&self) -> String {
        self.eval("document.body.innerText")
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// Presses a key for each character.
    pub(super) fn press(&self, keys: &str) {
        let stroke = |key| ["keyDown", "keyUp"].map(|way| json!({"type": way, "value": key}));
        let strokes: Vec<_> = keys.chars().flat_map(stroke).collect();
        self.call(
            "/actions",
            json!({"actions": [{"type": "key", "id": "keys", "actions": strokes}]}),
        );
    }

    /// Presses Tab until the focus is on an element that matches `selector`, and shows.
    #[track_caller]
    pub(super) fn tab_to(&self, selector: &str) {
        let is_there = format!("document.activeElement.matches({})", json!(selector));
        let arrived = (0..80).any(|_| {
            self.press(TAB);
            self.eval(&is_there) == true
        });
        assert!(arrived, "Tab never reaches {selector} in {}", self.text());
        assert_eq!(
            self.eval("getComputedStyle(document.activeElement).outlineStyle"),
            "solid"
        );
    }

    /// Replaces the text of the form's field with this name, by typing.
    #[track_caller]
    pub(super) fn fill(&self, name: &str, text: &str) {
        self.eval(&format!(
            "($('[name={name}]').focus(), document.activeElement.select())"
        ));
        self.press(text);
    }

    /// Clicks a link or a button, and waits for the next page to say `text`.
    #[track_caller]
    pub(super) fn click(&self, selector: &str, text: &str) {
        self.click_repeatedly(selector, 1, text);
    }

    #[track_caller]
    pub(super) fn double_click(&self, selector: &str, text: &str) {
        self.click_repeatedly(selector, 2, text);
    }

    /// Sends only the second half of a double click, whose first half led to this page.
    pub(super) fn finish_double_click(&self, selector: &str) {
        let area = self.eval(&format!("$({}).getBoundingClientRect()", json!(selector)));
        let [x, y] = ["x", "y"].map(|axis| area[axis].as_f64().unwrap() + 5.0);
        for way in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": way, "x": x, "y": y, "button": "left", "clickCount": 2});
            self.devtools("Input.dispatchMouseEvent", event);
        }
    }

    #[track_caller]
    fn click_repeatedly(&self, selector: &str, clicks: usize, text: &str) {
        let element = format!("$({})", json!(selector));
        self.eval(&format!("{element}.scrollIntoView({{block: 'center'}})"));
        let click = [
            json!({"type": "pause", "duration": 100}),
            json!({"type": "pointerDown", "button": 0}),
            json!({"type": "pointerUp", "button": 0}),
        ];
        let mut actions =
            vec![json!({"type": "pointerMove", "origin": self.eval(&element), "x": 0, "y": 0})];
        actions.extend(click.iter().cycle().take(click.len() * clicks).cloned());
        let mouse = json!({"actions": [{"type": "pointer", "id": "mouse", "actions": actions}]});
        self.navigate_by(|| drop(self.call("/actions", mouse)), text);
    }

    /// Does something that leads to another page, and waits for that page to say `text`.
    #[track_caller]
    pub(super) fn navigate_by(&self, act: impl FnOnce(), text: &str) {
        self.eval("window.isOld = true");
        act();
        self.until("!window.isOld");
        self.until_it_says(text);
    }

    /// Presses Back, and waits until the page has been loaded again.
    #[track_caller]
    pub(super) fn back(&self) {
        self.navigate_by(|| drop(self.call("/back", json!({}))), "");
    }

    pub(super) fn resize(&self, width: u32, height: u32) {
        let size = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600});
        self.devtools("Emulation.setDeviceMetricsOverride", size);
    }

    pub(super) fn prefer(&self, scheme: &str) {
        let features = json!([{"name": "prefers-color-scheme", "value": scheme}]);
        self.devtools("Emulation.setEmulatedMedia", json!({"features": features}));
    }

    /// Saves the top `height` pixels of the page.
    pub(super) fn screenshot(&self, file: &Path, height: &Value) {
        let clip =
            json!({"x": 0, "y": 0, "width": self.eval("innerWidth"), "height": height, "scale": 1});
        let shot = self.devtools(
            "Page.captureScreenshot",
            json!({"clip": clip, "captureBeyondViewport": true}),
        );
        std::fs::write(
            file,
            STANDARD.decode(shot["data"].as_str().unwrap()).unwrap(),
        )
        .unwrap();
    }

    /// Script errors, failed requests and breaches of the content policy, since the last call.
    pub(super) fn errors(&self) -> Value {
        self.call("/se/log", json!({"type": "browser"}))
    }

    fn devtools(&self, command: &str, params: Value) -> Value {
        self.call(
            "/goog/cdp/execute",
            json!({"cmd": command, "params": params}),
        )
    }

    fn try_eval(&self, expression: &str) -> Result<Value, Value> {
        let script = format!(
            "const $ = (s) => document.querySelector(s), $$ = (s) => [...document.querySelectorAll(s)];
             return {expression}"
        );
        self.try_call("/execute/sync", json!({"script": script, "args": []}))
    }

    #[track_caller]
    fn call(&self, path: &str, body: Value) -> Value {
        self.try_call(path, body).unwrap()
    }

    fn try_call(&self, path: &str, body: Value) -> Result<Value, Value> {
        let request = self.agent.post(format!("{}{path}", self.session));
        let mut reply = request.send(body.to_string()).unwrap();
        let mut answer: Value = serde_json::from_reader(reply.body_mut().as_reader()).unwrap();
        match reply.status().is_success() {
            true => Ok(answer["value"].take()),
            false => Err(answer["value"]["message"].take()),
        }
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        // A failure here would only hide the test's own.
        let _ = self.agent.delete(&self.session).call();
        let _ = self.driver.kill();
        let _ = self.driver.wait();
    }
}

fn flags() -> Vec<String> {
    let quiet = "--headless --disable-gpu --disable-quic --no-first-run --no-proxy-server \
                 --disable-background-networking --disable-component-update --disable-sync \
                 --disable-dev-shm-usage --hide-scrollbars";
    let mut flags: Vec<_> = quiet.split_whitespace().map(str::to_owned).collect();
    flags.push(format!(
        "--host-resolver-rules=MAP {OTHER_SITE} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    ));
    // Chromium will not start its sandbox as root.
    if Command::new("id")
        .arg("-u")
        .output()
        .is_ok_and(|id| id.stdout == b"0\n")
    {
        flags.push("--no-sandbox".to_owned());
    }
    flags
}
