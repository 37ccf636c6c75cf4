//! A server that no other test uses, so that it may be stopped, crashed or reconfigured.

use std::{
    path::{Path, PathBuf},
    process::Stdio,
};

use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{ChildStdout, Command},
};

use crate::support::Server;

pub(crate) struct OwnServer {
    url: String,
    control: String,
    /// `with-databases` removes the server when this one's input closes, even if the test is killed.
    script: std::process::Child,
}

impl OwnServer {
    pub(crate) async fn start(server: Server) -> Self {
        Self::start_with(server, &[]).await
    }

    /// Passes `options` to `with-databases`.
    pub(crate) async fn start_with(server: Server, options: &[&str]) -> Self {
        Self::start_named(&format!("{server:?}").to_uppercase(), options).await
    }

    /// `name` is the server's in `with-databases`, in capitals.
    pub(crate) async fn start_named(name: &str, options: &[&str]) -> Self {
        let url = format!("TASKWHEEL_{name}_URL");
        let tell = format!("echo ${url} $TASKWHEEL_{name}_CONTROL; cat");
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/with-databases");
        let mut script = std::process::Command::new(script)
            .args(options)
            .args(["--only", name, "sh", "-c", &tell])
            .env_remove(url)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let output = ChildStdout::from_std(script.stdout.take().unwrap()).unwrap();
        let line = BufReader::new(output).lines().next_line().await.unwrap();
        let line = line.expect("the server did not start: run scripts/install-databases");
        let (url, control) = line.split_once(' ').unwrap();
        Self {
            url: url.to_owned(),
            control: control.to_owned(),
            script,
        }
    }

    pub(crate) fn url(&self) -> &str {
        &self.url
    }

    /// The certificate of a server that was started with `--tls`.
    pub(crate) fn certificate(&self) -> PathBuf {
        Path::new(&self.control).with_file_name("certificate.pem")
    }

    /// `stop`, `crash` or `start`.
    pub(crate) async fn control(&self, action: &str) {
        let status = Command::new(&self.control).arg(action).status().await;
        assert!(status.unwrap().success(), "could not {action} the server");
    }
}

impl Drop for OwnServer {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.script.wait();
    }
}

/// Works like `sql_test!`, for an `async fn name(Server)` that finds its own database.
macro_rules! own_server_test {
    ([$($attribute:tt)*] $name:ident $server:ident ($test:ident)) => {
        #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
        $($attribute)*
        async fn $name() {
            super::$test(crate::support::Server::$server).await;
        }
    };
}

/// Makes a test for each server from each `async fn name(Server)`.
macro_rules! own_server_tests {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            on_server! { postgres, own_server_test!($test) }
            on_server! { mysql, own_server_test!($test) }
            on_server! { mariadb, own_server_test!($test) }
        }
    )+};
}
