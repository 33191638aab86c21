//! The server's own client. It prints times, but judges only answers and counts.

use std::collections::HashSet;
use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::time::Instant;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::ledger::Ledger;
use crate::{Args, load};

pub async fn run(
    args: &Args,
    address: SocketAddr,
    threads: usize,
    ledger: &Ledger,
) -> Result<(), Box<dyn Error>> {
    let expected = sieve(args.small as usize);
    let small_requests = async |label: &str| {
        let mut times = Vec::new();
        for _ in 0..args.requests {
            let start = Instant::now();
            let count = answer(send(address, args.small.into()).await?).await?;
            times.push(start.elapsed());
            if count != expected {
                return Err(format!("{count} primes below {}, not {expected}", args.small).into());
            }
        }
        println!("{label:<24}{}", load::percentiles(times));
        Ok::<_, Box<dyn Error>>(())
    };

    println!("\n{:<24}{}", "small requests", load::PERCENTILES);
    small_requests("alone").await?;

    // This would take millennia. The small requests start once no thread is left idle.
    let large = send(address, u64::MAX).await?;
    let has_every_thread = |joined: &HashSet<_>| joined.len() >= threads;
    ledger.until(|now| now.cancelled > 0 || now.running.values().any(has_every_thread)).await;
    small_requests("beside a large one").await?;
    let before = ledger.counts();
    if before.running.len() != 1 || before.cancelled > 0 {
        return Err(format!("the large request did not outlast the small ones: {ledger}").into());
    }

    // Each thread may finish the chunk that it is in, and no other.
    drop(large);
    let after = ledger.until(|now| now.running.is_empty() || now.late_chunks > threads).await;
    if after.late_chunks > threads || after.cancelled != 1 {
        return Err(format!("the large request's work went on without its client: {ledger}").into());
    }

    let tested = ledger.tested();
    small_requests("after it was dropped").await?;
    if ledger.tested() - tested != u64::from(args.requests) * u64::from(args.small) {
        return Err(
            format!("the numbers tested are not those of the small requests: {ledger}").into()
        );
    }

    println!(
        "\n{} small requests finished beside one that ran on all {threads} threads",
        args.requests
    );
    println!(
        "its work stopped when its client hung up; chunks that ended later: {}",
        after.late_chunks
    );
    Ok(())
}

/// Asks for the number of primes below `below`, on a connection of its own.
async fn send(address: SocketAddr, below: u64) -> io::Result<TcpStream> {
    let mut stream = TcpStream::connect(address).await?;
    let request =
        format!("GET /primes/{below} HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n");
    stream.write_all(request.as_bytes()).await?;
    Ok(stream)
}

async fn answer(mut stream: TcpStream) -> Result<usize, Box<dyn Error>> {
    let mut response = String::new();
    stream.read_to_string(&mut response).await?;
    let parts = response.strip_prefix("HTTP/1.1 200 ").and_then(|rest| rest.split_once("\r\n\r\n"));
    let count = parts.and_then(|(_, body)| body.trim_end().parse().ok());
    Ok(count.ok_or_else(|| format!("the response is not a count: {response:?}"))?)
}

/// The number of primes below `below`, by another method than the server's.
fn sieve(below: usize) -> usize {
    let mut is_composite = vec![false; below];
    for factor in 2..=below.isqrt() {
        if !is_composite[factor] {
            (factor * factor..below).step_by(factor).for_each(|n| is_composite[n] = true);
        }
    }
    is_composite.iter().skip(2).filter(|&&is_composite| !is_composite).count()
}
