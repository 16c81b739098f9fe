//! The real binary, over HTTP.

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use task_postgres::ConnectOptions;
use task_postgres::tokio_postgres::Client;
use throwaway_postgres::Server;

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

    fn pay(&self, order: i64) -> u16 {
        self.request(&format!("/orders/{order}/pay"), Some(json!({})))
            .0
    }

    fn shown(&self, order: i64) -> Value {
        let (_, detail) = self.request(&format!("/detail/{order}"), None);
        serde_json::from_str::<Value>(&detail).unwrap()["order"].take()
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

/// The service on a database that the test can reach too.
async fn observed(arguments: &[&str]) -> (Server, Service, Client) {
    let server = Server::start().await.unwrap();
    let url = server.connection_string();
    let service = Service::start(&[&["--database", &url], arguments].concat());
    let options = ConnectOptions::parse(&url).unwrap();
    (server, service, options.connect().await.unwrap())
}

async fn until(observer: &Client, condition: &str) {
    let (sql, began) = (format!("select {condition}"), Instant::now());
    while !observer
        .query_one(&sql, &[])
        .await
        .unwrap()
        .get::<_, bool>(0)
    {
        assert!(
            began.elapsed() < Duration::from_secs(60),
            "never true: {condition}"
        );
    }
}

#[test]
fn an_unpaid_order_expires_and_shows_in_the_metrics() {
    let mut service = Service::start(&["--expire-after", "0"]);
    assert_eq!(service.http.order(2), (201, r#"{"id":1}"#.into()));
    let detail: Value = serde_json::from_str(
        &service
            .http
            .until("/detail/1", r#""mails":["placed","expired"]"#),
    )
    .unwrap();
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
    assert_eq!(service.http.pay(1), 409);
    assert_eq!(detail["order"]["status"], "expired");
    for series in [
        r#"executor_ended_total{executor="expiry",outcome="failed"} 0"#,
        r#"database_max_connections{database="orders"} 12"#,
        r#"topic="mail",outcome="delivered"} 2"#,
    ] {
        service.http.until("/metrics", series);
    }
    service.terminate();
    assert_eq!(
        service.next_line_after_exit(),
        "drained: 3 messages delivered"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_paid_order_gets_its_mails_in_order_and_does_not_expire() {
    let (_server, service, observer) = observed(&[]).await;
    let refuse_first = "alter table mails add constraint down check (status <> 'placed')";
    observer.batch_execute(refuse_first).await.unwrap();
    assert_eq!(service.http.order(1).0, 201);
    assert_eq!([service.http.pay(1), service.http.pay(1)], [204, 409]);
    until(
        &observer,
        "exists (select from task_outbox where due_at = task_outbox_parked())",
    )
    .await;
    assert_eq!(service.http.shown(1)["mails"], json!([]));

    let repair = "alter table mails drop constraint down";
    observer.batch_execute(repair).await.unwrap();
    let skip_delay = "update task_outbox set due_at = now()
        where topic = 'expiry' and due_at > now() + '10 min'";
    assert_eq!(observer.execute(skip_delay, &[]).await.unwrap(), 1);
    until(&observer, "not exists (select from task_outbox)").await;
    let order = service.http.shown(1);
    assert_eq!(order["status"], "paid");
    assert_eq!(order["mails"], json!(["placed", "paid"]));
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_orders_are_both_placed_with_their_own_numbers_and_one_gets_the_coupon() {
    let (_server, service, observer) = observed(&[]).await;
    // Each order counts the user's others, and then waits here to check its foreign key.
    let latch = "begin; select from users for update";
    observer.batch_execute(latch).await.unwrap();
    let racing = [(); 2].map(|()| {
        let http = service.http.clone();
        let order = json!({"user": 1, "item": "tea", "coupon": "WELCOME"});
        std::thread::spawn(move || http.request("/orders", Some(order)))
    });
    until(&observer, "count(*) = 2 from pg_locks where not granted").await;
    observer.batch_execute("commit").await.unwrap();

    let mut placed = racing.map(|request| {
        let (status, body) = request.join().unwrap();
        assert_eq!(status, 201);
        let id = serde_json::from_str::<Value>(&body).unwrap()["id"].as_i64();
        let mut order = service.http.shown(id.unwrap());
        (order["number"].as_i64(), order["coupon"].take())
    });
    placed.sort_by_key(|(number, _)| *number);
    assert_eq!(
        placed,
        [(Some(1), json!("WELCOME")), (Some(2), Value::Null)]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn it_is_not_ready_while_its_database_is_gone() {
    let (server, service, _) = observed(&[]).await;
    assert_eq!(
        service.http.request("/ready", None),
        (200, "ready\n".into())
    );
    server.stop().await.unwrap();
    service.http.until("/ready", "relay");
    assert_eq!(service.http.request("/ready", None).0, 503);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_full_pool_answers_503_and_sigterm_lets_accepted_requests_finish() {
    let (_server, mut service, observer) = observed(&["--threads", "1", "--queue", "1"]).await;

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
    let promised = "select (select count(*) from mails) + (select count(*) from task_outbox where topic = 'mail' and relay is null)";
    assert_eq!(
        observer
            .query_one(promised, &[])
            .await
            .unwrap()
            .get::<_, i64>(0),
        2
    );
}
