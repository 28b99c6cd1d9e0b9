use kripke::suites::{Cover, Method, Request};

use crate::{Machine, random_machine, suite, table, words};

/// Tries every device with up to so many states that passes the tests. A transition is decided when a test needs it.
struct Impostors<'a> {
    machine: &'a Machine,
    /// The tests as a tree, breadth first: each node's parent, input and output.
    steps: Vec<(usize, usize, usize)>,
    /// By node, the device's state.
    places: Vec<usize>,
    device: Machine,
}

impl Impostors<'_> {
    fn exist(machine: &Machine, words: &[Vec<usize>], states: usize) -> bool {
        let (mut steps, mut nodes, mut ends) =
            (vec![(0, 0, 0)], std::collections::HashMap::new(), vec![(0, 0); words.len()]);
        for depth in 0..words.iter().map(Vec::len).max().unwrap_or(0) {
            for (word, (node, state)) in words.iter().zip(&mut ends).filter(|(word, _)| depth < word.len()) {
                let (output, target) = machine[*state][word[depth]].unwrap();
                let next = *nodes.entry((*node, word[depth])).or_insert_with(|| {
                    steps.push((*node, word[depth], output));
                    steps.len() - 1
                });
                (*node, *state) = (next, target);
            }
        }
        Impostors { machine, places: vec![0; steps.len()], steps, device: vec![vec![None; machine[0].len()]; states] }
            .search(1)
    }

    fn search(&mut self, used: usize) -> bool {
        let mut undecided = None;
        for (node, &(parent, input, output)) in self.steps.iter().enumerate().skip(1) {
            self.places[node] = match self.device.get(self.places[parent]).map(|row| row[input]) {
                Some(Some((given, _))) if given != output => return false,
                Some(Some((_, target))) => target,
                Some(None) => (undecided.get_or_insert((self.places[parent], input, output)), usize::MAX).1,
                None => usize::MAX,
            };
        }
        let Some((state, input, output)) = undecided else { return self.is_wrong() };
        let found = (0..self.device.len().min(used + 1)).any(|target| {
            self.device[state][input] = Some((output, target));
            self.search(used.max(target + 1))
        });
        self.device[state][input] = None;
        found
    }

    /// A transition that no test has decided could be anything.
    fn is_wrong(&self) -> bool {
        let (mut pairs, mut done) = (vec![(0, 0)], 0);
        while let Some(&(state, place)) = pairs.get(done) {
            for (right, given) in self.machine[state].iter().zip(&self.device[place]) {
                match (right, given) {
                    (None, _) => {}
                    (Some(right), Some(given)) if right.0 == given.0 => {
                        pairs.extend(Some((right.1, given.1)).filter(|pair| !pairs.contains(pair)))
                    }
                    _ => return true,
                }
            }
            done += 1;
        }
        false
    }
}

fn seeds(usual: u64) -> std::ops::Range<u64> {
    std::env::var("KRIPKE_SEEDS").map_or(0..usual, |range| {
        range.split_once("..").map(|(first, end)| first.parse().unwrap()..end.parse().unwrap()).unwrap()
    })
}

/// Gives the number of machines for which the suite claims to be complete.
fn assert_complete(
    seeds: std::ops::Range<u64>,
    most_states: usize,
    gaps: u8,
    extra_states: usize,
    method: Method,
) -> usize {
    let claims = seeds.filter(|&seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let (states, inputs) = (random.usize(2..=most_states), random.usize(1..=3));
        let machine = random_machine(&mut random, states, inputs, gaps);
        let suite =
            suite(&table(&machine), Request { cover: Cover::Complete { extra_states, method }, ..Request::default() });
        let Some(claim) = suite.guarantee.strip_prefix("Every deterministic device with up to ") else { return false };
        let bound: usize = claim.split(' ').next().unwrap().parse().unwrap();
        assert!(bound > extra_states && bound <= states + extra_states);
        assert!(!Impostors::exist(&machine, &words(&machine, &suite), bound), "seed {seed}\n{}", table(&machine));
        true
    });
    claims.count()
}

#[test]
fn no_wrong_device_with_as_many_states_passes() {
    assert!(assert_complete(seeds(150), 7, 0, 0, Method::Smallest) >= 150);
}

#[test]
fn no_wrong_device_with_one_more_state_passes() {
    assert!(assert_complete(seeds(100), 5, 0, 1, Method::Smallest) >= 100);
    assert!(assert_complete(seeds(30), 5, 0, 1, Method::Wp) >= 30);
}

#[test]
fn no_wrong_device_with_two_more_states_passes() {
    assert!(assert_complete(seeds(30), 3, 0, 2, Method::Smallest) >= 30);
}

#[test]
fn a_partial_machine_gets_a_complete_suite_if_its_states_can_be_told_apart() {
    for (extra_states, method) in [(0, Method::Smallest), (1, Method::Smallest), (1, Method::Wp)] {
        assert!(assert_complete(seeds(60), 4, 5, extra_states, method) > 20);
    }
}

#[test]
fn the_search_does_find_the_devices_that_a_weaker_suite_misses() {
    let missed = (0..20).filter(|&seed| {
        let machine = random_machine(&mut fastrand::Rng::with_seed(seed), 4, 2, 0);
        let request =
            Request { cover: Cover::Complete { extra_states: 0, method: Method::Smallest }, ..Request::default() };
        Impostors::exist(&machine, &words(&machine, &suite(&table(&machine), request)), 5)
    });
    assert!(missed.count() >= 18);
}

#[test]
fn a_model_that_allows_no_guarantee_says_why() {
    let guarantee = |rows: &str, sees_states| {
        let cover = Cover::Complete { extra_states: 0, method: Method::Smallest };
        suite(&format!("From,Trigger,Output,To\n{rows}"), Request { cover, sees_states, ..Request::default() })
            .guarantee
    };
    assert!(guarantee("a,go,,b\nb,go,,a", false).contains("no outputs"));
    assert!(guarantee("a,go,,b\nb,go,,a", true).starts_with("Every deterministic device with up to 2 states"));
    assert!(guarantee("a,go,x,b\na,go,y,a\nb,go,x,a", false).contains("lets `a` answer `go` in several ways"));
    assert!(guarantee("a,go,x,b\nb,back,x,a", false).contains("tell `a` from `b`"));
}
