//! The command line.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use anyhow::Context;
use clap::{Args, Parser, Subcommand};
use guard_core::{Documents, Guard};
use itertools::Itertools;
use json::files;
use reports::export::Format;
use store::Store;
use suites::records::FieldMap;

const EXAMPLES: &str = "\
Examples:
  replyguard init && replyguard run suite.yaml       a starter suite; needs no key
  replyguard run suite.yaml --model openai:gpt-5-mini
  replyguard show latest late_parcel                 one case's attempts
  replyguard check reply.json --schema answer.schema.json
  replyguard revalidate latest --guard guard.yaml    judge stored replies again
  replyguard compare latest:prompt_only latest:api_schema
  replyguard view                                    the dashboard
  replyguard serve --guard guard.yaml --upstream https://api.openai.com/v1

RUN is a run's id, a unique prefix of one, or `latest`.

Exit status: 0 passed; 1 blocked, or under min_pass_rate; 2 bad usage or input; 3 the run is incomplete.";

/// Guards, repairs, grades and stores a language model's JSON replies.
#[derive(Parser)]
#[command(name = "replyguard", bin_name = "replyguard", version, after_help = EXAMPLES, max_term_width = 110)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
#[command(next_help_heading = "For every command")]
pub(crate) struct Common {
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// The store's file
    #[arg(long, global = true, env = "REPLYGUARD_STORE", default_value = Store::DEFAULT_PATH, value_name = "FILE")]
    pub store: PathBuf,
}

impl Common {
    /// What a suggested command needs in order to find the same store.
    pub(crate) fn store_flag(&self) -> String {
        if self.store.as_os_str() == Store::DEFAULT_PATH {
            String::new()
        } else {
            format!(" --store {}", self.store.display())
        }
    }
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Judge one reply, or a file of them
    Check(CheckArgs),
    /// Send a suite's cases to a model; repair, grade and store the replies
    Run(Box<RunArgs>),
    /// List the stored runs
    List,
    /// Show a run's summary, or one case's attempts
    Show {
        /// A run's id, a unique prefix of one, or `latest`; RUN:CONDITION shows one condition
        run: String,
        /// A case's id
        case: Option<String>,
    },
    /// Write a run's results out
    Export(ExportArgs),
    /// Make a run of logged replies, or of an exported run
    Import(ImportArgs),
    /// Judge a run's replies again, as a new run, with no model call
    Revalidate(RevalidateArgs),
    /// Run a guard's examples
    Test {
        /// A guard file, or a built-in guard such as insight@2
        guard: PathBuf,
        #[command(flatten)]
        documents: DocumentFiles,
    },
    /// Tell whether B really beats A
    Compare(CompareArgs),
    /// Label a run's sentences, in a spreadsheet or by a model
    Review(ReviewArgs),
    /// Open the dashboard
    View {
        /// The port on 127.0.0.1; 0 takes a free one
        #[arg(long, default_value = "8710")]
        port: u16,
    },
    /// Judge replies over HTTP, or stand before a model as a proxy
    Serve(ServeArgs),
    /// Write a starter suite, or a built-in guard's files to edit
    Init {
        /// Where to write
        #[arg(default_value = ".")]
        folder: PathBuf,
        /// A built-in guard such as insight@2
        #[arg(long)]
        guard: Option<String>,
    },
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub(crate) struct CheckArgs {
    /// The reply, or with --lines the records [default: standard input]
    pub file: Option<PathBuf>,
    #[command(flatten)]
    pub judge: GuardChoice,
    #[command(flatten)]
    pub documents: DocumentFiles,
    /// Read JSON Lines of {id, reply}, and print a verdict a line
    #[arg(long)]
    pub lines: bool,
    /// Find a record's field by JSONPath, such as reply=$.response.text
    #[arg(long, value_name = "FIELD=PATH", requires = "lines")]
    pub map: Vec<String>,
}

#[derive(Args)]
pub(crate) struct RunArgs {
    /// A suite, or a list of cases
    #[arg(required_unless_present = "resume")]
    pub suite: Option<PathBuf>,
    /// Make the calls that this run still lacks
    #[arg(long, value_name = "RUN", conflicts_with_all = ["suite", "guard", "repairs", "max_tokens", "temperature", "condition", "case", "tag", "limit", "failed_in", "dry_run"])]
    pub resume: Option<String>,
    /// API:NAME as in openai:NAME, or replay:FILE, exec:COMMAND or http:URL
    #[arg(long, short)]
    pub model: Option<String>,
    /// A guard in place of the suite's
    #[arg(long)]
    pub guard: Option<PathBuf>,
    /// How many rounds. With --resume, a higher number adds rounds
    #[arg(long, value_name = "N")]
    pub repeat: Option<NonZeroU32>,
    /// How many times a blocked reply may be repaired
    #[arg(long, value_name = "N")]
    pub repairs: Option<u32>,
    /// The most tokens that a reply may take
    #[arg(long, value_name = "N")]
    pub max_tokens: Option<u32>,
    /// The sampling temperature
    #[arg(long, value_name = "T")]
    pub temperature: Option<f64>,
    /// Run only this condition; may be given again
    #[arg(long, value_name = "NAME")]
    pub condition: Vec<String>,
    /// Run only the cases whose id matches; * and ? are wildcards; may be given again
    #[arg(long, value_name = "PATTERN")]
    pub case: Vec<String>,
    /// Run only the cases that have this tag; may be given again, for cases that have any of them
    #[arg(long, value_name = "TAG")]
    pub tag: Vec<String>,
    /// Run only the cases that did not pass in RUN or RUN:CONDITION, under the conditions that are run now
    #[arg(long, value_name = "RUN")]
    pub failed_in: Option<String>,
    /// Run only the first N cases
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    /// How many calls may be in flight
    #[arg(short, long, value_name = "N", default_value = "8")]
    pub jobs: NonZeroUsize,
    /// The most requests a minute
    #[arg(long, value_name = "N")]
    pub rpm: Option<f64>,
    /// The time limit of one call [default: 300]
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<f64>,
    /// Use a stored reply to an identical request in place of a call; an agent is always called
    #[arg(long)]
    pub cache: bool,
    /// Print the requests, and call nothing
    #[arg(long, conflicts_with = "output")]
    pub dry_run: bool,
    /// Also export the results; the extension gives the format
    #[arg(short, long, value_name = "FILE")]
    pub output: Vec<PathBuf>,
}

#[derive(Args)]
pub(crate) struct ExportArgs {
    /// A run's id, a unique prefix of one, or `latest`
    pub run: String,
    /// The file to write; its extension gives the format [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[arg(long, help = format!("One of {}; the first is the default", Format::names().join(", ")))]
    pub format: Option<String>,
}

#[derive(Args)]
pub(crate) struct ImportArgs {
    /// JSON Lines of any shape, a JSON list of results, or an export
    pub file: PathBuf,
    /// Find a record's field by JSONPath, such as reply=$.response.text
    #[arg(long, value_name = "FIELD=PATH")]
    pub map: Vec<String>,
    #[command(flatten)]
    pub judge: GuardChoice,
    #[command(flatten)]
    pub documents: DocumentFiles,
}

#[derive(Args)]
pub(crate) struct RevalidateArgs {
    /// A run's id, a unique prefix of one, or `latest`
    pub run: String,
    #[command(flatten)]
    pub judge: GuardChoice,
    /// A suite with corrected expected values, grading or checks
    #[arg(long)]
    pub suite: Option<PathBuf>,
    /// Also export the results; the extension gives the format
    #[arg(short, long, value_name = "FILE")]
    pub output: Vec<PathBuf>,
}

#[derive(Args)]
pub(crate) struct CompareArgs {
    /// The baseline: RUN, RUN:CONDITION, or a .json export or baseline
    pub a: String,
    /// What is compared with it, in the same forms
    pub b: String,
    /// Exit with 1 if B is worse under any condition, or in its score, a field or a check, with p under 0.05; and with 3 if a side is incomplete
    #[arg(long)]
    pub fail_on_regression: bool,
    /// Exit with 1 if the pass rate falls by more than so many percentage points, whatever p is
    #[arg(long, value_name = "POINTS")]
    pub max_drop: Option<f64>,
    /// Exit with 1 if more than so many cases pass less often
    #[arg(long, value_name = "N")]
    pub max_broken: Option<usize>,
    /// Also write the comparison as Markdown, for a pull request
    #[arg(short, long, value_name = "FILE.md")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct ReviewArgs {
    /// A run's id, a unique prefix of one, or `latest`
    pub run: String,
    /// What to look for, and where [default: anything wrong, in all prose]
    #[arg(long, value_name = "FILE")]
    pub rubric: Option<PathBuf>,
    /// Write the sentences as CSV, for a person to label
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Store the labels of a filled-in CSV
    #[arg(long, value_name = "FILE", requires = "by")]
    pub labels: Option<PathBuf>,
    /// The person who made those labels
    #[arg(long, value_name = "NAME", requires = "labels")]
    pub by: Option<String>,
    /// Have this model label the sentences
    #[arg(long, short)]
    pub model: Option<String>,
    /// How many calls may be in flight
    #[arg(short, long, value_name = "N", default_value = "8")]
    pub jobs: NonZeroUsize,
    /// The most tokens that a reply may take
    #[arg(long, value_name = "N", requires = "model")]
    pub max_tokens: Option<u32>,
    /// The most requests a minute
    #[arg(long, value_name = "N", requires = "model")]
    pub rpm: Option<f64>,
}

#[derive(Args)]
pub(crate) struct ServeArgs {
    /// A guard file or a built-in guard; several may be given
    #[arg(long, num_args = 1..)]
    pub guard: Vec<PathBuf>,
    #[command(flatten)]
    pub documents: DocumentFiles,
    /// The port; 0 takes a free one
    #[arg(long, default_value = "8711")]
    pub port: u16,
    /// The address to listen on. Any but loopback needs a token
    #[arg(long, default_value = "127.0.0.1")]
    pub host: std::net::IpAddr,
    /// What callers must send as `Authorization: Bearer`. Prefer REPLYGUARD_TOKEN, which other users cannot see
    #[arg(long)]
    pub token: Option<String>,
    /// The base URL of an OpenAI-compatible API to stand before
    #[arg(long, value_name = "URL")]
    pub upstream: Option<String>,
    /// The variable that holds the service's own key for the upstream. It needs a token
    #[arg(long, value_name = "NAME", requires = "upstream")]
    pub api_key_env: Option<String>,
    /// How many times the proxy may repair a reply
    #[arg(long, value_name = "N", default_value = "1")]
    pub repairs: u32,
    /// The time limit of one request, repairs included
    #[arg(long, value_name = "SECONDS", default_value = "300")]
    pub timeout: f64,
    /// How many requests may be worked on at once
    #[arg(long, value_name = "N", default_value = "256")]
    pub max_requests: NonZeroUsize,
    /// Keep the traffic in the store
    #[arg(long)]
    pub record: bool,
}

#[derive(Args)]
pub(crate) struct GuardChoice {
    /// A guard file, or a built-in guard such as insight@2
    #[arg(long)]
    guard: Option<PathBuf>,
    /// A JSON Schema or a shorthand schema
    #[arg(long, value_name = "FILE", conflicts_with = "guard")]
    schema: Option<PathBuf>,
}

impl GuardChoice {
    pub(crate) fn load(&self) -> anyhow::Result<Option<Guard>> {
        Ok(self
            .guard
            .as_ref()
            .map(Guard::load)
            .or_else(|| self.schema.as_ref().map(Guard::from_schema_file))
            .transpose()?)
    }
}

#[derive(Args)]
pub(crate) struct DocumentFiles {
    /// A document that replies may cite: JSON, YAML, or a .txt or .md file
    #[arg(long = "doc", value_name = "NAME=FILE")]
    pairs: Vec<String>,
}

impl DocumentFiles {
    pub(crate) fn load(&self) -> anyhow::Result<Documents> {
        let mut documents = Vec::new();
        for pair in &self.pairs {
            let (name, file) = pair
                .split_once('=')
                .with_context(|| format!("--doc takes NAME=FILE, such as summary={pair}"))?;
            anyhow::ensure!(
                documents.iter().all(|(earlier, _)| *earlier != name),
                "--doc gives the document '{name}' twice"
            );
            documents.push((name, files::read_document(file.as_ref())?));
        }
        Ok(documents.into_iter().collect())
    }
}

pub(crate) fn field_map(pairs: &[String]) -> anyhow::Result<FieldMap> {
    FieldMap::parse(pairs.iter().map(String::as_str)).context("--map")
}
