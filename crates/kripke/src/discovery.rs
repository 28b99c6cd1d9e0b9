//! Short random walks that find most of the processes a model will start, before a search has anything to lose.

use kripke_model::{Halt, Instruction, Interpreter, Model, Outgrown, ProcessId};

const WALKS: u64 = 6;
const MOVES: usize = 250;

pub fn probe(model: &Model) -> Option<Outgrown> {
    model.instructions().find(|instruction| matches!(instruction, Instruction::Outgrow(_)))?;
    let (interpreter, processes) = (Interpreter::new(model), model.actors().count() as u32);
    let start = interpreter.initial().into_iter().find(|setup| setup.halt.is_none())?;
    (0..WALKS).find_map(|seed| {
        let (mut random, mut last) = (fastrand::Rng::with_seed(seed), start.clone());
        for _ in 0..MOVES {
            // Older processes start the others, so the first walk lets them go first.
            let first = if seed == 0 { 0 } else { random.u32(0..processes) };
            let order =
                last.holder.into_iter().chain((0..processes).map(|offset| ProcessId((first + offset) % processes)));
            let moves = order.map(|process| interpreter.moves_of(&last.state, process)).find(|moves| !moves.is_empty());
            last = random.choice(moves.unwrap_or_else(|| interpreter.moves(&last.state, None)))?;
            match last.halt {
                Some(Halt::Outgrown(request)) => return Some(Outgrown(vec![request])),
                Some(_) => break,
                None => {}
            }
        }
        None
    })
}
