//! An object whose last member is a long list, written an item a line and in flat memory.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::ser::SerializeSeq;
use serde::{Serialize, Serializer};
use serde_json::value::to_raw_value;

use crate::error::Error;

/// Writes `head`'s members, and then the items under `key`.
pub(crate) fn write_with_list<T: Serialize>(
    head: &impl Serialize,
    key: &str,
    items: impl Iterator<Item = Result<T, Error>>,
    out: &mut dyn Write,
) -> Result<(), Error> {
    #[derive(Serialize)]
    struct Whole<H, L> {
        #[serde(flatten)]
        head: H,
        #[serde(flatten)]
        list: L,
    }

    let list = LazyList {
        items: RefCell::new(items),
        failure: Cell::new(None),
    };
    let whole = Whole {
        head,
        list: BTreeMap::from([(key, &list)]),
    };
    let written = serde_json::to_writer_pretty(&mut *out, &whole);
    if let Some(error) = list.failure.take() {
        return Err(error);
    }
    written.map_err(io::Error::from)?;
    Ok(out.write_all(b"\n")?)
}

struct LazyList<I> {
    items: RefCell<I>,
    /// Why an item could not be had. serde can only carry it as text.
    failure: Cell<Option<Error>>,
}

impl<T: Serialize, I: Iterator<Item = Result<T, Error>>> Serialize for LazyList<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for item in &mut *self.items.borrow_mut() {
            match item {
                // As raw JSON it stays on one line.
                Ok(item) => list
                    .serialize_element(&to_raw_value(&item).map_err(serde::ser::Error::custom)?)?,
                Err(error) => {
                    self.failure.set(Some(error));
                    return Err(serde::ser::Error::custom("an item is missing"));
                }
            }
        }
        list.end()
    }
}

/// Writes one line of JSON Lines. These have no head, so each line says whether its run is incomplete.
pub(crate) fn write_line(
    content: &impl Serialize,
    run_incomplete: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    #[derive(Serialize)]
    struct Marked<T> {
        #[serde(flatten)]
        content: T,
        run_incomplete: bool,
    }

    // Made in memory first: serde's many small writes are slow through `dyn Write`.
    let mut json = if run_incomplete {
        serde_json::to_vec(&Marked {
            content,
            run_incomplete,
        })?
    } else {
        serde_json::to_vec(content)?
    };
    json.push(b'\n');
    out.write_all(&json)
}
