use super::*;

#[test]
fn macros_expand_as_in_c() {
    assert_correct(
        "#define N 3\n#define SQUARE(x) ((x) * \\\n (x))\n#define JOIN(a, b) a##b\n#define self self\n#define CALL SQUARE
         #define SAY(format, ...) printf(format, ## __VA_ARGS__)\n#define NAME(x) #x\nbyte self, v1 = 4;
         init { SAY(\"a\"); SAY(NAME(%d), 1); assert(SQUARE(SQUARE(N - 1)) == 16 && JOIN(v, 1) == 4 && CALL(N) == 9 && !self && __LINE__ == 10) }",
    );
}

#[test]
fn conditionals_nest_and_skip_anything() {
    assert_correct(
        "#define A 2\n#if A > 1 && !defined(B) && 0x10 == (defined A ? 16 : 0)\n#ifdef B\nit's \"no Promela\n#if 1 +\n#endif\n#elif A == 2\nbyte x = 1;\n#else\nbyte x = 2;\n#endif
         #else\n#error unreachable\n#endif\n#undef A\n#ifndef A\ninit { assert(x == 1) }\n#endif",
    );
}

#[test]
fn includes_are_relative_to_the_including_file_and_defines_come_from_outside() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("parts")).unwrap();
    let files = [
        ("main.pml", "#include \"parts/a.h\"\n#include \"parts/a.h\"\ninit { assert(x == LIMIT + ON); check() }"),
        ("parts/a.h", "#pragma once\n#include \"b.h\"\nbyte x = 8;"),
        ("parts/b.h", "inline check() {\n assert(0) }"),
    ];
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    let input = Input { defines: vec!["LIMIT=7".into(), "ON".into()], ..Input::default() };
    let mut system = System::load(folder.path().join("main.pml"), &input).unwrap();
    let outcome = system.check(&Search::default()).unwrap();
    let Some(Verdict::Violated(trace)) = outcome.verdict("assertions") else { panic!("{outcome:?}") };
    let at = system.sources().position(trace.span.unwrap());
    assert_eq!((at.path, at.line), (&*folder.path().join("parts/b.h"), 2));
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let model = "/* température, température élevée */\n#define TWO \\\n 2\nbyte x // één\ninit {\n\tx = TWO\n\tassert(x == 1)\n}";
    let utf16: Vec<u8> = [0xfeff].into_iter().chain(model.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let latin1: Vec<u8> = model.chars().map(|one| one as u8).collect();
    let texts = [
        format!("\u{feff}{model}"),
        model.replace('\n', "\r\n"),
        model.replace('\n', "\r"),
        model.replace('\t', "\u{a0}"),
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16, latin1]) {
        std::fs::write(&file, bytes).unwrap();
        let mut system = System::load(&file, &Input::default()).unwrap();
        let outcome = system.check(&Search::default()).unwrap();
        let Some(Verdict::Violated(trace)) = outcome.verdict("assertions") else { panic!("{outcome:?}") };
        assert_eq!((system.sources().position(trace.span.unwrap()).line, trace.values[0].value.as_str()), (7, "2"));
    }
}

#[test]
fn a_trace_shows_a_macro_as_written_unless_it_holds_several_statements() {
    let model =
        "#define ZERO(v) (v == 0)\n#define BOTH(v) v++; v--\nbyte x; init { ZERO(x) -> BOTH(x); assert(!ZERO(x)) }";
    let steps = counterexample(model, "assertions").steps;
    assert_eq!(
        steps.iter().map(|step| step.statements[0].text.as_str()).collect::<Vec<_>>(),
        ["ZERO(x)", "x++", "x--", "assert(!ZERO(x))"]
    );
}
