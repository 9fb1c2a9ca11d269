//! Times the library on a folder that `xtask/bench/make_replies.py` wrote. `cargo xtask bench` runs it.
//!
//! Arguments: the folder, and a guard's name, `floor` for a syntax scan alone, or `build` for building `insight@2`.
//! It prints microseconds for one reply or one build, as the best of 15 passes.

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use guard_core::{Documents, Guard, Layer};
use json::{Value, files};

#[derive(serde::Deserialize)]
struct Line {
    reply: String,
    stops_at: Option<Layer>,
}

fn best_of_passes(items: usize, mut pass: impl FnMut()) -> f64 {
    let timed = |_| {
        let start = Instant::now();
        pass();
        start.elapsed().as_secs_f64() * 1e6 / items as f64
    };
    (0..15).map(timed).fold(f64::INFINITY, f64::min)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect();
    let [folder, subject] = &arguments[..] else {
        println!("run this through `cargo xtask bench`");
        return Ok(());
    };
    let folder = Path::new(folder);
    let read = |name| {
        Ok::<_, json::LoadError>((
            name,
            files::read_document(&folder.join(format!("{name}.json")))?,
        ))
    };
    let documents = Documents::from_iter([read("summary")?, read("context")?]);
    let text = files::read_text(&folder.join("replies.jsonl"))?;
    let lines = text
        .lines()
        .map(|line| Ok(Value::parse(line)?.to()?))
        .collect::<Result<Vec<Line>, Box<dyn std::error::Error>>>()?;

    let microseconds = match subject.as_str() {
        "floor" => best_of_passes(lines.len(), || {
            lines.iter().for_each(|line| {
                _ = black_box(jiter::Jiter::new(line.reply.as_bytes()).next_skip())
            })
        }),
        "build" => best_of_passes(1, || drop(black_box(Guard::load("insight@2")))),
        name => {
            let guard = Guard::load(name)?;
            let check = |line: &Line| {
                let verdict = guard
                    .check(&*line.reply, &documents)
                    .expect("the documents are given");
                assert!(
                    verdict.layer == line.stops_at && verdict.warnings.is_empty(),
                    "wrong verdict: {verdict:?}"
                );
            };
            best_of_passes(lines.len(), || lines.iter().for_each(check))
        }
    };
    println!("{microseconds:.3}");
    Ok(())
}
