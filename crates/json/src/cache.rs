//! Keeps what is costly to work out from a text, such as a compiled schema or an indexed document.

use std::sync::{Mutex, MutexGuard, PoisonError};

use lru::LruCache;

const MOST_ENTRIES: usize = 1024;
const MOST_BYTES: usize = 16 << 20;
/// This many stay however large they are, so that one huge document is not read again for each case.
const ALWAYS_KEPT: usize = 4;

/// Values by a text, shared between threads. Those that were not used for longest make room, so that a stream with a new
/// text on each line does not grow without end.
#[derive(Debug)]
pub struct Cache<V>(Mutex<Entries<V>>);

#[derive(Debug)]
struct Entries<V> {
    /// Each value with its size.
    values: LruCache<Box<str>, (V, usize)>,
    bytes: usize,
}

impl<V: Clone> Cache<V> {
    /// The value for a text, if it is kept.
    pub fn get(&self, key: &str) -> Option<V> {
        self.entries()
            .values
            .get(key)
            .map(|(value, _)| value.clone())
    }

    /// The value for a text, which is made if it is not kept. It counts as large as the text.
    pub fn get_or_make<E>(&self, key: &str, make: impl FnOnce() -> Result<V, E>) -> Result<V, E> {
        match self.get(key) {
            Some(value) => Ok(value),
            None => Ok(self.keep(key, make()?, key.len())),
        }
    }

    /// Keeps a value of this size. If another thread was first, its value stands and is returned.
    pub fn keep(&self, key: &str, value: V, bytes: usize) -> V {
        let mut entries = self.entries();
        if let Some((first, _)) = entries.values.get(key) {
            return first.clone();
        }
        entries.values.put(key.into(), (value.clone(), bytes));
        entries.bytes += bytes;
        while entries.is_overfull()
            && let Some((_, (_, freed))) = entries.values.pop_lru()
        {
            entries.bytes -= freed;
        }
        value
    }

    fn entries(&self) -> MutexGuard<'_, Entries<V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<V> Entries<V> {
    fn is_overfull(&self) -> bool {
        let count = self.values.len();
        count > MOST_ENTRIES || (self.bytes > MOST_BYTES && count > ALWAYS_KEPT)
    }
}

impl<V> Default for Cache<V> {
    fn default() -> Self {
        Self(Mutex::new(Entries {
            values: LruCache::unbounded(),
            bytes: 0,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::{Cache, MOST_BYTES, MOST_ENTRIES};

    #[test]
    fn a_huge_value_in_use_outlasts_a_stream_of_others() {
        let cache = Cache::default();
        cache.keep("catalogue", 0, 2 * MOST_BYTES);
        for order in 1..100 {
            cache.keep(&order.to_string(), order, 10);
            assert_eq!(cache.get("catalogue"), Some(0));
        }
        assert_eq!((cache.get("1"), cache.get("99")), (None, Some(99)));
    }

    #[test]
    fn many_small_values_are_bounded_and_a_failure_is_not_kept() {
        let cache = Cache::default();
        for number in 0..=MOST_ENTRIES {
            cache.keep(&number.to_string(), number, 1);
        }
        assert_eq!((cache.get("0"), cache.get("1")), (None, Some(1)));
        assert_eq!(cache.get_or_make("new", || Err("no")), Err("no"));
        assert_eq!(cache.get_or_make("new", || Ok::<_, ()>(5)), Ok(5));
        assert_eq!(cache.get_or_make("new", || Err(())), Ok(5));
    }
}
