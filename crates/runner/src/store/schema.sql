-- Format 1. Rows are only ever added.

CREATE TABLE runs (
    row     INTEGER PRIMARY KEY,
    id      TEXT NOT NULL UNIQUE,
    created TEXT NOT NULL
) STRICT;

-- A run's newest plan stands.
CREATE TABLE plans (
    row  INTEGER PRIMARY KEY,
    run  INTEGER NOT NULL,
    json TEXT NOT NULL
) STRICT;
CREATE INDEX plans_by_run ON plans (run);

-- Each fingerprint that a guard's name and version has been used with.
CREATE TABLE guards (
    name        TEXT NOT NULL,
    version     INTEGER NOT NULL,
    fingerprint TEXT NOT NULL,
    first_run   INTEGER NOT NULL,
    PRIMARY KEY (name, version, fingerprint)
) STRICT;

CREATE TABLE documents (
    hash BLOB PRIMARY KEY,
    json TEXT NOT NULL
) STRICT;

-- In a log, one id may come with different inputs. They share a position and differ in `variant`.
CREATE TABLE cases (
    run       INTEGER NOT NULL,
    position  INTEGER NOT NULL,
    variant   INTEGER NOT NULL,
    id        TEXT NOT NULL,
    documents BLOB,
    json      TEXT NOT NULL,
    PRIMARY KEY (run, position, variant)
) STRICT;
CREATE INDEX cases_by_id ON cases (run, id, variant);

-- An attempt belongs to no run: a revalidation's results refer to the same rows.
CREATE TABLE attempts (
    row  INTEGER PRIMARY KEY,
    json TEXT NOT NULL
) STRICT;

-- The hash of each answered request, for `--cache`.
CREATE TABLE requests (
    attempt INTEGER PRIMARY KEY,
    hash    BLOB NOT NULL
) STRICT;

-- Each attempt adds a row. The newest for a run, position, condition and repeat stands.
CREATE TABLE results (
    row       INTEGER PRIMARY KEY,
    run       INTEGER NOT NULL,
    position  INTEGER NOT NULL,
    condition TEXT NOT NULL,
    repeat    INTEGER NOT NULL,
    variant   INTEGER NOT NULL,
    outcome   TEXT NOT NULL,
    history   TEXT NOT NULL
) STRICT;
CREATE INDEX results_by_place ON results (run, position, condition, repeat);

-- Written when work on a run ends. `tallies` saves counting again while the run's results number `results`.
CREATE TABLE endings (
    row     INTEGER PRIMARY KEY,
    run     INTEGER NOT NULL,
    results INTEGER NOT NULL,
    tallies TEXT NOT NULL
) STRICT;
CREATE INDEX endings_by_run ON endings (run);

-- A reviewer's label on a span of an attempt. The newest for a span, rubric and reviewer stands.
CREATE TABLE labels (
    row     INTEGER PRIMARY KEY,
    attempt INTEGER NOT NULL,
    json    TEXT NOT NULL
) STRICT;
CREATE INDEX labels_by_attempt ON labels (attempt);
