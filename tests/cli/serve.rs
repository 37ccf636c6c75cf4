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
    /// The one that it made, if it was given none.
    pub(crate) token: String,
    link: String,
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
            token: answer["token"].as_str().unwrap_or_default().to_owned(),
            link: answer["link"].as_str().unwrap_or_default().to_owned(),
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
    assert!(
        served
            .send("GET", "overview", &served.token)
            .1
            .contains("Nothing is consumed")
    );

    // The first count is made beside the serving, with no sign of its end.
    let deadline = Instant::now() + Duration::from_secs(30);
    while !served
        .send("GET", "metrics", &served.token)
        .1
        .contains(r#"taskwheel_backlog_tasks{kind="mail"} 1"#)
    {
        assert!(Instant::now() < deadline, "the backlog never showed");
        std::thread::yield_now();
    }
    assert_eq!(
        served.send("POST", "api/tasks/1/cancel", &served.token).0,
        204
    );
    served
        .terminate()
        .exits(0)
        .remarks(r#"operator="token""#)
        .remarks("cancel_task");
}

#[tokio::test]
async fn with_no_token_it_makes_one_and_its_link_signs_in() {
    let (shell, _, _database) = sqlite().await;
    shell.ok("enqueue mail");
    let (served, other) = (Served::start(&shell, ""), Served::start(&shell, ""));
    for token in ["", &other.token] {
        assert_eq!(served.send("GET", "api/tasks/1", token).0, 401);
        assert_eq!(
            served.send("POST", "api/tasks/delete?all=true", token).0,
            401
        );
    }
    let agent: Agent = Agent::config_builder().proxy(None).build().into();
    let mut signed_in = agent.get(format!("{}tasks/1", served.link)).call().unwrap();
    assert!(
        signed_in
            .body_mut()
            .read_to_string()
            .unwrap()
            .contains("mail")
    );
}

#[tokio::test]
async fn a_token_guards_all_but_health_and_read_only_changes_nothing() {
    let (shell, _, _database) = sqlite().await;
    let served = Served::start(&shell, &format!("--token {TOKEN} --read-only"));
    assert_eq!((&*served.token, &*served.link), ("", ""));
    for path in ["overview", "api/tasks", "metrics"] {
        assert_eq!(served.send("GET", path, "wrong").0, 401, "{path}");
        assert_eq!(served.send("GET", path, TOKEN).0, 200, "{path}");
    }
    assert_eq!(served.send("GET", "health", "").0, 200);
    assert_eq!(served.send("POST", "api/kinds/mail/pause", TOKEN).0, 403);
}

#[test]
fn an_address_that_is_wrong_or_taken_is_refused() {
    let shell = Shell::default();
    shell.ok("serve --help").prints("127.0.0.1:8080]");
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
