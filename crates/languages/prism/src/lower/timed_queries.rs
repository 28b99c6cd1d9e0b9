//! The properties of a pta that whole units of time answer exactly.

use kripke_logic::Infix;
use kripke_model::{Accrual, Fold, Measure, Optimum, Path, Query};
use kripke_source::{Diagnostic, Result, Span};

use super::Lowering;

impl Lowering<'_> {
    fn is_timeless(&self, query: &Query) -> bool {
        let is_plain = |part: &&Query| matches!(part, Query::Condition(_) | Query::Not(_) | Query::Logic(..));
        query.parts().iter().all(is_plain) && !self.reads_clock(query.conditions())
    }

    /// Digital clocks are exact for reaching a closed set of states, and for the rewards on the way.
    pub(super) fn check_timed(&self, query: &Query, span: Span) -> Result<()> {
        for part in query.parts() {
            let (operands, avoids_goal) = match part {
                &Query::Measure(optimum, ref measure) => match &**measure {
                    Measure::Probability(Path::Until { meanwhile, goal, is_negated, .. }) => {
                        (vec![meanwhile, goal], optimum.reversed_if(*is_negated) == Optimum::Least)
                    }
                    Measure::Reward(_, Accrual::Until(goal)) => (vec![goal], optimum == Optimum::Most),
                    _ => {
                        return Err(Diagnostic::at(
                            span,
                            "for a pta, `P` supports only `F`, `G` and `U`, and `R` only `F`",
                        ));
                    }
                },
                Query::SomePath(path) if matches!(**path, Path::Until { is_negated: false, .. }) => {
                    (path.operands(), false)
                }
                Query::SomePath(_) => {
                    return Err(Diagnostic::at(span, "for a pta, `E` supports only `F` and `U`, and `A` only `G`"));
                }
                Query::Filter(_, parts) if matches!(parts[1], Query::Initial) => continue,
                Query::Filter(Fold::All | Fold::Any, parts) if parts.iter().all(|part| self.is_timeless(part)) => {
                    continue;
                }
                Query::Filter(..) => {
                    return Err(Diagnostic::at(span, "whole units of time can give a wrong answer for this filter")
                        .hint("for a pta, filter on `\"init\"`, or use `forall` or `exists` with no clock"));
                }
                _ => continue,
            };
            // Between two ticks, a run can slip past a goal, or leave the states that it must keep to.
            let timeless = &operands[..operands.len() - usize::from(!avoids_goal)];
            if self.reads_clock(timeless.iter().flat_map(|operand| operand.conditions())) {
                return Err(Diagnostic::at(
                    span,
                    "whole units of time can give a wrong answer for a clock in this place",
                )
                .hint("only the goal of `Pmax`, `Rmin` or `E` may read a clock; a deadline is written `F<=T`"));
            }
            let mut waiting: Vec<(&Query, bool)> = operands.into_iter().map(|operand| (operand, true)).collect();
            while let Some((operand, value)) = waiting.pop() {
                match operand {
                    &Query::Condition(condition) => self.check_closed(condition, value, span)?,
                    Query::Not(inner) => waiting.push((inner, !value)),
                    Query::Logic(Infix::And | Infix::Or, parts) => {
                        waiting.extend(parts.iter().map(|part| (part, value)))
                    }
                    Query::Initial => {
                        return Err(Diagnostic::at(
                            span,
                            "whole units of time can give a wrong answer for `\"init\"` here",
                        ));
                    }
                    Query::Deadlock => {}
                    _ => {
                        return Err(Diagnostic::at(
                            span,
                            "whole units of time can give a wrong answer for nested operators",
                        ));
                    }
                }
            }
        }
        Ok(())
    }
}
