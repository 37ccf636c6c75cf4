use std::{
    io::{BufRead, BufReader},
    net::TcpListener,
    process::{Child, Command},
    time::{Duration, Instant},
};

use serde_json::Value;
use ureq::{Agent, http::Request};

use crate::shell::{Run, Shell, sqlite};

const TOKEN: &str = "0123456789abcdef";

/// `taskwheel serve` on a free port. It is killed when dropped.
pub(crate) struct Served {
    child: Option<Child>,
    url: String,
}

impl Served {
    pub(crate) fn start(shell: &Shell, options: &str) -> Self {
        let line = format!("serve --listen 127.0.0.1:0 --json {options}");
        let (mut child, mut line) = (shell.command(&line).spawn().unwrap(), String::new());
        BufReader::new(child.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        let Ok(answer) = serde_json::from_str::<Value>(&line) else {
            panic!("{:#?}", Run::from(child.wait_with_output().unwrap()));
        };
        Self {
            child: Some(child),
            url: answer["url"].as_str().unwrap().to_owned(),
        }
    }

    pub(crate) fn send(&self, method: &str, path: &str, token: &str) -> (u16, String) {
        let agent: Agent = Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .build()
            .into();
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url));
        let request = request.header("authorization", format!("Bearer {token}"));
        let mut response = agent.run(request.body("").unwrap()).unwrap();
        (
            response.status().as_u16(),
            response.body_mut().read_to_string().unwrap(),
        )
    }

    #[cfg(unix)]
    fn terminate(mut self) -> Run {
        let child = self.child.take().unwrap();
        let kill = Command::new("sh")
            .args(["-c", &format!("kill {}", child.id())])
            .status();
        assert!(kill.unwrap().success());
        child.wait_with_output().unwrap().into()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            let _ = (child.kill(), child.wait());
        }
    }
}

#[cfg(unix)]
#[tokio::test]
async fn it_serves_pages_the_api_and_metrics_until_it_is_signalled() {
    let (shell, _, _database) = sqlite().await;
    shell.ok("enqueue mail");
    let served = Served::start(&shell, "");
    assert!(served.send("GET", "", "").1.contains("Nothing is consumed"));

    // The first count is made beside the serving, with no sign of its end.
    let deadline = Instant::now() + Duration::from_secs(30);
    while !served
        .send("GET", "metrics", "")
        .1
        .contains(r#"taskwheel_backlog_tasks{kind="mail"} 1"#)
    {
        assert!(Instant::now() < deadline, "the backlog never showed");
        std::thread::yield_now();
    }
    assert_eq!(served.send("POST", "api/tasks/1/cancel", "").0, 204);
    served
        .terminate()
        .exits(0)
        .remarks(r#"operator="loopback""#)
        .remarks("cancel_task");
}

#[tokio::test]
async fn a_token_guards_all_but_health_and_read_only_changes_nothing() {
    let (shell, _, _database) = sqlite().await;
    let served = Served::start(&shell, &format!("--token {TOKEN} --read-only"));
    for path in ["overview", "api/tasks", "metrics"] {
        assert_eq!(served.send("GET", path, "wrong").0, 401, "{path}");
        assert_eq!(served.send("GET", path, TOKEN).0, 200, "{path}");
    }
    assert_eq!(served.send("GET", "health", "").0, 200);
    assert_eq!(served.send("POST", "api/kinds/mail/pause", TOKEN).0, 403);
}

#[test]
fn an_address_that_is_open_wrong_or_taken_is_refused() {
    let shell = Shell::default();
    shell.ok("serve --help").prints("127.0.0.1:8080]");
    for address in ["0.0.0.0:0", "[::]:0"] {
        shell
            .run(&format!("serve --listen {address}"))
            .exits(2)
            .remarks("needs a token");
    }
    shell
        .run("serve --listen 8080")
        .exits(2)
        .remarks("an address and a port");
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    shell
        .run(&format!("serve --listen {}", taken.local_addr().unwrap()))
        .exits(1)
        .remarks("cannot listen");
}
