use super::*;

type Scripted = Result<Outcome, String>;

const JUDGE: Judge = Judge { measures: Measure::ALL, rounds: 9, rayon_reruns: 20 };

/// Each side goes through its outcomes again and again.
fn verdict(judge: Judge, rayon: &[Scripted], ours: &[Scripted]) -> Verdict {
    let mut sides = [rayon.iter().cycle(), ours.iter().cycle()];
    judge.judge(&mut |role, _| sides[role as usize].next().unwrap().clone())
}

fn fault(rayon: &[Scripted], ours: &[Scripted]) -> Option<Fault> {
    match verdict(JUDGE, rayon, ours) {
        Verdict::Failed(finding) => Some(finding.fault),
        Verdict::Passed => None,
        Verdict::NoBar => panic!("no bar"),
    }
}

fn ended(figures: Figures) -> Scripted {
    Ok(Outcome::Ended { figures })
}

fn millis(millis: usize) -> Scripted {
    ended(Figures { micros: 1000 * millis, ..Figures::default() })
}

#[test]
fn the_limit_is_half_as_much_again_and_the_allowance() {
    for &measure in Measure::ALL {
        let run = |figure| {
            let mut figures = Figures::default();
            *match measure {
                Measure::Stack => &mut figures.stack,
                Measure::Heap => &mut figures.heap,
                Measure::Kept => &mut figures.kept,
                Measure::Time => &mut figures.micros,
            } = figure;
            figures.all_stacks = figures.stack;
            [ended(figures)]
        };
        let limit = 15_000 + measure.allowance();
        assert_eq!(fault(&run(10_000), &run(limit)), None);
        assert_eq!(fault(&run(10_000), &run(limit + 1)), Some(Fault::Over(measure)));
    }
}

#[test]
fn a_recursion_need_not_be_spread_as_it_is_on_rayon() {
    let kib = |stack: usize, all: usize| {
        [ended(Figures { stack: stack << 10, all_stacks: all << 10, ..Figures::default() })]
    };
    assert_eq!(fault(&kib(100, 800), &kib(800, 800)), None);
    assert_eq!(fault(&kib(100, 800), &kib(1600, 1600)), Some(Fault::Over(Measure::Stack)));
}

#[test]
fn noise_is_not_blamed() {
    assert_eq!(fault(&[millis(10)], &[90, 90, 10].map(millis)), None);
    assert_eq!(fault(&[1, 10, 10].map(millis), &[millis(10)]), None);
}

#[test]
fn a_rare_good_run_is_no_excuse() {
    let slow = Some(Fault::Over(Measure::Time));
    assert_eq!(fault(&[millis(10)], &[90, 90, 90, 10].map(millis)), slow);
    assert_eq!(fault(&[10, 10, 90, 10].map(millis), &[millis(90)]), slow);
}

#[test]
fn without_measures_only_results_and_ending_count() {
    let judge = Judge { measures: &[], ..JUDGE };
    assert_eq!(verdict(judge, &[millis(1)], &[millis(900)]), Verdict::Passed);
    assert!(matches!(verdict(judge, &[millis(1)], &[Ok(Outcome::Deadlocked)]), Verdict::Failed(_)));
}

#[test]
fn one_bad_ending_is_enough_but_for_an_overrun() {
    let once = |bad| fault(&[millis(1)], &[bad, millis(1)]);
    assert_eq!(once(ended(Figures { result: 1, ..Figures::default() })), Some(Fault::WrongResult));
    assert_eq!(once(Err("boom".into())), Some(Fault::Crash("boom".into())));
    assert_eq!(once(Ok(Outcome::Deadlocked)), Some(Fault::Deadlock));
    assert_eq!(once(Ok(Outcome::Overran)), None);
    assert_eq!(fault(&[millis(1)], &[Ok(Outcome::Overran)]), Some(Fault::Overrun));
}

#[test]
fn a_program_that_sometimes_fails_on_rayon_sets_no_bar() {
    let other_result = ended(Figures { result: 1, ..Figures::default() });
    for bad in [Ok(Outcome::Deadlocked), Ok(Outcome::Overran), Err("boom".into()), other_result] {
        let mut rayon = vec![millis(1); 15];
        rayon.push(bad);
        assert_eq!(verdict(JUDGE, &rayon, &[Ok(Outcome::Deadlocked)]), Verdict::NoBar);
    }
}
