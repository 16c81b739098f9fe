//! What becomes of accepted tasks when the process exits. This program runs itself once for each
//! case, and compares what that child prints.

use std::process::{self, Command};
use std::sync::{LazyLock, mpsc};
use std::time::Duration;
use std::{env, thread};

use bounded_executor::{Builder, Executor, fallible};

/// Only bounds a failure.
const DEADLINE: Duration = Duration::from_secs(60);
const TASKS: usize = 100;
const ONE_STUCK: &str =
    "executor \"test\" had unfinished tasks when the process exited: 1 running, 0 queued\n";
const ALL_STUCK: &str =
    "executor \"test\" had unfinished tasks when the process exited: 1 running, 100 queued\n";

struct Case {
    name: &'static str,
    main: fn(),
    /// How many tasks run.
    ran: usize,
    code: i32,
    stderr: String,
}

fn case(name: &'static str, main: fn(), ran: usize, code: i32, stderr: &str) -> Case {
    Case {
        name,
        main,
        ran,
        code,
        stderr: stderr.into(),
    }
}

macro_rules! case {
    ($main:ident, $($expected:expr),*) => {
        case(stringify!($main), $main, $($expected),*)
    };
}

fn cases() -> Vec<Case> {
    let abandoned = "executor \"test\" lost tasks whose tokio runtime was dropped or had no thread for them: 100 abandoned\n";
    let never_started = ALL_STUCK.replace("1 running", "0 running");
    vec![
        case!(main_returns, TASKS, 0, ""),
        case!(pools_are_static_or_leaked, 2 * TASKS, 0, ""),
        case!(main_panics, TASKS, 101, ""),
        case!(main_calls_exit, TASKS, 3, ""),
        case!(a_worker_calls_exit, TASKS, 3, ""),
        case!(the_only_worker_calls_exit, 0, 3, &never_started),
        case!(tasks_submit_to_each_others_pools, TASKS, 0, ""),
        case!(
            a_task_fails,
            0,
            0,
            "a task failed on executor \"test\": late\n"
        ),
        case!(a_room_is_unused, 0, 3, ""),
        case!(the_deadline_passes, 0, 0, ALL_STUCK),
        case!(pools_share_the_deadline, 0, 0, &ONE_STUCK.repeat(TASKS)),
        case!(the_pool_was_stopped, 0, 0, ONE_STUCK),
        case!(termination_was_waited_for, 0, 0, ALL_STUCK),
        case!(the_runtime_goes_first, 0, 0, abandoned),
        case!(the_runtime_of_tokio_tasks_goes_first, 0, 0, abandoned),
        #[cfg(target_os = "linux")]
        case!(a_forked_child_waits_for_its_own_pools, TASKS, 0, ""),
    ]
}

/// A wait that should not happen lasts until the child's watchdog ends it.
fn pool(threads: usize) -> Builder {
    Executor::builder("test")
        .threads(threads)
        .exit_timeout(Duration::MAX)
}

fn work() {
    // Long enough that most of the work is still queued when `main` ends.
    thread::sleep(Duration::from_millis(1));
    println!("ran");
}

fn fill(pool: &Executor) {
    (0..TASKS).for_each(|_| pool.execute(work).unwrap());
}

fn park_for_ever() {
    loop {
        thread::park();
    }
}

fn stuck(pool: Builder) -> Executor {
    let pool = pool.build().unwrap();
    pool.execute(park_for_ever).unwrap();
    pool.wait_at_rest(DEADLINE).unwrap();
    pool
}

fn main_returns() {
    fill(&Executor::builder("test").build().unwrap());
}

fn pools_are_static_or_leaked() {
    static POOL: LazyLock<Executor> = LazyLock::new(|| pool(1).build().unwrap());
    fill(&POOL);
    fill(Box::leak(Box::new(pool(1).build().unwrap())));
}

fn main_panics() {
    main_returns();
    std::panic::resume_unwind(Box::new(()));
}

fn main_calls_exit() {
    let pool = pool(1).build().unwrap();
    fill(&pool);
    process::exit(3);
}

fn exit_from_one_of(threads: usize) {
    let (pool, (go, gate)) = (pool(threads).build().unwrap(), mpsc::channel());
    pool.execute(move || process::exit(gate.recv().unwrap()))
        .unwrap();
    fill(&pool);
    drop(pool);
    go.send(3).unwrap();
    park_for_ever();
}

fn a_worker_calls_exit() {
    exit_from_one_of(2);
}

fn the_only_worker_calls_exit() {
    exit_from_one_of(1);
}

fn tasks_submit_to_each_others_pools() {
    fn pass(to: Executor, from: Executor, left: usize) {
        if left > 0 {
            let next = to.clone();
            to.execute(move || {
                work();
                pass(from, next, left - 1);
            })
            .unwrap();
        }
    }
    pass(pool(1).build().unwrap(), pool(1).build().unwrap(), TASKS);
}

fn a_task_fails() {
    let fail = || {
        thread::sleep(Duration::from_millis(20));
        Err("late")
    };
    pool(1).build().unwrap().execute(fallible(fail)).unwrap();
}

fn a_room_is_unused() {
    let pool = pool(1).build().unwrap();
    let _room = pool.try_room().unwrap();
    process::exit(3);
}

fn the_deadline_passes() {
    let pool = pool(1)
        .exit_timeout(Duration::from_millis(10))
        .build()
        .unwrap();
    let (locked, is_locked) = mpsc::channel();
    let holds_stderr = move || {
        let _lock = std::io::stderr().lock();
        locked.send(()).unwrap();
        park_for_ever();
    };
    pool.execute(holds_stderr).unwrap();
    is_locked.recv().unwrap();
    fill(&pool);
}

fn pools_share_the_deadline() {
    // One after another, these would outlast the watchdog.
    (0..TASKS).for_each(|_| _ = stuck(pool(1).exit_timeout(Duration::from_secs(1))));
}

fn the_pool_was_stopped() {
    let pool = stuck(pool(1));
    fill(&pool);
    pool.shutdown_now();
}

fn termination_was_waited_for() {
    let pool = stuck(pool(1));
    fill(&pool);
    pool.shutdown();
    pool.wait_terminated(Duration::from_millis(1)).unwrap_err();
}

async fn fill_with_sleepers(executor: Builder) {
    let executor = executor.build().unwrap();
    for _ in 0..TASKS {
        let sleeper = async { tokio::time::sleep(2 * DEADLINE).await };
        executor.execute_async(sleeper).await.unwrap();
    }
    executor.at_rest(DEADLINE).await.unwrap();
    // A future that is being polled for the first time just as its runtime goes meets tokio's
    // panic, whose message would be printed.
    std::panic::set_hook(Box::new(|_| ()));
}

#[tokio::main]
async fn the_runtime_goes_first() {
    fill_with_sleepers(pool(2)).await;
}

#[tokio::main]
async fn the_runtime_of_tokio_tasks_goes_first() {
    let runtime = tokio::runtime::Handle::current();
    fill_with_sleepers(Executor::builder("test").tokio_tasks(runtime, TASKS)).await;
}

#[cfg(target_os = "linux")]
fn a_forked_child_waits_for_its_own_pools() {
    std::mem::forget(stuck(pool(1)));
    // The parent ends here, without its exit hook.
    nix::unistd::daemon(true, true).unwrap();
    start_watchdog();
    main_returns();
}

/// Returns once the thread is past its start-up, during which a fork would not be safe.
fn start_watchdog() {
    let (started, has_started) = mpsc::channel();
    thread::spawn(move || {
        started.send(()).unwrap();
        thread::sleep(DEADLINE);
        println!("hung");
        process::abort();
    });
    has_started.recv().unwrap();
}

fn main() {
    if let Ok(name) = env::var("EXIT_CASE") {
        start_watchdog();
        return (cases().iter().find(|case| case.name == name).unwrap().main)();
    }
    for case in cases() {
        let mut child = Command::new(env::current_exe().unwrap());
        let output = child.env("EXIT_CASE", case.name).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        assert_eq!(
            (
                output.status.code(),
                text(output.stdout),
                text(output.stderr)
            ),
            (Some(case.code), "ran\n".repeat(case.ran), case.stderr),
            "{}",
            case.name
        );
        println!("{}: ok", case.name);
    }
}
