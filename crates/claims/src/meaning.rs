//! What a word or a phrase of the tables can stand for.

/// What a word does to the number or date near it. `words.tsv` lists the words of each.
#[derive(Debug, Clone, Copy, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum WordRole {
    About,
    AboutAfter,
    Over,
    OverAfter,
    Under,
    UnderAfter,
    /// The number is a difference, which no document need hold.
    Change,
    ChangeAfter,
    /// The number may belong to another day than the one that is named.
    Compare,
    From,
    Not,
    /// What follows is advice or a supposition, not a statement about the data.
    Advice,
    /// The same, at the start of a sentence.
    Imperative,
    Total,
    Mean,
    /// A part of a series that we cannot work out.
    Part,
    Varies,
    Range,
    Between,
    And,
    Clause,
    /// It starts a new statement, which a date before it need not be about.
    Conjunction,
    /// The date bounds a period; it is not when the value was taken.
    LooseDate,
    LooseDateAfter,
    /// The number names a scale or a rank: "out of 5".
    ScaleName,
    Filler,
    Stop,
    /// A key that says nothing of what it holds.
    Generic,
    UnitKey,
    Ordinal,
    Half,
    Point,
    PercentOf,
    Am,
    Pm,
    Oclock,
    YearMark,
    MonthMark,
    DayMark,
    On,
    Abbreviation,
    Plain,
}

/// A unit. Names that share a row of `units.tsv` share one of these.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Unit {
    pub measures: &'static str,
    pub factor: f64,
    pub offset: f64,
    pub name: &'static str,
}

impl Unit {
    const DAY_SECONDS: f64 = 86_400.0;

    /// A value in this unit as one in another, if both measure the same thing.
    pub(crate) fn convert(&self, value: f64, to: &Self) -> Option<f64> {
        (self.measures == to.measures).then(|| {
            if self == to {
                value
            } else {
                (value * self.factor + self.offset - to.offset) / to.factor
            }
        })
    }

    /// Whether it says what is measured.
    pub(crate) fn is_telling(&self) -> bool {
        self.measures != "any"
    }

    /// Whether it only tallies: "3 times".
    pub(crate) fn is_tally(&self) -> bool {
        self.name == "times"
    }

    /// How many days it is, if it is a day or longer.
    pub(crate) fn days(&self) -> Option<f64> {
        (self.measures == "time" && self.factor >= Self::DAY_SECONDS)
            .then(|| self.factor / Self::DAY_SECONDS)
    }
}

/// Everything that one phrase can mean.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Meaning {
    pub roles: u64,
    pub unit: Option<Unit>,
    pub number: Option<f64>,
    pub scale: Option<f64>,
    pub month: Option<u8>,
    /// One bit for each day, from Monday.
    pub weekdays: u8,
    /// Whether a phrase ends here, and whether a longer one goes on.
    pub is_phrase: bool,
    pub continues: bool,
}

impl Meaning {
    pub(crate) const NONE: Self = Self {
        roles: 0,
        unit: None,
        number: None,
        scale: None,
        month: None,
        weekdays: 0,
        is_phrase: false,
        continues: false,
    };

    #[inline]
    pub(crate) fn is(&self, role: WordRole) -> bool {
        self.roles & (1 << role as u64) != 0
    }
}
