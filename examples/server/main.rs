//! An HTTP server on loopback that counts primes: tokio does the I/O, and the pool does the work.
//!
//! ```sh
//! cargo run --release --example server -- --port 8080
//! curl 127.0.0.1:8080/primes/1000000
//! curl 127.0.0.1:8080/primes/1000000000000 --max-time 1   # Hanging up stops the work.
//! curl 127.0.0.1:8080/stats
//! ```
//!
//! A large request takes every thread, but all except the one that began it leave between chunks
//! when another request is waiting. So small requests get through as long as there are fewer large
//! ones than threads. With `--demo`, the program is its own client, and checks this.

mod demo;
mod ledger;
#[path = "../load.rs"]
mod load;

use std::error::Error;
use std::io;
use std::net::Ipv4Addr;
use std::process::{self, ExitCode};
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::get;
use clap::{Parser, value_parser};
use tokio::net::TcpListener;
use tokio::signal::ctrl_c;
use tokio::sync::oneshot;
use tussah::prelude::*;
use tussah::{CancelToken, Cancelled, ThreadPool, ThreadPoolBuilder};

use ledger::{Entry, Ledger};

/// Serves /primes/N, the number of primes below N, and /stats, on 127.0.0.1 until Ctrl-C.
#[derive(Parser)]
struct Args {
    /// The port to listen on; 0 for any that is free.
    #[arg(long, default_value_t = 0)]
    port: u16,
    /// Threads to use; 0 for TUSSAH_NUM_THREADS, or else one for each CPU.
    #[arg(long, default_value_t = 0)]
    threads: usize,
    /// Send it small requests, alone and beside an endless one, print their latency, and exit.
    #[arg(long)]
    demo: bool,
    /// Small requests in each part of the demo.
    #[arg(long, default_value_t = 200, requires = "demo", value_parser = value_parser!(u32).range(1..))]
    requests: u32,
    /// The N of a small request in the demo.
    #[arg(long, default_value_t = 2000, requires = "demo", value_parser = value_parser!(u32).range(..=100_000_000))]
    small: u32,
}

struct App {
    pool: ThreadPool,
    /// It is over every request's work, so that shutting down does not wait for a large one.
    closing: CancelToken,
    ledger: Ledger,
}

/// When the client hangs up, axum drops this future. That drops the handle, which cancels the task.
async fn primes(State(app): State<Arc<App>>, Path(below): Path<u64>) -> (StatusCode, String) {
    let (entry, _handler) = app.ledger.open();
    let closing = app.closing.clone();
    let task = app.pool.spawn_with_handle(move || closing.run(|| count_primes(below, &entry)));
    match task.await {
        Ok(Ok(count)) => (StatusCode::OK, format!("{count}\n")),
        Ok(Err(Cancelled)) => (StatusCode::SERVICE_UNAVAILABLE, "shutting down\n".to_owned()),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{error}\n")),
    }
}

fn count_primes(below: u64, entry: &Entry) -> Result<usize, Cancelled> {
    let count = (0..below)
        .into_par_iter()
        .with_progress(|numbers| entry.chunk_done(numbers))
        .filter(|&n| load::is_prime(n))
        .cancellable()
        .count();
    entry.close(count.is_ok());
    count
}

async fn stats(State(app): State<Arc<App>>) -> String {
    format!("{}\n", app.ledger)
}

/// Serves until `stop` is ready, and then until the open requests have had their answers.
async fn serve(
    listener: TcpListener,
    app: Arc<App>,
    stop: impl Future<Output = ()> + Send + 'static,
) -> io::Result<()> {
    let closing = app.closing.clone();
    let router = Router::new()
        .route("/primes/{below}", get(primes))
        .route("/stats", get(stats))
        .with_state(app);
    let close = async move {
        stop.await;
        closing.cancel();
    };
    axum::serve(listener, router).with_graceful_shutdown(close).await
}

fn main() -> ExitCode {
    match run(&Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("server: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: &Args) -> Result<(), Box<dyn Error>> {
    let pool = ThreadPoolBuilder::new().num_threads(args.threads).build()?;
    if args.demo && pool.current_num_threads() < 2 {
        return Err("--demo needs 2 or more threads: a large request keeps one to itself".into());
    }
    pool.warm_up()?;
    let app = Arc::new(App { pool, closing: CancelToken::new(), ledger: Ledger::default() });

    // One thread is enough for the I/O, since it does none of the work.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(listen(args, &app))?;
    drop(runtime);

    let App { pool, ledger, .. } = Arc::into_inner(app).expect("the handlers end with the runtime");
    pool.shutdown();
    println!("shut down: {ledger}");
    Ok(())
}

async fn listen(args: &Args, app: &Arc<App>) -> Result<(), Box<dyn Error>> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port))
        .await
        .map_err(|error| format!("cannot listen on port {}: {error}", args.port))?;
    let (address, threads) = (listener.local_addr()?, app.pool.current_num_threads());
    println!("listening on http://{address}; threads: {threads}");

    let (stop, stopped) = oneshot::channel();
    let server = tokio::spawn(serve(listener, Arc::clone(app), async { _ = stopped.await }));
    if args.demo {
        demo::run(args, address, threads, &app.ledger).await?;
    } else {
        ctrl_c().await?;
        // A client that has sent half a request can hold up the shutdown. A second Ctrl-C ends
        // that.
        tokio::spawn(async { ctrl_c().await.map(|()| process::exit(130)) });
    }
    _ = stop.send(());
    Ok(server.await??)
}
