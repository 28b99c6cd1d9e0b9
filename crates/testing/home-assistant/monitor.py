"""Judges a property on a recording of Home Assistant. It shares no code with kripke's monitors."""

from instance.recording import EventKind, Recording
from properties import Property, PropertyKind

# Timers on the virtual clock drift by less than this many seconds.
TIME_TOLERANCE = 0.02


def is_context_stale(claim: Property, recording: Recording, index: int) -> bool:
    """Whether the context is a group or a template that has yet to follow its inputs, and turns false once it has."""
    if claim.context is None:
        return False
    for event in recording.trace[index + 1 :]:
        if event.kind == EventKind.IDLE:
            break
        if event.kind in (EventKind.COMMAND, EventKind.CHANGE) and event.name == claim.context.name:
            return event.kind == EventKind.CHANGE and not claim.context.evaluate({event.name: event.value})
    return False


def find_violation(claim: Property, recording: Recording, is_refutation: bool, latency: float) -> float | None:
    """The time of the first violation of `claim`.

    A refutation resolves every doubt in favour of the property, and stops where the run leaves what proofs cover.
    Otherwise doubts count against the property. `latency` is the time that devices take to report.
    """
    margin = TIME_TOLERANCE if is_refutation else -TIME_TOLERANCE
    if is_refutation and claim.kind == PropertyKind.AT_MOST:
        # `for more than` counts from the device's report.
        margin += latency
    # A home does not start in step with its schedules, so the sun is not held against it before its first command.
    needs_command = is_refutation and claim.context is not None and claim.context.name == "sun.sun"
    values = dict(recording.initial)
    subject_id = claim.subject.name.partition("[")[0]

    def evaluate() -> tuple[bool, bool]:
        return claim.subject.evaluate(values), claim.context is None or claim.context.evaluate(values)

    subject, context = evaluate()
    # When the subject became true, or when the oldest unanswered cause occurred.
    start_time = 0.0 if subject and claim.kind == PropertyKind.AT_MOST else None
    has_deadline = claim.kind in (PropertyKind.AT_MOST, PropertyKind.RESPONDS)
    for index, event in enumerate(recording.trace):
        if has_deadline and start_time is not None and event.time - start_time > claim.seconds + margin:
            return start_time + claim.seconds
        if event.kind == EventKind.OVERLOAD and is_refutation:
            return None
        old_subject, old_context = subject, context
        if event.kind in (EventKind.COMMAND, EventKind.CHANGE):
            values[event.name] = event.value
            subject, context = evaluate()
        is_command = event.kind == EventKind.COMMAND
        needs_command &= not (is_command and event.name.partition("[")[0] == subject_id)
        rises = subject and not old_subject
        is_stale = rises and is_command and is_refutation and is_context_stale(claim, recording, index)
        match claim.kind:
            case PropertyKind.NEVER:
                is_settled = event.kind == EventKind.IDLE and event.value > margin and not needs_command
                if subject and context and (is_settled or (rises and is_command and not is_stale)):
                    return event.time
            case PropertyKind.NEVER_BECOMES:
                if rises and context and not is_stale:
                    return event.time
            case PropertyKind.AT_MOST:
                start_time = event.time if rises else start_time if subject else None
            case PropertyKind.AT_LEAST:
                if not subject and start_time is not None and event.time - start_time < claim.seconds - margin:
                    return event.time
                start_time = event.time if rises else start_time if subject else None
            case PropertyKind.RESPONDS:
                if subject:
                    start_time = None
                elif context and not old_context and start_time is None:
                    start_time = event.time
    is_overdue = has_deadline and start_time is not None and recording.end_time - start_time > claim.seconds + margin
    return recording.end_time if is_overdue and not recording.diverged else None
