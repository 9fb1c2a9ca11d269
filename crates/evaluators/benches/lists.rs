//! Times grading on a folder that `xtask/bench/make_lists.py` wrote. `cargo xtask bench` runs it.
//!
//! Arguments: the folder, and a file with a `grading`. It prints microseconds for one case, as the best of 7 passes, and the
//! mean score. The time includes parsing the reply and preparing the expected answer.

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use evaluators::{Evaluation, Grading, Submission};
use json::{Value, files};

fn lines(file: &Path, key: &str) -> Result<Vec<Value>, Box<dyn Error>> {
    let mut values = Vec::new();
    for line in files::read_text(file)?.lines() {
        values.push(Value::parse(line)?.get(key).ok_or("a line lacks its key")?);
    }
    Ok(values)
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect();
    let [folder, grading] = &arguments[..] else {
        println!("run this through `cargo xtask bench`");
        return Ok(());
    };
    let folder = Path::new(folder);
    let grading: Grading = files::Source::read(&folder.join(grading))?.to()?;
    let answers = lines(&folder.join("cases.jsonl"), "expected")?;
    let replies = lines(&folder.join("replies.jsonl"), "reply")?;
    let mut best = f64::INFINITY;
    let mut score_sum = 0.0;
    for _ in 0..7 {
        score_sum = 0.0;
        let start = Instant::now();
        for (answer, reply) in answers.iter().zip(&replies) {
            let text = reply.node().as_str().ok_or("a reply is not text")?;
            let value = Value::parse(text)?;
            if let Evaluation::Graded(grade) = grading
                .check(answer)?
                .evaluate(&Submission::new(Some(text), Some(&value)))
            {
                score_sum += grade.score.unwrap_or(0.0);
            }
        }
        best = best.min(start.elapsed().as_secs_f64());
    }
    let cases = answers.len() as f64;
    println!("{:.3} {:.6}", best * 1e6 / cases, score_sum / cases);
    Ok(())
}
