//! The real binary, over HTTP.

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use task_postgres::ConnectOptions;

struct Service {
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
    http: Http,
}

#[derive(Clone)]
struct Http(String);

impl Http {
    fn request(&self, path: &str, body: Option<Value>) -> (u16, String) {
        let agent: ureq::Agent = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .build()
            .into();
        let url = format!("{}{path}", self.0);
        let response = match body {
            Some(body) => agent
                .post(url)
                .content_type("application/json")
                .send(body.to_string()),
            None => agent.get(url).call(),
        };
        let mut response = response.unwrap();
        (
            response.status().as_u16(),
            response.body_mut().read_to_string().unwrap(),
        )
    }

    fn order(&self, user: i64) -> (u16, String) {
        self.request("/orders", Some(json!({"user": user, "item": "tea'); --"})))
    }

    /// Asks until the answer holds `text`.
    fn until(&self, path: &str, text: &str) -> String {
        let began = Instant::now();
        loop {
            let (_, body) = self.request(path, None);
            if body.contains(text) {
                return body;
            }
            assert!(
                began.elapsed() < Duration::from_secs(60),
                "{text} never came in {body}"
            );
        }
    }
}

impl Service {
    fn start(arguments: &[&str]) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_order-service"));
        command
            .args(["--listen", "127.0.0.1:0"])
            .args(arguments)
            .env_remove("ORDER_SERVICE_DATABASE");
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let http = Http(lines.next().unwrap().unwrap().replace("listening on ", ""));
        Self {
            process,
            lines,
            http,
        }
    }

    fn terminate(&mut self) {
        kill(
            Pid::from_raw(self.process.id().cast_signed()),
            Signal::SIGTERM,
        )
        .unwrap();
        assert_eq!(self.lines.next().unwrap().unwrap(), "draining");
    }

    fn next_line_after_exit(&mut self) -> String {
        assert!(self.process.wait().unwrap().success());
        self.lines.next().unwrap().unwrap()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

#[test]
fn an_order_is_placed_confirmed_and_shown() {
    let mut service = Service::start(&[]);
    assert_eq!(service.http.order(2), (201, r#"{"id":1}"#.into()));
    let detail: Value =
        serde_json::from_str(&service.http.until("/detail/1", r#""confirmed":true"#)).unwrap();
    assert_eq!(
        (&detail["order"]["item"], &detail["user"]["name"]),
        (&json!("tea'); --"), &json!("second customer"))
    );
    assert_eq!(
        (
            service.http.order(99).0,
            service.http.request("/detail/2", None).0
        ),
        (422, 404)
    );
    service.terminate();
    assert_eq!(
        service.next_line_after_exit(),
        "drained: 1 confirmations sent"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_full_pool_answers_503_and_sigterm_lets_accepted_requests_finish() {
    let server = throwaway_postgres::Server::start().await.unwrap();
    let url = server.connection_string();
    let mut service = Service::start(&["--database", &url, "--threads", "1", "--queue", "1"]);
    let observer = ConnectOptions::parse(&url)
        .unwrap()
        .connect()
        .await
        .unwrap();

    // The lock is the latch that holds the pool's one worker.
    observer.batch_execute("begin; lock orders").await.unwrap();
    let accepted = [(); 2]
        .map(|()| service.http.clone())
        .map(|http| std::thread::spawn(move || http.order(1)));
    service
        .http
        .until("/metrics", r#"executor_queue_length{executor="io"} 1"#);
    assert_eq!(
        (
            service.http.order(1).0,
            service.http.request("/detail/1", None).0
        ),
        (503, 503)
    );
    let (_, metrics) = service.http.request("/metrics", None);
    assert!(
        metrics.contains(r#"executor_ended_total{executor="io",outcome="refused"} 2"#),
        "{metrics}"
    );

    service.terminate();
    observer.batch_execute("commit").await.unwrap();
    assert_eq!(
        accepted.map(|request| request.join().unwrap().0),
        [201, 201]
    );
    assert!(service.next_line_after_exit().starts_with("drained"));
    let promised = "select (select count(*) from confirmations) + (select count(*) from task_outbox where relay is null)";
    assert_eq!(
        observer
            .query_one(promised, &[])
            .await
            .unwrap()
            .get::<_, i64>(0),
        2
    );
}
