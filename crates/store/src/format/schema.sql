-- Format 2. A `plan`, a `json`, an `outcome` or `steps` is one of the types beside this file.
-- A migration keeps the tables that have not changed, hence IF NOT EXISTS.

CREATE TABLE runs (
    row     INTEGER PRIMARY KEY,
    id      TEXT NOT NULL UNIQUE,
    created TEXT NOT NULL,
    -- For a name that its owner gives it.
    name    TEXT
) STRICT;

-- A run's newest plan stands.
CREATE TABLE plans (
    row  INTEGER PRIMARY KEY,
    run  INTEGER NOT NULL,
    plan TEXT NOT NULL
) STRICT;
CREATE INDEX plans_by_run ON plans (run);

-- Each fingerprint that a guard's name and version has been used with.
CREATE TABLE IF NOT EXISTS guards (
    name        TEXT NOT NULL,
    version     INTEGER NOT NULL,
    fingerprint TEXT NOT NULL,
    first_run   INTEGER NOT NULL,
    PRIMARY KEY (name, version, fingerprint)
) STRICT;

-- Each document, attachment and long text, once, under the SHA-256 of its content.
-- If `in_pieces`, `bytes` are the hashes of other blobs, which joined are the content.
CREATE TABLE blobs (
    hash      BLOB PRIMARY KEY,
    in_pieces INTEGER NOT NULL,
    bytes     BLOB NOT NULL
) STRICT;

-- In a log, one id may come with different inputs. They share a position and differ in `variant`.
CREATE TABLE cases (
    run       INTEGER NOT NULL,
    position  INTEGER NOT NULL,
    variant   INTEGER NOT NULL,
    id        TEXT NOT NULL,
    -- An object of names and blobs' hashes.
    documents TEXT,
    json      TEXT NOT NULL,
    -- For the person whose traffic it is.
    user      TEXT,
    PRIMARY KEY (run, position, variant)
) STRICT;
CREATE INDEX cases_by_id ON cases (run, id, variant);

-- An attempt belongs to no run: a revalidation's results refer to the same rows.
CREATE TABLE IF NOT EXISTS attempts (
    row  INTEGER PRIMARY KEY,
    json TEXT NOT NULL
) STRICT;

-- The hash of each answered request, for `--cache`.
CREATE TABLE IF NOT EXISTS requests (
    attempt INTEGER PRIMARY KEY,
    hash    BLOB NOT NULL
) STRICT;

-- Each change to a history adds a row. The newest for a run, position, condition and repeat stands.
CREATE TABLE results (
    row       INTEGER PRIMARY KEY,
    run       INTEGER NOT NULL,
    position  INTEGER NOT NULL,
    condition TEXT NOT NULL,
    repeat    INTEGER NOT NULL,
    variant   INTEGER NOT NULL,
    outcome   TEXT NOT NULL,
    -- A list of rows of `attempts`, one for each of the steps.
    attempts  TEXT NOT NULL,
    steps     TEXT NOT NULL
) STRICT;
CREATE INDEX results_by_place ON results (run, position, condition, repeat);

-- Written when work on a run ends. `tallies` saves counting again while the run's results number `results`.
CREATE TABLE IF NOT EXISTS endings (
    row     INTEGER PRIMARY KEY,
    run     INTEGER NOT NULL,
    results INTEGER NOT NULL,
    tallies TEXT NOT NULL
) STRICT;
CREATE INDEX IF NOT EXISTS endings_by_run ON endings (run);

-- A reviewer's label on an attempt. The newest for a span, rubric and reviewer stands.
CREATE TABLE IF NOT EXISTS labels (
    row     INTEGER PRIMARY KEY,
    attempt INTEGER NOT NULL,
    json    TEXT NOT NULL
) STRICT;
CREATE INDEX IF NOT EXISTS labels_by_attempt ON labels (attempt);
