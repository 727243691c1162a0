//! Readings from Linux's `/proc`, and the report's lines.

use std::time::Instant;

/// User and system time of all of a process's threads, which Linux counts in hundredths of a second.
pub(crate) fn cpu_ms(pid: u32) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    stat.rsplit_once(") ")
        .unwrap()
        .1
        .split(' ')
        .skip(11)
        .take(2)
        .map(|ticks| ticks.parse::<f64>().unwrap() * 10.0)
        .sum()
}

/// `VmRSS:` is the memory resident now, and `VmHWM:` the most that has been.
pub(crate) fn memory_mib(pid: u32, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let kibibytes = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    kibibytes.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0
}

pub(crate) async fn median_ms(runs: usize, mut work: impl AsyncFnMut()) -> f64 {
    let mut times = Vec::new();
    for _ in 0..runs {
        let started = Instant::now();
        work().await;
        times.push(started.elapsed().as_secs_f64() * 1000.0);
    }
    median(times)
}

pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub(crate) fn report(what: &str, value: f64, unit: &str, target: Option<f64>) {
    let verdict = target
        .map(|target| format!("target {target:.1}: {}", if value <= target { "met" } else { "MISSED" }));
    println!("{what:<40}{value:>10.2} {unit:<5}{}", verdict.unwrap_or_default());
}
