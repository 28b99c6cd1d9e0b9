use super::*;

#[test]
fn a_rendezvous_is_one_step_and_needs_two_processes() {
    assert_states("chan c = [0] of { byte }; active proctype a() { c!1 } active proctype b() { byte x; c?x }", 4);
    assert_violated("chan c = [0] of { byte }; init { if :: c!1 :: c?1 fi }", &["deadlock"]);
}

#[test]
fn else_waits_for_a_send_but_not_for_a_receive() {
    let channel = "chan c = [0] of { byte };";
    assert_correct(&format!(
        "{channel} active proctype a() {{ if :: c!1 :: else -> assert(0) fi }} active proctype b() {{ c?1 }}"
    ));
    let model = format!(
        "{channel} active proctype a() {{ end: c!1 }} active proctype b() {{ if :: c?1 :: else -> assert(0) fi }}"
    );
    assert_violated(&model, &["assertions"]);
}

#[test]
fn the_receiver_of_a_rendezvous_takes_control() {
    assert_correct(
        "chan c = [0] of { byte }; byte x;
         active proctype a() { atomic { c!1; assert(x == 2) } } active proctype b() { atomic { c?x; x = 2 } }",
    );
}

#[test]
fn a_d_step_may_open_with_a_rendezvous_receive_but_not_send() {
    assert_correct(
        "chan c = [0] of { byte }; byte x; active proctype a() { c!1; assert(x == 2) } active proctype b() { d_step { c?x; x++ } }",
    );
    assert_run_time_error(
        "chan c = [0] of { byte }; active proctype a() { d_step { c!1; skip } } active proctype b() { c?1 }",
        "rendezvous",
    );
}

#[test]
fn sorted_sends_random_receives_copies_and_polls() {
    assert_correct(
        "chan c = [4] of { byte, byte };
         init { byte a, b;
                c!5, 0; c!2, 0; c!!3, 1; c!!3, 0; assert(full(c));
                c?<a, b>; assert(a == 3 && b == 0 && len(c) == 4);
                assert(c?[3, 0] && !c?[5, 0] && c??[5, 0] && !c??[4, _]);
                a = 5; c??eval(a), a; assert(a == 0);
                c?3(b); assert(b == 0); c?3, 1; c?2, _; assert(empty(c)) }",
    );
}

#[test]
fn a_long_queue_keeps_its_order() {
    assert_correct(
        "chan c = [100] of { short, bit };
         init { short i, v; for (i : 1 .. 100) { c!-i, i }; c??-50, _; for (i : 1 .. 99) { c?v, _; assert(v == (i < 50 -> -i : -i - 1)) } }",
    );
}

#[test]
fn fields_truncate_and_are_stored_from_left_to_right() {
    assert_correct(
        "chan c = [1] of { byte, bit }; byte a[3]; init { byte i; c!258, 3; c?i, a[i]; assert(i == 2 && a[2] == 1) }",
    );
    assert_correct("chan c = [1] of { bit }; init { byte b; c!2; c?b; assert(b == 2) }");
}

#[test]
fn channels_travel_in_messages() {
    assert_correct(
        "chan desk = [0] of { chan, byte };
         active proctype server() { chan reply; byte n; end: do :: desk?reply, n -> reply!n + 1 od }
         active [2] proctype client() { chan own = [1] of { byte }; byte n; desk!own, _pid; own?n; assert(n == _pid + 1) }",
    );
}

#[test]
fn misused_channels_are_run_time_errors() {
    assert_run_time_error("chan c; init { c!1 }", "never created");
    assert_run_time_error(
        "chan kept; proctype p() { chan c = [1] of { bit }; kept = c } init { run p(); _nr_pr == 1; kept!1 }",
        "has ended",
    );
    assert_run_time_error(
        "chan c = [1] of { byte, byte }; init { c!1, 2; c?1 }",
        "1 fields, but the channel carries 2",
    );
    assert_run_time_error("chan c = [0] of { byte }; init { c?[1] }", "rendezvous");
}

#[test]
fn a_wrong_number_of_fields_matters_only_once_a_message_is_there() {
    assert_correct("chan c = [1] of { byte, byte }; init { end: c?_ }");
}

#[test]
fn trace_assertions_watch_the_order_of_messages() {
    let system = |replies: &str| {
        format!(
            "mtype = {{ ask, yes, no }}; chan c = [1] of {{ mtype }}; init {{ do :: c!ask; c?_; if {replies} fi; c?_ od }}"
        )
    };
    let trace = "trace { do :: c!ask; c!yes od }";
    assert_correct(&(system(":: c!yes") + trace));
    assert_violated(&(system(":: c!yes :: c!no") + trace), &["trace"]);
    let notrace = "notrace { c!ask; c!yes; c!ask; c!no }";
    assert_correct(&(system(":: c!no") + notrace));
    assert_violated(&(system(":: c!yes :: c!no") + notrace), &["notrace"]);
    assert_violated("chan c = [2] of { byte }; init { c!1 } trace { c!1; c!2 }", &["deadlock"]);
}
