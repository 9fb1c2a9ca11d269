//! `review`.

use std::path::Path;

use anyhow::Result;
use reports::review::{Review, Rubric, write_sheet};
use store::Store;
use suites::labelling::{label_by_model, read_sheet};
use suites::run::{environment, model_for};
use suites::suite::Options;
use words::count;

use crate::args::{Common, ReviewArgs};
use crate::screen::{BAD, STRONG, Screen, progress_bar};
use crate::{Exit, report};

pub(super) fn review(arguments: &ReviewArgs, common: &Common, screen: &mut Screen) -> Result<Exit> {
    let adds_labels = arguments.labels.is_some() || arguments.model.is_some();
    let mut store = if adds_labels {
        Store::open_existing(&common.store)
    } else {
        Store::read_only(&common.store)
    }?;
    let run = store.find(&arguments.run)?;
    let open = |store: &Store| {
        anyhow::Ok(Review::open(
            store,
            &run,
            Rubric::load(arguments.rubric.as_deref())?,
        )?)
    };
    let mut review = open(&store)?;
    let mut exit = Exit::Passed;
    if let Some(file) = &arguments.output {
        anyhow::ensure!(
            !file.exists(),
            "{} exists already and may hold labels; choose another name",
            file.display()
        );
        reports::export::to_file(file, |out| write_sheet(&review, out))?;
        let sentences = count(review.candidates().count(), "sentence");
        Screen::tell(
            STRONG,
            "wrote",
            &format!(
                "{sentences} to {0}. Fill in its label column, then give it back with --labels {0} --by NAME",
                file.display()
            ),
        );
    }
    if let Some((file, by)) = arguments.labels.as_ref().zip(arguments.by.as_ref()) {
        Screen::tell(
            STRONG,
            "stored",
            &count(read_sheet(&mut store, &review, file, by)?, "label"),
        );
    }
    if arguments.model.is_some() {
        exit = ask_model(arguments, &mut store, &review)?;
    }
    if adds_labels {
        review = open(&store)?;
    }
    if common.json {
        screen.json(&review.report())
    } else {
        report::review(screen, &review.report())
    }?;
    Ok(exit)
}

fn ask_model(arguments: &ReviewArgs, store: &mut Store, review: &Review) -> Result<Exit> {
    let options = Options {
        model: arguments.model.clone(),
        max_tokens: arguments.max_tokens,
        rpm: arguments.rpm,
        ..Options::default()
    };
    let model = model_for(&options, Path::new("."), &environment()?)?;
    let bar = progress_bar(review.candidates().count() as u64, "{pos}/{len}");
    let done = super::runtime()?.block_on(label_by_model(
        store,
        review,
        &model,
        arguments.jobs.get(),
        || bar.inc(1),
    ))?;
    bar.finish_and_clear();
    let Some(failure) = done.last_failure else {
        return Ok(Exit::Passed);
    };
    Screen::tell(
        BAD,
        "not labelled",
        &format!(
            "{}; run the same command again to try them. The last: {failure}",
            count(done.failed, "sentence")
        ),
    );
    Ok(Exit::Incomplete)
}
