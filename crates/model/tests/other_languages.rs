//! One awkward example from each kind of language that the model is meant to hold, written straight into it.

use std::collections::BTreeSet;

use kripke_model::Operator::{Add, Equal, Less};
use kripke_model::*;

fn variable(model: &mut Model, high: i64, role: Role) -> (VariableId, ExprId) {
    let id = model.add_variable(Variable::new("v", &[], Range::new(0, high), role));
    (id, model.read(id))
}

fn process(model: &mut Model, locations: Vec<Vec<Edge>>) -> ProcessId {
    let id = model.add_process(locations.len(), false);
    model.processes[id.index()]
        .locations
        .iter_mut()
        .zip(locations)
        .for_each(|(location, edges)| location.edges = edges);
    id
}

fn to(variable: VariableId, value: ExprId) -> Assignment {
    Assignment { variable, index: ExprId::ZERO, value }
}

/// The values of `shown` in the reachable states, which the passes must leave as they are.
fn reachable(model: &Model, shown: &[VariableId]) -> BTreeSet<Vec<i64>> {
    let [plain, prepared] = [model, &passes::prepare(model, Vec::new())].map(|model| {
        let interpreter = Interpreter::new(model);
        let mut states: Vec<State> = interpreter.initial().into_iter().map(|setup| setup.state).collect();
        let mut next = 0;
        while next < states.len() {
            for step in interpreter.steps(&states[next], None, Guide::THOROUGH) {
                states.extend((!states.contains(&step.state)).then_some(step.state));
            }
            next += 1;
        }
        states
            .iter()
            .map(|state| shown.iter().map(|&id| interpreter.scalar(state, id)).collect())
            .collect::<BTreeSet<_>>()
    });
    assert_eq!(plain, prepared);
    plain
}

/// `INIT x < y`, `next(x) := y`, `next(y) := x`, a free `next(z)`, and `TRANS next(z) = z + 1`, which runs into a dead
/// end.
#[test]
fn smv_has_initial_predicates_simultaneous_assignments_and_constraints() {
    let mut model = Model::default();
    let [(x, x_now), (y, y_now), (z, z_now), (next_z, z_next)] =
        [1, 1, 2, 2].map(|high| variable(&mut model, high, Role::Declared));
    let choose = |variable, last| Instruction::Choose { target: to(variable, ExprId::ZERO), last };
    model.setup =
        vec![choose(x, ExprId::ONE), choose(y, ExprId::ONE), Instruction::Assume(model.binary(Less, x_now, y_now))];
    let (two, z_plus_one) = (model.constant(2), model.with_constant(Add, z_now, 1));
    let effect = vec![
        choose(next_z, two),
        Instruction::Assume(model.binary(Equal, z_next, z_plus_one)),
        Instruction::Assign(vec![to(x, y_now), to(y, x_now), to(z, z_next), to(next_z, ExprId::ZERO)]),
    ];
    process(&mut model, vec![vec![Edge::new(ExprId::TRUE, effect, 0)]]);
    assert_eq!(reachable(&model, &[x, y, z]), [vec![0, 1, 0], vec![1, 0, 1], vec![0, 1, 2]].into());
}

/// Two modules draw together on one action, and each reads the other's old value.
#[test]
fn prism_has_joint_actions_whose_exact_weights_multiply() {
    let mut model = Model::default();
    let [(a, a_now), (b, b_now)] = [0; 2].map(|_| variable(&mut model, 1, Role::Declared));
    let participants = [(a, b_now, 3), (b, a_now, 10)].map(|(own, other, denominator)| {
        let weight = |numerator| Real::Constant(Number::from(numerator).apply(Function::Divide, &denominator.into()));
        let draw = Instruction::Draw(vec![(weight(1), 1), (weight(denominator - 1), 2)], FaultId(0));
        let effect = vec![draw, Instruction::set(own, model.not(other))];
        process(&mut model, vec![vec![Edge { sync: Sync::Joint(ActionId(0)), ..Edge::new(ExprId::TRUE, effect, 0) }]])
    });
    model.actions.push(Action { name: "toss".into(), participants: participants.into() });
    let interpreter = Interpreter::new(&model);
    let moves = interpreter.moves(&interpreter.initial()[0].state, None);
    let results: Vec<_> = moves
        .iter()
        .map(|one| (interpreter.scalar(&one.state, a), interpreter.scalar(&one.state, b), one.weight.clone()))
        .collect();
    let thirtieths = |count| Number::from(count).apply(Function::Divide, &30.into());
    assert_eq!(results, [(1, 1, thirtieths(1)), (1, 0, thirtieths(9)), (0, 1, thirtieths(2)), (0, 0, thirtieths(18))]);
}

/// One event moves two regions at once. In the second, an inner transition wins over its parent's.
#[test]
fn statecharts_have_parallel_regions_and_priorities() {
    let mut model = Model::default();
    let on_event = |target, yields_to| Edge {
        sync: Sync::Joint(ActionId(0)),
        yields_to,
        ..Edge::new(ExprId::TRUE, Vec::new(), target)
    };
    let toggle = process(&mut model, vec![vec![on_event(1, 0)], vec![on_event(0, 0)]]);
    let nested = process(&mut model, vec![vec![on_event(1, 0), on_event(2, 1)], vec![on_event(2, 0)], vec![]]);
    model.actions.push(Action { name: "press".into(), participants: vec![toggle, nested] });
    assert_eq!(
        reachable(&model, &[model[toggle].location, model[nested].location]),
        [vec![0, 0], vec![1, 1], vec![0, 2]].into()
    );
}
