//! Grading and the checks, through their public interface. Every reply here was written for its test.

mod checks;
mod lists;
mod methods;
mod near_misses;
mod readings;

use evaluators::{Evaluation, Grade, Grading, Submission};
use json::Value;
use json::files::Source;

/// `yaml` is what stands under `grading`.
fn grading(yaml: &str) -> Grading {
    Source::parse("grading.yaml", yaml.to_owned())
        .unwrap()
        .to()
        .unwrap()
}

#[track_caller]
fn grade(yaml: &str, expected: &str, reply: &str) -> Grade {
    let check = grading(yaml)
        .check(&Value::parse(expected).unwrap())
        .unwrap();
    let value = Value::parse(reply).ok().filter(|_| check.reads_json());
    match check.evaluate(&Submission::new(Some(reply), value.as_ref())) {
        Evaluation::Graded(grade) => grade,
        other => panic!("every method gives a grade, but this is {other:?}"),
    }
}

#[track_caller]
fn is_right(yaml: &str, expected: serde_json::Value, reply: &str) -> bool {
    grade(yaml, &expected.to_string(), reply)
        .failure_reason()
        .is_none()
}
