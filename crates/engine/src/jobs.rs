//! Background work that one bad round cannot end.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

pub(crate) fn repeat<F>(
    name: &'static str,
    pause: Duration,
    stop: CancellationToken,
    round: impl Fn() -> F + Send + 'static,
) where
    F: Future<Output = ()> + Send + 'static,
{
    tokio::spawn(stop.run_until_cancelled_owned(async move {
        loop {
            if let Err(error) = tokio::spawn(round()).await {
                tracing::error!(job = name, %error, "a background job failed, and will run again");
            }
            tokio::time::sleep(pause).await;
        }
    }));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_job_that_panics_runs_again() {
        let (ran, mut rounds) = tokio::sync::mpsc::unbounded_channel();
        repeat("flaky", Duration::from_millis(1), CancellationToken::new(), move || {
            let ran = ran.clone();
            async move {
                ran.send(()).unwrap();
                panic!("a bad round");
            }
        });
        assert_eq!((rounds.recv().await, rounds.recv().await), (Some(()), Some(())));
    }
}
