//! The loop, under a host whose replies, tools and judge were written for these tests.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use chat::{Message, ToolCall};
use evaluators::{Check, Evaluation, Evaluator, Grading, Mark, Submission};
use guard_core::rules::{Findings, Rule, RuleOptions, Subject};
use guard_core::{Documents, Guard, GuardrailResult};
use json::Value;
use runner::{
    Attempt, Called, Case, Due, History, Host, Judgement, Purpose, Responses, Step, drive,
};

const GUARD: &str = r#"{
    "name": "shop", "version": 1, "unwrap": true, "schema": {"type": "object", "required": {"total": "number"}},
    "tools": {"look_up": {"arguments": {"type": "object", "required": {"order": "number"}}, "result": {"type": "object"}, "max_calls": 2}}
}"#;
const GOOD: &str = r#"{"total": 15}"#;
const QUOTED: &str = r#"{"total": "15"}"#;

/// Passes if its judge says `yes`.
#[derive(Debug)]
struct AskAJudge;

impl Evaluator for AskAJudge {
    fn evaluate(&self, submission: &Submission<'_>) -> Evaluation {
        match submission.response {
            None | Some("ask again") => Evaluation::Asks(Value::string(submission.text()).unwrap()),
            Some("yes") => Mark::Right.into(),
            Some(reason) => Mark::Wrong(reason.to_owned()).into(),
        }
    }
}

fn case_under(guard: Guard) -> Case {
    let mut case = Case::new(guard, Documents::new()).unwrap();
    case.messages = vec![Message::user("Total?")];
    case
}

fn agent_case() -> Arc<Case> {
    let mut case = case_under(
        Guard::from_definition(&Value::parse(GUARD).unwrap(), &json::files::Folder::Nowhere)
            .unwrap(),
    );
    case.answers_tools = true;
    case.checks = vec![
        Grading::default()
            .check(&Value::parse(GOOD).unwrap())
            .unwrap(),
        Check::new("judge", AskAJudge),
    ];
    Arc::new(case)
}

fn history() -> History {
    History {
        tool_rounds_allowed: 3,
        ..History::new(1)
    }
}

/// Does the next thing that it is asked for only while it has `budget`, and notes what it did.
struct Script {
    /// `look_up ARGUMENTS` is a tool call, `down` a failed call, and anything else a reply.
    replies: VecDeque<&'static str>,
    tool_result: &'static str,
    judge_says: &'static str,
    budget: usize,
    paid_for: Vec<String>,
    saved: History,
}

impl Script {
    fn new(replies: &[&'static str]) -> Self {
        Self {
            replies: replies.iter().copied().collect(),
            tool_result: "{}",
            judge_says: "yes",
            budget: usize::MAX,
            paid_for: Vec::new(),
            saved: history(),
        }
    }

    fn pay(&mut self, what: String) -> bool {
        let can_pay = self.paid_for.len() < self.budget;
        if can_pay {
            self.paid_for.push(what);
        }
        can_pay
    }

    /// Drives the case from what was last saved.
    async fn run(&mut self, case: &Arc<Case>) -> History {
        let mut history = self.saved.clone();
        let Ok(()) = drive(case, &mut history, self).await;
        history
    }
}

impl Host for Script {
    type Error = Infallible;

    async fn call(&mut self, mut attempt: Attempt) -> Result<Called, Infallible> {
        let said = attempt
            .messages
            .iter()
            .map(|message| message.text().lines().next().unwrap_or_default().to_owned());
        if !self.pay(format!(
            "{:?}: {}",
            attempt.purpose,
            said.collect::<Vec<_>>().join(" | ")
        )) {
            return Ok(Called::Postponed);
        }
        let reply = self.replies.pop_front().unwrap();
        match reply.strip_prefix("look_up ") {
            Some(arguments) => attempt.tool_calls.push(ToolCall::new("look_up", arguments)),
            None if reply == "down" => attempt.error = Some(reply.to_owned()),
            None => attempt.reply = Some(reply.into()),
        }
        Ok(Called::Made(attempt))
    }

    async fn run_tool(&mut self, call: &ToolCall) -> Result<Option<String>, Infallible> {
        Ok(self
            .pay(format!("tool: {}", call.arguments))
            .then(|| self.tool_result.to_owned()))
    }

    async fn consult(
        &mut self,
        check: &str,
        question: &Value,
    ) -> Result<Option<String>, Infallible> {
        Ok(self
            .pay(format!("{check}: {question}"))
            .then(|| self.judge_says.to_owned()))
    }

    async fn save(&mut self, history: &History) -> Result<(), Infallible> {
        self.saved = history.clone();
        Ok(())
    }
}

fn failure(history: &History) -> Option<String> {
    let (kind, reason) = history
        .answer()
        .or(history.steps.last())
        .unwrap()
        .failure()?;
    Some(format!("{kind}: {reason}"))
}

const LONG_WAY: [&str; 4] = [
    r#"look_up {"order": "x"}"#,
    r#"look_up {"order": 7}"#,
    QUOTED,
    "```json\n{\"total\": 15}\n```",
];

#[tokio::test]
async fn a_blocked_call_is_repaired_and_never_run_and_checks_get_the_judged_text() {
    let mut script = Script::new(&LONG_WAY);
    let history = script.run(&agent_case()).await;
    insta::assert_snapshot!(script.paid_for.join("\n"));
    assert_eq!((history.next(), failure(&history)), (Due::Done, None));
    assert_eq!(history.repairs().count(), 2);
}

#[tokio::test]
async fn stopped_anywhere_it_has_not_passed_and_goes_on_without_paying_twice() {
    let case = agent_case();
    let mut unbroken = Script::new(&LONG_WAY);
    unbroken.run(&case).await;
    for budget in 1..unbroken.paid_for.len() {
        let mut script = Script {
            budget,
            ..Script::new(&LONG_WAY)
        };
        let stopped = script.run(&case).await;
        assert!(
            stopped.next() != Due::Done && failure(&stopped).is_some(),
            "after {budget}"
        );
        script.budget = usize::MAX;
        assert_eq!(failure(&script.run(&case).await), None);
        assert_eq!(script.paid_for, unbroken.paid_for, "after {budget}");
    }
}

#[tokio::test]
async fn a_repair_names_the_reply_that_it_mends_across_a_failed_call() {
    let case = agent_case();
    let mut script = Script::new(&[QUOTED, "down", GOOD]);
    assert_eq!(
        script.run(&case).await.next(),
        Due::Call(Purpose::RepairOf(0))
    );
    let history = script.run(&case).await;
    let purposes: Vec<_> = history
        .steps
        .iter()
        .map(|step| step.attempt.purpose)
        .collect();
    assert_eq!(
        purposes,
        [Purpose::First, Purpose::RepairOf(0), Purpose::RepairOf(0)]
    );
    assert_eq!(history.repairs().count(), 1);
}

#[tokio::test]
async fn every_way_not_to_pass_is_locked() {
    let call = r#"look_up {"order": 7}"#;
    let scripts = [
        ("a failed call", Script::new(&["down"])),
        ("no repair is left", Script::new(&[QUOTED, QUOTED])),
        ("a wrong answer", Script::new(&[r#"{"total": 16}"#])),
        (
            "the judge says no",
            Script {
                judge_says: "Too short",
                ..Script::new(&[GOOD])
            },
        ),
        (
            "the check asks twice",
            Script {
                judge_says: "ask again",
                ..Script::new(&[GOOD])
            },
        ),
        (
            "a bad result",
            Script {
                tool_result: "[]",
                ..Script::new(&[call])
            },
        ),
        ("calls add up over steps", Script::new(&[call; 4])),
        (
            "no round is left",
            Script {
                saved: History {
                    tool_rounds_allowed: 1,
                    ..history()
                },
                ..Script::new(&[call; 2])
            },
        ),
    ];
    let mut report = String::new();
    for (name, mut script) in scripts {
        let history = script.run(&agent_case()).await;
        report += &format!(
            "{name}, after paying for {}\n  {}\n",
            script.paid_for.len(),
            failure(&history).unwrap()
        );
    }
    insta::assert_snapshot!(report);
}

#[tokio::test]
async fn with_no_guard_a_check_of_json_blocks_other_text_and_has_it_repaired() {
    let mut case = case_under(Guard::none());
    case.checks.push(
        Grading::default()
            .check(&Value::parse(GOOD).unwrap())
            .unwrap(),
    );
    let history = Script::new(&["```\n[1]\n```", GOOD])
        .run(&Arc::new(case))
        .await;
    assert!(matches!(history.steps[0].judgement, Judgement::NotJson(..)));
    insta::assert_debug_snapshot!(history.steps[0].failure().unwrap().1, @r#""Output is not valid JSON: Expecting value""#);
    assert_eq!(failure(&history), None);
}

#[test]
fn a_verdict_that_contradicts_itself_is_no_pass() {
    let attempt = Attempt {
        reply: Some(QUOTED.into()),
        ..Attempt::default()
    };
    let blocked = agent_case()
        .judge(&history(), attempt.clone(), Responses::default())
        .verdict()
        .unwrap()
        .clone();
    let edits: [fn(&mut GuardrailResult); 3] = [
        |verdict| verdict.passed = true,
        |verdict| verdict.violations.clear(),
        |verdict| {
            *verdict = GuardrailResult {
                passed: false,
                ..Guard::parse_only(Some("1"))
            }
        },
    ];
    for edit in edits {
        let mut verdict = blocked.clone();
        edit(&mut verdict);
        let step = Step::new(
            attempt.clone(),
            Judgement::from_verdict(&attempt, verdict, Vec::new()),
        );
        assert!(!step.is_usable() && step.failure().is_some());
    }
}

/// Lets no reply through until it is told to.
struct WaitsFor(Mutex<mpsc::Receiver<()>>);

impl Rule for WaitsFor {
    fn check(&self, _: &Subject<'_>, _: &mut Findings<'_>) {
        self.0
            .lock()
            .unwrap()
            .recv_timeout(Duration::from_secs(30))
            .expect("the other case was held up");
    }
}

#[tokio::test]
async fn a_slow_rule_holds_up_no_other_case_on_the_same_thread() {
    let (release, released) = mpsc::channel();
    let slow = Arc::new(case_under(
        Guard::none().with_rule(RuleOptions::new("slow", 1), WaitsFor(released.into())),
    ));
    let mut waiting = Script::new(&[GOOD]);
    let other = async {
        Script::new(&LONG_WAY).run(&agent_case()).await;
        release.send(()).unwrap();
    };
    let (history, ()) = tokio::join!(waiting.run(&slow), other);
    assert_eq!(failure(&history), None);
}

/// Hands back an attempt of its own, whatever it was asked.
struct Forgetful(Attempt);

impl Host for Forgetful {
    type Error = Infallible;

    async fn call(&mut self, _: Attempt) -> Result<Called, Infallible> {
        Ok(Called::Made(self.0.clone()))
    }
}

#[tokio::test]
async fn a_careless_host_gets_no_pass_and_no_endless_repairs() {
    let says = |reply: &str| Attempt {
        reply: Some(reply.into()),
        ..Attempt::default()
    };
    let mut broke_off = says(GOOD);
    broke_off.set_finish_word("error");
    let declined = Attempt {
        refusal: Some("No.".to_owned()),
        ..says(GOOD)
    };
    for (attempt, calls, kind) in [
        (says(QUOTED), 2, "format_error"),
        (declined, 1, "refusal"),
        (broke_off, 1, "execution_error"),
    ] {
        let mut history = history();
        let Ok(()) = drive(&agent_case(), &mut history, &mut Forgetful(attempt)).await;
        assert_eq!(history.steps.len(), calls);
        assert!(failure(&history).unwrap().starts_with(kind));
    }
}
