//! The statistics keep their promises, on seeded simulations and on published values.

use super::{Paired, Rate};
use fastrand::Rng;

const TRIALS: usize = 1500;

/// Each case has its own chance, so its repeats are correlated. The larger `spread`, the more; at 1 they always agree.
fn case_chance(random: &mut Rng, mean: f64, spread: f64) -> f64 {
    (1.0 - spread) * mean + spread * f64::from(random.f64() < mean)
}

fn passes(random: &mut Rng, chance: f64, repeats: u64) -> u64 {
    (0..repeats).filter(|_| random.f64() < chance).count() as u64
}

fn settings() -> impl Iterator<Item = (usize, u64, f64, f64)> {
    itertools::iproduct!([5, 20, 80], [1, 3, 10], [0.5, 0.9], [0.0, 0.7, 1.0])
}

#[test]
fn a_model_against_itself_raises_a_false_alarm_at_most_one_time_in_twenty() {
    let mut random = Rng::with_seed(8);
    let mut rates = Vec::new();
    for (cases, repeats, mean, spread) in settings() {
        let is_alarm = |_: &usize| {
            let mut paired = Paired::default();
            for _ in 0..cases {
                // Each side draws its own chance: repeats agree within a run, but not between runs.
                let [a, b] = [0; 2]
                    .map(|_| case_chance(&mut random, mean, spread))
                    .map(|chance| passes(&mut random, chance, repeats) as f64 / repeats as f64);
                paired.add_case(a, b);
            }
            paired.p_value() < 0.05
        };
        let alarms = (0..TRIALS / 3).filter(is_alarm).count() as f64 / (TRIALS / 3) as f64;
        // A rate of one in twenty would show as more than this in one sample of a thousand.
        let most = 0.05 + 3.1 * (0.05 * 0.95 / (TRIALS / 3) as f64).sqrt();
        assert!(
            alarms <= most,
            "{alarms} with {cases} cases, {repeats} repeats, {mean}, {spread}"
        );
        rates.push(alarms);
    }
    let overall = rates.iter().sum::<f64>() / rates.len() as f64;
    assert!(overall <= 0.05, "{overall}");
}

#[test]
fn the_intervals_cover_95_percent_on_average_and_90_at_worst() {
    let mut all_covered = [0, 0];
    let mut random = Rng::with_seed(9);
    for (cases, repeats, mean, spread) in settings() {
        let mut rate_covered = 0;
        let mut difference_covered = 0;
        for _ in 0..TRIALS {
            let mut rate = Rate::default();
            let mut paired = Paired::default();
            for _ in 0..cases {
                let [a, b] = [mean, mean - 0.2]
                    .map(|mean| case_chance(&mut random, mean, spread))
                    .map(|chance| passes(&mut random, chance, repeats));
                rate.add_case(a, repeats);
                paired.add_case(a as f64 / repeats as f64, b as f64 / repeats as f64);
            }
            let covers = |[low, high]: [f64; 2], truth| usize::from((low..=high).contains(&truth));
            rate_covered += covers(rate.interval().unwrap(), mean);
            difference_covered += covers(paired.interval(), -0.2);
        }
        // Counts are whole, so on five cases even Wilson's own interval dips to 92%.
        assert!(
            rate_covered.min(difference_covered) * 100 >= TRIALS * 90,
            "{rate_covered}, {difference_covered} with {cases}, {repeats}, {mean}, {spread}"
        );
        all_covered[0] += rate_covered;
        all_covered[1] += difference_covered;
    }
    let trials = TRIALS * settings().count();
    assert!(
        all_covered
            .iter()
            .all(|covered| covered * 100 >= trials * 95),
        "{all_covered:?} of {trials}"
    );
}

#[test]
fn one_repeat_gives_wilsons_interval_and_mcnemars_exact_test() {
    let mut rate = Rate::default();
    for case in 0..10 {
        rate.add_case(u64::from(case < 8), 1);
    }
    assert_eq!(
        rate.interval().unwrap().map(|end| (end * 1e4).round()),
        [4902.0, 9433.0]
    );

    let mut paired = Paired::default();
    for (a, b) in [(0.0, 1.0); 9]
        .into_iter()
        .chain([(1.0, 0.0); 2])
        .chain([(1.0, 1.0); 30])
    {
        paired.add_case(a, b);
    }
    assert!((paired.p_value() - 2.0 * (1.0 + 11.0 + 55.0) / 2048.0).abs() < 1e-12);
}

#[test]
fn unequal_differences_are_tested_exactly() {
    let mut paired = Paired::default();
    for difference in [1.0, 2.0 / 3.0, 2.0 / 3.0, -1.0 / 3.0] {
        paired.add_case(0.0, difference);
    }
    // Of the 16 ways to sign 3, 2, 2 and 1, four sum to 6 or more either way.
    assert!((paired.p_value() - 0.25).abs() < 1e-12);
}
