//! What guards have worked out about some documents.

use std::any::Any;
use std::sync::OnceLock;

/// Values by a key. It only grows, so that reading it takes no lock.
#[derive(Debug, Default)]
pub(super) struct Derived(OnceLock<Box<Link>>);

#[derive(Debug)]
struct Link {
    key: u64,
    held: Box<dyn Any + Send + Sync>,
    next: Derived,
}

impl Derived {
    #[inline]
    pub(super) fn get_or_make<T: Any + Send + Sync>(&self, key: u64, make: impl Fn() -> T) -> &T {
        let mut rest = self;
        loop {
            let link = rest.0.get_or_init(|| {
                Box::new(Link {
                    key,
                    held: Box::new(make()),
                    next: Self::default(),
                })
            });
            match link.held.downcast_ref() {
                Some(value) if link.key == key => return value,
                _ => rest = &link.next,
            }
        }
    }
}
