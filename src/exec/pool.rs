//! The threads of one call.
//!
//! The pool is joined before the call returns: a pool that outlived it would hang a forked child.
//! Nothing outside this file touches rayon, so its global pool never starts.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{Cancel, Monitor, Progress, Stage, buffer};
use crate::{Error, Result};

const REPORT_EVERY: Duration = Duration::from_millis(20);
/// Elementary steps that take about as long as starting and joining a thread.
const WORK_PER_THREAD: usize = 100_000;

pub(crate) struct Exec<'a> {
    helpers: Option<&'a ThreadPool>,
    /// Those that have no work. A task that runs tasks of its own takes only these, and so never waits for the busy.
    idle_helpers: AtomicUsize,
    monitor: Monitor<'a>,
    stopped: AtomicBool,
    progress: Mutex<(Progress, Instant)>,
}

impl Exec<'_> {
    /// Runs `job` on the calling thread, with helpers to make up `threads` (0: one a core).
    /// `work`, a rough count of elementary steps, keeps small jobs from paying for threads.
    pub(crate) fn run<R>(
        threads: usize,
        work: usize,
        monitor: &Monitor,
        job: impl FnOnce(&Exec) -> Result<R>,
    ) -> Result<R> {
        let (mut job, mut result) = (Some(job), None);
        Self::start(threads, work, monitor, &mut |exec| result = job.take().map(|job| job(exec)))?;
        result.expect("the job has run")
    }

    /// Not generic, so that the library holds one copy of the code that builds a pool.
    fn start(threads: usize, work: usize, monitor: &Monitor, job: &mut dyn FnMut(&Exec)) -> Result<()> {
        let threads = match (threads, work / WORK_PER_THREAD) {
            (_, 0 | 1) => 1,
            (0, useful) => thread::available_parallelism().map_or(1, usize::from).min(useful),
            (asked, useful) => asked.min(useful),
        };
        let mut start = |helpers: Option<&ThreadPool>| {
            let idle = Progress { stage: Stage::Reading, done: 0, total: 0 };
            let progress = Mutex::new((idle, Instant::now()));
            let idle_helpers = AtomicUsize::new(threads - 1);
            let exec =
                Exec { helpers, idle_helpers, monitor: *monitor, stopped: AtomicBool::new(false), progress };
            exec.check().map(|()| job(&exec))
        };
        if threads == 1 {
            return start(None);
        }
        // Declared before the pool, whose drop tells the threads to end.
        let mut started = Joined(Vec::new());
        let pool = ThreadPoolBuilder::new()
            .num_threads(threads - 1)
            .spawn_handler(|helper| {
                thread::Builder::new().spawn(|| helper.run()).map(|it| started.0.push(it))
            })
            .build()
            .map_err(|cause| Error::Resources(format!("cannot start {threads} threads: {cause}")))?;
        start(Some(&pool))
    }

    /// Runs `job` on the calling thread alone, unwatched.
    pub(crate) fn inline<R>(job: impl FnOnce(&Exec) -> Result<R>) -> Result<R> {
        Self::run(1, 0, &Monitor::default(), job)
    }

    pub(crate) fn threads(&self) -> usize {
        1 + self.helpers.map_or(0, ThreadPool::current_num_threads)
    }

    /// Fails once the job is cancelled. Cheap enough for an inner loop.
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        if self.stopped.load(Ordering::Relaxed) || self.monitor.cancel.is_some_and(Cancel::is_cancelled) {
            return Err(Error::Cancelled);
        }
        Ok(())
    }

    /// As [`check`](Self::check), in a loop whose every 1,024th step gives the caller's callback a turn.
    #[inline]
    pub(crate) fn check_at(&self, step: usize) -> Result<()> {
        if step.is_multiple_of(1024) { self.advance(0) } else { self.check() }
    }

    /// As [`check`](Self::check), around a pass over `items`. If those are many, the caller's callback gets a turn.
    #[inline]
    pub(crate) fn check_for(&self, items: usize) -> Result<()> {
        if items > 20_000 { self.advance(0) } else { self.check() }
    }

    /// Starts a stage of `total` steps.
    pub(crate) fn stage(&self, stage: Stage, total: usize) -> Result<()> {
        lock(&self.progress).0 = Progress { stage, done: 0, total: total as u64 };
        self.report(0, true)
    }

    /// Counts finished steps, reports if it is time to, and checks for cancellation.
    pub(crate) fn advance(&self, steps: usize) -> Result<()> {
        self.report(steps, false)
    }

    fn report(&self, steps: usize, at_once: bool) -> Result<()> {
        if let Some(callback) = self.monitor.progress {
            let mut state = lock(&self.progress);
            state.0.done += steps as u64;
            let (progress, reported) = *state;
            let finished = steps > 0 && progress.done == progress.total;
            if self.is_on_calling_thread() && (at_once || finished || reported.elapsed() >= REPORT_EVERY) {
                state.1 = Instant::now();
                drop(state);
                if !self.stopped.load(Ordering::Relaxed) && callback(progress).is_break() {
                    self.stopped.store(true, Ordering::Relaxed);
                }
            }
        }
        self.check()
    }

    fn is_on_calling_thread(&self) -> bool {
        self.helpers.is_none_or(|pool| pool.current_thread_index().is_none())
    }

    /// Runs `work` on every task, in any order. Each thread that takes a task first makes its own
    /// state with `init`; those states come back, in no fixed order.
    pub(crate) fn for_each<T, S: Send>(
        &self,
        tasks: impl Iterator<Item = T> + Send,
        init: impl Fn() -> Result<S> + Sync,
        work: impl Fn(&mut S, T) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let threads = self.threads().min(tasks.size_hint().1.unwrap_or(usize::MAX));
        let (tasks, states) = (Mutex::new(tasks), Mutex::new(Vec::new()));
        self.try_on_threads(threads, &|first_error| {
            let mut state = None;
            while first_error.get().is_none() {
                let Some(task) = lock(&tasks).next() else { break };
                let state = match &mut state {
                    Some(state) => state,
                    empty => empty.insert(init()?),
                };
                work(state, task)?;
                self.advance(0)?;
            }
            lock(&states).extend(state);
            Ok(())
        })?;
        Ok(states.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    /// The results of `work` on `0..count`, in order.
    pub(crate) fn map<S: Send, R: Send>(
        &self,
        count: usize,
        init: impl Fn() -> Result<S> + Sync,
        work: impl Fn(&mut S, usize) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let mut results = buffer::collect((0..count).map(|_| None))?;
        self.for_each(results.iter_mut().enumerate(), init, |state, (index, slot)| {
            *slot = Some(work(state, index)?);
            Ok(())
        })?;
        buffer::collect(results.into_iter().flatten())
    }

    /// Returns the first error of any thread. `body` is shown it, so that it can stop early.
    fn try_on_threads(
        &self,
        threads: usize,
        body: &(dyn Fn(&OnceLock<Error>) -> Result<()> + Sync),
    ) -> Result<()> {
        let first_error = OnceLock::new();
        self.on_threads(threads, &|| {
            if let Err(error) = body(&first_error) {
                first_error.get_or_init(|| error);
            }
        });
        self.report(0, false)?;
        first_error.into_inner().map_or(Ok(()), Err)
    }

    fn on_threads(&self, threads: usize, body: &(dyn Fn() + Sync)) {
        let wanted = threads.saturating_sub(1);
        let take = |idle: usize| Some(idle.saturating_sub(wanted));
        let taken = self
            .idle_helpers
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, take)
            .map_or(0, |idle| idle.min(wanted));
        let Some(pool) = self.helpers.filter(|_| taken > 0) else { return body() };
        let busy = BusyHelpers { working: Mutex::new(taken), changed: Condvar::new() };
        pool.in_place_scope(|scope| {
            for _ in 0..taken {
                scope.spawn(|_| {
                    let _guard = BusyGuard(&busy, &self.idle_helpers);
                    body();
                });
            }
            body();
            // Only this thread can hear the callback cancel, and a helper's last task may be long.
            if self.monitor.progress.is_some() && self.is_on_calling_thread() {
                while busy.is_working_after(REPORT_EVERY) && self.advance(0).is_ok() {}
            }
        });
    }
}

/// The helpers that have not finished.
struct BusyHelpers {
    working: Mutex<usize>,
    changed: Condvar,
}

impl BusyHelpers {
    fn is_working_after(&self, wait: Duration) -> bool {
        let outcome = self.changed.wait_timeout_while(lock(&self.working), wait, |working| *working > 0);
        outcome.is_ok_and(|(_, wait)| wait.timed_out())
    }
}

/// Counts a helper as finished and as idle, even if it panics.
struct BusyGuard<'a>(&'a BusyHelpers, &'a AtomicUsize);

impl Drop for BusyGuard<'_> {
    fn drop(&mut self) {
        self.1.fetch_add(1, Ordering::Relaxed);
        *lock(&self.0.working) -= 1;
        self.0.changed.notify_one();
    }
}

/// Waits for threads to exit. A scope would only wait for their work, and leave them running destructors.
struct Joined(Vec<JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        self.0.drain(..).for_each(|thread| drop(thread.join()));
    }
}

/// A panic in one task is already on its way to the caller; the others need not add to it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::ops::ControlFlow;

    use super::*;

    #[test]
    fn results_keep_their_order() {
        let squares =
            Exec::run(3, usize::MAX, &Monitor::default(), |exec| exec.map(100, || Ok(()), |_, i| Ok(i * i)));
        assert_eq!(squares.unwrap(), (0..100).map(|i| i * i).collect::<Vec<_>>());
    }

    #[test]
    fn a_task_runs_tasks_of_its_own_while_every_helper_is_busy() {
        let (inner_ended, patience) = (AtomicBool::new(false), Instant::now() + Duration::from_secs(60));
        let (caller, helper_started) = (thread::current().id(), AtomicBool::new(false));
        let wait_for = |flag: &AtomicBool| {
            while !flag.load(Ordering::Relaxed) {
                assert!(Instant::now() < patience);
                thread::yield_now();
            }
        };
        let job = |exec: &Exec| {
            let task = |_: &mut (), _| {
                if thread::current().id() == caller {
                    wait_for(&helper_started);
                    assert_eq!(exec.map(3, || Ok(()), |(), i| Ok(i))?, [0, 1, 2]);
                    inner_ended.store(true, Ordering::Relaxed);
                } else {
                    helper_started.store(true, Ordering::Relaxed);
                    wait_for(&inner_ended);
                }
                Ok(())
            };
            exec.for_each(0..2, || Ok(()), task)
        };
        Exec::run(2, usize::MAX, &Monitor::default(), job).unwrap();
    }

    #[test]
    fn a_failed_task_fails_the_job() {
        let result = Exec::run(3, usize::MAX, &Monitor::default(), |exec| {
            exec.map(100, || Ok(()), |_, i| if i == 40 { Err(Error::Data("forty".into())) } else { Ok(i) })
        });
        assert_eq!(result.unwrap_err().to_string(), "forty");
    }

    #[test]
    fn progress_stays_on_the_calling_thread_and_can_cancel() {
        let caller = thread::current().id();
        let progress = |progress: Progress| {
            assert_eq!(thread::current().id(), caller);
            if progress.done > 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let monitor = Monitor { progress: Some(&progress), cancel: None };
        let result = Exec::run(3, usize::MAX, &monitor, |exec| {
            exec.stage(Stage::Training, 0)?;
            exec.for_each(std::iter::repeat(()), || Ok(()), |_, ()| exec.advance(1))
        });
        assert!(matches!(result, Err(Error::Cancelled)));
    }

    #[test]
    fn the_callback_can_cancel_while_only_a_helper_works() {
        let (caller, helper_started) = (thread::current().id(), AtomicBool::new(false));
        let (turns, patience) = (Mutex::new(0), Instant::now() + Duration::from_secs(60));
        // The caller's own task and its end give it fewer turns than this.
        let progress = |_| {
            *lock(&turns) += 1;
            if *lock(&turns) > 3 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let monitor = Monitor { progress: Some(&progress), cancel: None };
        let result = Exec::run(2, usize::MAX, &monitor, |exec| {
            let task = |_: &mut (), _| {
                let is_helper = thread::current().id() != caller;
                helper_started.fetch_or(is_helper, Ordering::Relaxed);
                while (is_helper || !helper_started.load(Ordering::Relaxed)) && Instant::now() < patience {
                    exec.check()?;
                    thread::yield_now();
                }
                Ok(())
            };
            exec.for_each(0..2, || Ok(()), task)
        });
        assert!(matches!(result, Err(Error::Cancelled)));
    }
}
