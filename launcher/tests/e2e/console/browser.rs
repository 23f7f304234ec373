//! Chromium, driven through WebDriver.

use std::path::Path;
use std::time::Duration;

use base64::Engine;
use serde_json::{Value, json};

use super::{Answer, client};
use crate::support::{Sandbox, Started, has, start, wait_until};

pub struct Browser {
    session: String,
    _driver: Started,
    _home: Sandbox,
}

impl Browser {
    /// `None` means that the test has been skipped.
    pub fn open(address: &str) -> Option<Self> {
        let home = has("chromedriver").then(Sandbox::new)?;
        let driver = start(home.command("chromedriver").arg("--port=0").env("TMPDIR", home.dir()));
        let port = || {
            let printed = driver.stdout();
            printed.split_once("successfully on port ")?.1.split_once('.')?.0.parse::<u16>().ok()
        };
        wait_until("chromedriver listens", || port().is_some());
        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
            --disable-background-networking --disable-component-update --no-proxy-server";
        let mut args = Vec::from_iter(flags.split(' '));
        args.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        args.extend(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
        let wanted = json!({
            "goog:chromeOptions": { "args": args }, "goog:loggingPrefs": { "browser": "SEVERE" },
        });
        let session = format!("http://127.0.0.1:{}/session", port().unwrap());
        let mut browser = Self { session, _driver: driver, _home: home };
        let made = browser.call("", &json!({ "capabilities": { "alwaysMatch": wanted } }));
        browser.session += &format!("/{}", made["sessionId"].as_str().unwrap());
        browser.emulate(1200, "light");
        browser.go(address);
        Some(browser)
    }

    fn attempt(&self, path: &str, body: &Value) -> Result<Value, String> {
        let request = client().post(format!("{}{path}", self.session));
        let Answer { status, text } = request.send(body.to_string()).unwrap().into();
        let mut answer: Value = serde_json::from_str(&text).unwrap();
        if status == 200 { Ok(answer["value"].take()) } else { Err(text) }
    }

    #[track_caller]
    fn call(&self, path: &str, body: &Value) -> Value {
        self.attempt(path, body).unwrap()
    }

    pub fn go(&self, address: &str) {
        self.call("/url", &json!({ "url": address }));
    }

    /// The value of a JavaScript expression.
    pub fn value(&self, expression: &str) -> Value {
        let script = json!({ "script": format!("return {expression}"), "args": [] });
        self.attempt("/execute/sync", &script).unwrap_or_default()
    }

    /// Waits until the element that a CSS selector picks has `text` in view.
    pub fn sees(&self, selector: &str, text: &str) {
        let element = format!("document.querySelector({selector:?})");
        let shown = format!("{element}.innerText ?? {element}.textContent");
        self.until(&format!("{selector} shows {text:?}"), || {
            self.value(&shown).as_str().is_some_and(|shown| shown.contains(text))
        });
    }

    /// Tries again until it works, since the element may come with the page's next refresh.
    fn act(&self, using: &str, selector: &str, action: &str, body: &Value) {
        self.until(&format!("{selector} takes a {action}"), || {
            let found = self.attempt("/element", &json!({ "using": using, "value": selector }));
            found.is_ok_and(|found| {
                let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
                self.attempt(&format!("/element/{id}/{action}"), body).is_ok()
            })
        });
    }

    fn until(&self, what: &str, condition: impl Fn() -> bool) {
        let rest = || std::thread::sleep(Duration::from_millis(50));
        wait_until(what, || condition() || (rest(), false).1);
    }

    pub fn click(&self, selector: &str) {
        self.act("css selector", selector, "click", &json!({}));
    }

    /// Clicks the link or the button that has this text.
    pub fn press(&self, text: &str) {
        let path =
            format!("//*[self::a or self::button][normalize-space()='{text}' or b='{text}']");
        self.act("xpath", &path, "click", &json!({}));
    }

    pub fn confirm(&self) {
        self.call("/alert/accept", &json!({}));
    }

    pub fn type_into(&self, selector: &str, keys: &str) {
        self.act("css selector", selector, "value", &json!({ "text": keys }));
    }

    fn emulate(&self, width: u32, scheme: &str) {
        let send = |name, params| {
            self.call("/goog/cdp/execute", &json!({ "cmd": name, "params": params }))
        };
        let screen =
            json!({ "width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false });
        send("Emulation.setDeviceMetricsOverride", screen);
        let features = json!([{ "name": "prefers-color-scheme", "value": scheme }]);
        send("Emulation.setEmulatedMedia", json!({ "features": features }));
    }

    /// Checks that the page fits a narrow window and has a dark form, and leaves pictures of it in
    /// Cargo's directory for tests.
    pub fn look(&self, name: &str) {
        let looks = [("narrow", 390, "light"), ("dark", 1200, "dark"), ("light", 1200, "light")];
        let backgrounds = looks.map(|(look, width, scheme)| {
            self.emulate(width, scheme);
            let picture =
                Answer::from(client().get(format!("{}/screenshot", self.session)).call().unwrap());
            let picture = base64::prelude::BASE64_STANDARD.decode(picture.between(":\"", "\""));
            let file = format!("console-{name}-{look}.png");
            std::fs::write(Path::new(env!("CARGO_TARGET_TMPDIR")).join(file), picture.unwrap())
                .unwrap();
            let used = self.value("document.documentElement.scrollWidth").as_u64().unwrap();
            assert!(used <= width.into(), "{name} is {used} wide when {look}");
            self.value("getComputedStyle(document.body).backgroundColor")
        });
        assert_ne!(backgrounds[1], backgrounds[2]);
    }

    /// No script has failed, and no fetch has been refused or blocked.
    pub fn assert_no_errors(&self) {
        assert_eq!(self.call("/se/log", &json!({ "type": "browser" })), json!([]));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the page shows:\n{}", self.value("document.body.innerText"));
        }
        let _ = client().delete(&self.session).call();
    }
}
