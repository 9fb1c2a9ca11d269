//! `run`.

use anyhow::Result;
use guard_core::Guard;
use reports::summary::{Status, Summary, failed_cases};
use reports::wording;
use store::{Outcome, Store};
use suites::run::{RunOptions, Runner, dry_run, environment};
use suites::suite::{CaseChoice, Options, Overrides, Suite};

use super::export::Outputs;
use crate::args::{Common, RunArgs};
use crate::screen::{BAD, NOTE, STRONG, Screen, progress_bar};
use crate::{Exit, report};

pub(super) fn run(arguments: &RunArgs, common: &Common, screen: &mut Screen) -> Result<Exit> {
    let outputs = Outputs::new(&arguments.output)?;
    let environment = environment()?;
    let RunArgs {
        repairs,
        max_tokens,
        temperature,
        rpm,
        timeout,
        repeat,
        ..
    } = *arguments;
    let overrides = Overrides {
        options: Options {
            model: arguments.model.clone(),
            repairs,
            max_tokens,
            temperature,
            rpm,
            timeout,
            ..Options::default()
        },
        guard: arguments.guard.as_ref().map(Guard::load).transpose()?,
        repeat,
        conditions: arguments.condition.clone(),
    };
    let runner = match &arguments.resume {
        Some(name) => Runner::resume(
            Store::open_existing(&common.store)?,
            name,
            &overrides,
            &environment,
        )?,
        None => {
            let suite = chosen_cases(arguments, &overrides, common)?;
            outputs.spare_inputs(&common.store, &suite.plan)?;
            if arguments.dry_run {
                let (requests, notes) = dry_run(&suite, &environment)?;
                for note in notes.iter().chain(&wording::unread_keys(&suite.plan)) {
                    Screen::tell(NOTE, "note", note);
                }
                if common.json {
                    screen.json(&requests)
                } else {
                    report::requests(screen, &requests, suite.plan.repeat)
                }?;
                return Ok(Exit::Passed);
            }
            Runner::start(|| Store::open(&common.store), suite, &environment)?
        }
    };
    let run = runner.run().clone();
    outputs.spare_inputs(&common.store, &run.plan)?;
    for note in run.plan.notes.iter().chain(&run.plan.guard_notes) {
        Screen::tell(NOTE, "note", note);
    }
    if arguments.cache && runner.calls_an_agent() {
        Screen::tell(
            NOTE,
            "note",
            "--cache does not serve an agent, whose code may have changed; it is called every time",
        );
    }

    let bar = progress_bar(run.plan.planned_results(), "{pos}/{len}");
    let mut failed = 0;
    let progress = |outcome: &Outcome| {
        if !outcome.passed() {
            failed += 1;
            bar.set_message(format!("{failed} failed"));
        }
        bar.inc(1);
    };
    let options = RunOptions {
        concurrency: arguments.jobs.get(),
        cache: arguments.cache,
    };
    let runtime = super::runtime()?;
    let ending = runtime.block_on(async {
        runner
            .finish(&options, super::termination(), progress)
            .await
    });
    // A look-up of a host's name cannot be cancelled, and must not hold up the exit.
    runtime.shutdown_background();
    bar.finish_and_clear();
    let ending = ending?;

    for reason in ending.stopped.iter() {
        Screen::tell(BAD, "stopped", reason);
    }
    if ending.summary.status == Status::Incomplete && ending.summary.can_resume {
        Screen::tell(
            STRONG,
            "to go on",
            &format!("replyguard run --resume {}{}", run.id, common.store_flag()),
        );
    }
    let store = Store::read_only(&common.store)?;
    let exported = outputs.write(&store, &run);
    if common.json {
        screen.json(&ending.summary)?
    } else {
        report::summary_of_calls(screen, &store, &run, &ending.summary)?
    }
    exported.map(|()| ending.summary.status.into())
}

fn chosen_cases(arguments: &RunArgs, overrides: &Overrides, common: &Common) -> Result<Suite> {
    let mut suite = Suite::load(arguments.suite.clone().unwrap_or_default(), overrides)?;
    let mut failed = None;
    if let Some(name) = &arguments.failed_in {
        let store = Store::read_only(&common.store)?;
        let (earlier, named) = store.find_with_condition(name)?;
        let summary = Summary::of(&store, &earlier)?;
        // A case that failed only under a condition which is not run now has nothing to show.
        let now = suite
            .plan
            .conditions
            .iter()
            .map(|condition| condition.name.as_str());
        let conditions: Vec<_> = match named {
            Some(name) => vec![summary.condition(name)?.condition.as_str()],
            None => now.filter(|name| summary.condition(name).is_ok()).collect(),
        };
        failed = Some(failed_cases(&store, &earlier, &conditions)?);
    }
    suite.select(&CaseChoice {
        patterns: arguments.case.clone(),
        tags: arguments.tag.clone(),
        among: failed,
        limit: arguments.limit,
    })?;
    Ok(suite)
}
