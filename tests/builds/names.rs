//! What a user has named stays text in all that is printed, and bitcode is never quoted as if it were text.

use crate::shell::{Shell, assert_has};

/// An escape sequence, a line break, each kind of quote and bracket, and a byte that is no UTF-8.
const NAME: &str = r"\1B[2J\0A\22\5C<&>\FF";

fn with_module() -> Shell {
    let shell = Shell::new();
    let module = r#"define i8 @"NAME"(i8 %"aNAME") {
        "bNAME":
            %"vNAME" = add i8 %"aNAME", 0
            ret i8 %"vNAME"
        }"#;
    shell.write("in.ll", &module.replace("NAME", NAME));
    shell
}

#[test]
fn listings_and_graphs_escape_names() {
    let shell = with_module();
    let in_listing = r#""\x1b[2J\n\"\\<&>\xff":"#;
    for (command, shown) in [
        ("compile --emit asm", in_listing.into()),
        ("compile --emit linear", in_listing.into()),
        ("compile --emit ir", format!("@\"{NAME}\"")),
        ("opt --explain", format!("%v{NAME} in @{NAME}: ")),
        ("opt --emit dot", format!("digraph \"{}\" {{", NAME.replace('\\', r"\\"))),
    ] {
        let text = shell.run(&format!("CLICOLOR_FORCE=1 downright {command} in.ll -o -"));
        assert_has(&text, &shown);
        assert!(text.bytes().all(|byte| matches!(byte, b'\n' | b' '..=b'~')), "{text}");
    }
}

#[cfg(feature = "verify")]
#[test]
fn json_and_xml_escape_names() {
    let shell = with_module();
    let report: serde_json::Value = serde_json::from_str(&shell.run("downright validate --json in.ll in.ll")).unwrap();
    assert_eq!(report["functions"][0]["name"], NAME);
    shell.write("\u{1}<&\".rules", "rewrite r  sub.i8(x, 0) => x");
    let xml = shell.run("downright verify-rules --update *.rules --junit out.xml > /dev/null; cat out.xml");
    assert_has(&xml, r#"<testsuite name="&lt;&amp;&quot;.rules""#);
}

#[test]
fn bitcode_has_no_lines() {
    let shell = Shell::new();
    shell.write("in.ll", "define i32 @main() {\n%a = udiv i32 1, 0\n%b = add i32 %a, 0\nret i32 %b\n}");
    shell.run("llvm-as-22 in.ll");
    let stop = shell.exits(1, "downright run --interpret in.bc");
    assert!(stop.starts_with("error: in.bc: in `@main`: ") && stop.ends_with("at `%a = udiv i32 1, 0`\n"), "{stop}");
    assert_has(&shell.run("downright opt --explain in.bc -o out.ll"), "in.bc: %");
    if cfg!(feature = "verify") {
        assert_has(&shell.run("downright validate in.ll in.bc"), "1 proved");
    }
}
