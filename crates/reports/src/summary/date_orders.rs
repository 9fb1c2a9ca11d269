//! Settles which order each field's dates are in.
//!
//! Alone, a date with its day and month swapped looks like one in another form: some `order` forgives it. But a field has
//! one order, so only the wrong answers that need the same order as most others are near misses.

use std::collections::HashMap;

use evaluators::FieldOptions;
use json::Map;

/// The fields in which a wrong answer needs an order, and whether that is day first.
pub(crate) struct NeededOrders(Vec<(String, bool)>);

impl NeededOrders {
    pub(crate) fn of(entries: &Map<FieldOptions>) -> Self {
        let mut orders = Vec::new();
        for (path, options) in entries.iter() {
            if let Some(is_day_first) = options.is_day_first() {
                orders.push((path.clone(), is_day_first));
            }
        }
        Self(orders)
    }
}

#[derive(Default)]
pub(crate) struct OrderVotes(HashMap<(String, bool), u64>);

impl OrderVotes {
    pub(crate) fn add(&mut self, needed: &NeededOrders, count: u64) {
        for order in &needed.0 {
            *self.0.entry(order.clone()).or_default() += count;
        }
    }

    /// In a tie, neither order is admitted.
    pub(crate) fn admit(&self, needed: &NeededOrders) -> bool {
        needed.0.iter().all(|(path, is_day_first)| {
            let votes = |is_day_first| self.0.get(&(path.clone(), is_day_first));
            votes(*is_day_first) > votes(!is_day_first)
        })
    }
}
