//! Pairs the items of an ordered list, so that one dropped item is one fault.

use itertools::{EitherOrBoth, Itertools};
use json::Node;

use super::{Agreement, Comparer, MOST_PAIRS, Pair, cost_of_omitting};
use crate::answer::Expected;

pub(super) fn by_position<'a>(expected: &'a [Expected], given: &[Node<'a>]) -> Vec<Pair<'a>> {
    let pair = |items| match items {
        EitherOrBoth::Both(expected, given) => Pair::Both(expected, given),
        EitherOrBoth::Left(expected) => Pair::Omitted(expected),
        EitherOrBoth::Right(given) => Pair::Invented(given),
    };
    expected
        .iter()
        .zip_longest(given.iter().copied())
        .map(pair)
        .collect()
}

#[derive(Clone, Copy)]
enum Move {
    Pair,
    Omit,
    Invent,
}

impl<'a> Comparer<'a> {
    /// The pairs with the fewest faults that keep both orders. Among equals, items pair as early as they can.
    pub(super) fn align(&self, expected: &'a [Expected], given: &[Node<'a>]) -> Vec<Pair<'a>> {
        let is_right = |(expected, given): &(&'a Expected, &Node<'a>)| {
            self.agreement(expected, **given).faults == 0
        };
        let start = expected.iter().zip(given).take_while(is_right).count();
        let mut pairs = by_position(&expected[..start], &given[..start]);
        let expected = &expected[start..];
        let given = &given[start..];
        if expected.is_empty() || given.is_empty() {
            pairs.extend(by_position(expected, given));
            return pairs;
        }

        let inventing: Vec<_> = given
            .iter()
            .map(|item| self.cost_of_inventing(*item))
            .collect();
        let cheapest = expected
            .iter()
            .map(cost_of_omitting)
            .chain(inventing.iter().copied())
            .min()
            .unwrap_or(0);
        let unpaired = expected.len().abs_diff(given.len());
        let mut best = by_position(expected, given);
        let mut slack = 2;
        while expected.len() * (unpaired + 2 * slack).min(given.len()) <= MOST_PAIRS {
            let faults;
            (best, faults) = self.align_in_band(expected, given, &inventing, slack);
            // To leave the band takes so many unpaired items that it cannot do better.
            let least_outside = (unpaired + 2 * slack + 2) * cheapest as usize;
            if (faults as usize) < least_outside || slack >= expected.len().min(given.len()) {
                break;
            }
            slack *= 4;
        }
        pairs.extend(best);
        pairs
    }

    /// Tries the pairs that stray at most `slack` from the way between the two starts and the two ends. Returns their faults too.
    fn align_in_band(
        &self,
        expected: &'a [Expected],
        given: &[Node<'a>],
        inventing: &[u32],
        slack: usize,
    ) -> (Vec<Pair<'a>>, u32) {
        let behind = expected.len().saturating_sub(given.len()) + slack;
        let ahead = given.len().saturating_sub(expected.len()) + slack;
        let band = |row: usize| row.saturating_sub(behind)..=(row + ahead).min(given.len());

        // Each cell has the best that the items from there on can do. A row of `moves` runs backwards.
        let mut below = vec![None::<Agreement>; given.len() + 2];
        let mut current = below.clone();
        let mut moves = vec![Vec::new(); expected.len() + 1];
        for row in (0..=expected.len()).rev() {
            current[band(row).end() + 1] = None;
            for column in band(row).rev() {
                let mut best: Option<(Agreement, Move)> = None;
                let mut consider = |mut rest: Agreement, own: Agreement, next: Move| {
                    rest += own;
                    if best.is_none_or(|(best, _)| rest.rank() < best.rank()) {
                        best = Some((rest, next));
                    }
                };
                if let Some(item) = expected.get(row) {
                    if let Some(rest) = below[column + 1] {
                        consider(rest, self.agreement(item, given[column]), Move::Pair);
                    }
                    if let Some(rest) = below[column] {
                        consider(rest, Agreement::faults(cost_of_omitting(item)), Move::Omit);
                    }
                }
                if let Some(rest) = current[column + 1] {
                    consider(rest, Agreement::faults(inventing[column]), Move::Invent);
                }
                // Only the two ends have no move.
                let (agreement, next) = best.unwrap_or((Agreement::default(), Move::Pair));
                current[column] = Some(agreement);
                moves[row].push(next);
            }
            std::mem::swap(&mut below, &mut current);
        }

        let mut pairs = Vec::new();
        let mut row = 0;
        let mut column = 0;
        while row < expected.len() || column < given.len() {
            let pair = match moves[row][band(row).end() - column] {
                Move::Pair => Pair::Both(&expected[row], given[column]),
                Move::Omit => Pair::Omitted(&expected[row]),
                Move::Invent => Pair::Invented(given[column]),
            };
            row += usize::from(!matches!(pair, Pair::Invented(_)));
            column += usize::from(!matches!(pair, Pair::Omitted(_)));
            pairs.push(pair);
        }
        (pairs, below[0].map_or(0, |whole| whole.faults))
    }
}
